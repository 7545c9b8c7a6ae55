"""Counts how often `drift` fires on samples of a run's own test rows, and on samples of other files.

python benchmarks/drift_detection.py --model=runs/2020 --data=full.csv part.csv real_other.csv real.jsonl
"""

import csv
import functools
from collections.abc import Callable, Sequence

import numpy as np
from absl import app, flags
from tabulate import tabulate

from fnf_tf import Detector
from fnf_tf.config.monitoring import DriftConfig
from fnf_tf.config.tables import TableOptions
from fnf_tf.data.io.articles import read_inputs
from fnf_tf.evaluation.drift import compare_columns, tabulate_articles
from fnf_tf.evaluation.drift_reference import Columns, DriftReference
from fnf_tf.utils import files

MODEL = flags.DEFINE_string("model", None, "A finetuning run.", required=True)
DATA = flags.DEFINE_string("data", None, "The file that holds its test rows.", required=True)
TRIALS = flags.DEFINE_integer("trials", 500, "The number of samples for each figure.")
SAMPLE_SIZES = (30, 50, 100, 300)
_MAX_FILE_ROWS = 1000
_RARE_FRACTION = 0.02

# Maps a sample size to a reference and a sample, or to None if there are too few rows.
type Sampler = Callable[[int], tuple[DriftReference, Columns] | None]


def select_rows(columns: Columns, rows: np.ndarray) -> Columns:
    return {name: values[rows] for name, values in columns.items()}


def read_test_texts(run_directory: files.Path, data: str) -> list[str]:
    with (run_directory / "split.csv").open() as stream:
        test_ids = {row["id"].rpartition("/")[2] for row in csv.DictReader(stream) if row["split"] == "test"}
    return [row.text for row in read_inputs([data], TableOptions()) if row.id.rpartition("/")[2] in test_ids]


def compute_drift_rate(draw_sample: Sampler, sample_size: int) -> str:
    drift_count = 0
    for _ in range(TRIALS.value):
        if not (sample := draw_sample(sample_size)):
            return "n/a"
        drift_count += compare_columns(*sample, DriftConfig.min_shift)["drift"]
    return f"{drift_count / TRIALS.value:.1%}"


def main(argv: list[str]) -> None:
    detector, rng = Detector.load(MODEL.value), np.random.default_rng(0)
    reference = DriftReference.load(detector.directory / files.EXTRAS)
    labels = reference.columns["label"]

    def create_file_sampler(texts: Sequence[str]) -> Sampler:
        texts = [texts[row] for row in rng.permutation(len(texts))[:_MAX_FILE_ROWS]]
        columns, _ = tabulate_articles(reference, texts, detector.predict(texts))
        return lambda size: (
            (reference, select_rows(columns, rng.choice(len(texts), size, replace=False)))
            if size <= len(texts)
            else None
        )

    def draw_disjoint_sample(weights: np.ndarray, size: int) -> tuple[DriftReference, Columns] | None:
        """The reference holds the test rows, so this sample is removed from it."""
        if size > weights.sum() * 2 / 3:
            return None
        rows = rng.choice(len(labels), size, replace=False, p=weights / weights.sum())
        rest = np.setdiff1d(np.arange(len(labels)), rows)
        return DriftReference(columns=select_rows(reference.columns, rest)), select_rows(reference.columns, rows)

    samplers = {
        "Test rows": create_file_sampler(read_test_texts(files.Path(MODEL.value), DATA.value)),
        "Held-out rows, removed from the reference": functools.partial(draw_disjoint_sample, np.ones(len(labels))),
    }
    for index, name in enumerate(detector.classes):
        weights = np.where(labels == index, 1, _RARE_FRACTION)
        samplers[f"The same, nearly all {name}"] = functools.partial(draw_disjoint_sample, weights)
    for path in argv[1:]:
        samplers[files.Path(path).name] = create_file_sampler([row.text for row in read_inputs([path], TableOptions())])
    rows = [[name, *(compute_drift_rate(sampler, size) for size in SAMPLE_SIZES)] for name, sampler in samplers.items()]
    print(tabulate(rows, ["Sample", *SAMPLE_SIZES], "github"))


if __name__ == "__main__":
    app.run(main)
