"""The names of the splits, as run directories and corpora store them."""

TRAIN, VALIDATION, TEST = SPLIT_NAMES = ("train", "validation", "test")
# A duplicate of a test row, or a row that --train_rows leaves out.
EXCLUDED = "excluded"
