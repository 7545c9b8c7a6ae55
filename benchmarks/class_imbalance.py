"""Trains on Fake News Filipino with one class cut to 5% of the rows, and counts verdicts on the paper's test rows.

python benchmarks/class_imbalance.py --data=full.csv --config=ngram --rare_class=fake
"""

import collections
import json

import numpy as np
from absl import app, flags

from fnf_tf import experiments, runtime, workflows
from fnf_tf.config.tables import TableOptions
from fnf_tf.data.io.spreadsheets import format_csv_line
from fnf_tf.data.labelled.splits import get_paper_split
from fnf_tf.data.loading import load_training_set
from fnf_tf.utils import files

DATA = flags.DEFINE_string("data", None, "Fake News Filipino's full.csv.", required=True)
CONFIG = flags.DEFINE_string("config", "best", "The config to train.")
RARE_CLASS = flags.DEFINE_enum("rare_class", "fake", ["real", "fake"], "The class to cut.")
SEED = flags.DEFINE_integer("seed", 0, "Chooses the rare class's rows.")
OUTPUT_DIR = flags.DEFINE_string("output_dir", "runs/class_imbalance", "Where the runs go.")
_RARE_FRACTION = 0.05


def main(_: list[str]) -> None:
    runtime.import_tensorflow()
    from fnf_tf import Detector

    data = load_training_set(DATA.value, TableOptions(label_names=("real", "fake")))
    train, test = (data.select_rows(rows).articles for rows in get_paper_split(len(data.articles)))
    common = [article for article in train if article.label != RARE_CLASS.value]
    rare = [article for article in train if article.label == RARE_CLASS.value]
    rare_count = round(len(common) * _RARE_FRACTION / (1 - _RARE_FRACTION))
    rare = [rare[index] for index in np.random.default_rng(SEED.value).permutation(len(rare))[:rare_count]]
    directory = files.Path(OUTPUT_DIR.value) / f"{CONFIG.value}-{RARE_CLASS.value}-{SEED.value}"
    rows = [("label", "text"), *((article.label, article.text) for article in common + rare)]
    files.write_atomically(directory / "data.csv", "".join(map(format_csv_line, rows)))
    workflows.finetune(experiments.finetune_config(CONFIG.value, data=directory / "data.csv", output_dir=directory))

    counts: dict[str, collections.Counter[str]] = collections.defaultdict(collections.Counter)
    for article, prediction in zip(test, Detector.load(directory).predict(row.text for row in test), strict=True):
        counts[article.label][prediction.reason or prediction.verdict] += 1
    print(json.dumps(counts))


if __name__ == "__main__":
    app.run(main)
