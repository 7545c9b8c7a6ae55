"""Splits the recent articles into the files that the bundled detector is trained and evaluated on.

python benchmarks/recent_news.py --data=fnf2024.csv --other=real_other.csv --outlets=outlets.jsonl \
  --sentences=newscrawl.jsonl --output_dir=runs/recent
"""

import collections
import itertools

from absl import app, flags

from fnf_tf.config.tables import TableOptions
from fnf_tf.data.io.spreadsheets import format_csv_line
from fnf_tf.data.labelled.seen_rows import hash_row
from fnf_tf.data.loading import load_training_set, load_with_known_classes
from fnf_tf.utils import files

DATA = flags.DEFINE_string("data", None, "The 2024 set, where 0 is fake and 1 is real, from GMA News.", required=True)
OTHER = flags.DEFINE_string("other", None, "That set's real articles from other outlets.", required=True)
OUTLETS = flags.DEFINE_string("outlets", None, "Real articles, with the column `outlet`.", required=True)
SENTENCES = flags.DEFINE_string("sentences", None, "Single sentences of real news.", required=True)
OUTPUT_DIR = flags.DEFINE_string("output_dir", "runs/recent", "The output directory.")

# Fake sites copy GMA News, so more of its articles cost recall.
NUM_GMA_TRAINING = 250
NUM_OTHER_HELD_OUT = 60
# An outlet with fewer articles is held out whole.
MIN_TRAINING_OUTLET_SIZE = 5
SENTENCES_PER_ROW = 12

# A row's text, source and outlet.
type Row = tuple[str, str, str]


def read_real_rows(path: str, source: str, group_column: str = "") -> list[Row]:
    articles = load_with_known_classes(path, TableOptions(all_labels="real"), ["real"], group_column)
    return [(article.text, source, article.group) for article in articles]


def sort_by_hash(rows: list[Row]) -> list[Row]:
    """So that a split does not depend on the file's order."""
    return sorted(rows, key=lambda row: hash_row(row[0]))


def main(_: list[str]) -> None:
    articles = load_training_set(DATA.value, TableOptions(label_names=("fake", "real"))).articles
    gma = sort_by_hash([(article.text, "gma", "") for article in articles if article.label == "real"])
    other = sort_by_hash(read_real_rows(OTHER.value, "other"))
    outlets = read_real_rows(OUTLETS.value, "outlets", "outlet")
    outlet_sizes = collections.Counter(outlet for _, _, outlet in outlets)
    sentences = (text for text, _, _ in read_real_rows(SENTENCES.value, "sentences"))
    rows_by_file = {
        "real_training": [
            *gma[:NUM_GMA_TRAINING],
            *other[NUM_OTHER_HELD_OUT:],
            *(row for row in outlets if outlet_sizes[row[2]] >= MIN_TRAINING_OUTLET_SIZE),
            *(
                (" ".join(batch), "sentences", "")
                for batch in itertools.batched(sentences, SENTENCES_PER_ROW, strict=False)
            ),
        ],
        "real_held_out": [
            *gma[NUM_GMA_TRAINING:],
            *other[:NUM_OTHER_HELD_OUT],
            *(row for row in outlets if outlet_sizes[row[2]] < MIN_TRAINING_OUTLET_SIZE),
        ],
        "fake": [(article.text, "fake", "") for article in articles if article.label == "fake"],
    }
    for name, rows in rows_by_file.items():
        label = name.split("_")[0]
        table = [("label", "text", "origin", "outlet"), *((label, *row) for row in rows)]
        files.write_atomically(files.Path(OUTPUT_DIR.value) / f"{name}.csv", "".join(map(format_csv_line, table)))


if __name__ == "__main__":
    app.run(main)
