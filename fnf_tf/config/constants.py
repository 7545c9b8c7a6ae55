"""Limits, names and option rules that several packages share."""

from fnf_tf.utils.bundled import HUB_PREFIX, LANGUAGE_MODELS

MAX_ARTICLE_BYTES = 200_000
MAX_REQUEST_BYTES = 2_000_000
MAX_REQUEST_ARTICLES = 256
MAX_LOGITS_ARTICLES = 16
MAX_PAGE_BYTES = 10_000_000
MAX_UPLOAD_BYTES = 20_000_000
MAX_UPLOAD_ROWS = 10_000
MODEL_NAME = "fnf"
TOP_PASSAGES = 5
UNCERTAIN = "uncertain"
# WikiText-TL-39 is split 70/15/15.
PAPER_HELD_OUT_FRACTION = 0.15

LABELLED_DATA_HELP = "A labelled table, a directory with one directory per class, or a data set's name."
DETECTOR_HELP = "A run, a SavedModel or its parent. The bundled detector unless given."
SEED_RULES = {"most": 2**31 - 1}
PRESET_RULES = {"exists": True, "or_names": ("none", *LANGUAGE_MODELS), "or_starts": (HUB_PREFIX,)}
