"""A study's results.json: a record of each finished step, and the only input of the report."""

from typing import Any

import numpy as np

from fnf_tf.reproduction.experiment_config import ExperimentConfig, Flags, Row, Run
from fnf_tf.utils import files
from fnf_tf.utils.errors import UserError
from fnf_tf.utils.files import Path

RESULTS_FILE = "results.json"
_CATEGORIES = ("inputs", "audits", "pretraining", "runs", "domains")


class Results:
    """The records of a study's finished steps, by category and name.

    They hold no paths and no articles, so the file can be published, or copied to a new directory to resume there.

    Args:
        experiment: The study that the records belong to.
        directory: The directory of `results.json`, which is read if it exists.
    """

    def __init__(self, experiment: ExperimentConfig, directory: Path) -> None:
        self.experiment, self._path = experiment, directory / RESULTS_FILE
        self.records = files.read_json(self._path) if self._path.exists() else {name: {} for name in _CATEGORIES}
        if self.records.keys() != set(_CATEGORIES):
            raise UserError(f"{self._path} is not a study's results. Pass another --output_dir.")

    def add_record(self, category: str, name: str, record: Any) -> None:
        """Adds a record, and rewrites the file."""
        self.records[category][name] = record
        files.write_json(self._path, self.records)

    def has_record(self, category: str, name: str, flags: Flags) -> bool:
        """Returns whether a step has finished. Raises `UserError` if it ran with other flags, so as to keep it."""
        record = self.records[category].get(name)
        if record and record["flags"] != flags:
            raise UserError(f"{self._path} has {name} with other flags: {record['flags']}. Pass a new --output_dir.")
        return bool(record)

    def get_run_record(self, run: Run) -> dict[str, Any] | None:
        return self.records["runs"][run.name] if self.has_record("runs", run.name, run.flags) else None

    def compute_sweep_scores(self, sweep_name: str) -> dict[float, float | None]:
        """Returns each learning rate's mean validation Brier score, or None if one of its runs is unfinished."""
        sweep, scores = self.experiment.sweeps[sweep_name], {}
        for learning_rate in sweep.learning_rates:
            records = map(self.get_run_record, sweep.list_runs(learning_rate))
            values = [record["validation"]["calibrated_brier"] for record in records if record]
            scores[learning_rate] = float(np.mean(values)) if len(values) == len(sweep.rows) else None
        return scores

    def select_learning_rate(self, sweep_name: str) -> float | None:
        """Returns the learning rate with the lowest score, or None if the sweep is unfinished."""
        scores = self.compute_sweep_scores(sweep_name)
        return None if None in scores.values() else min(scores, key=lambda learning_rate: scores[learning_rate] or 0.0)

    def list_runs(self, row: Row) -> list[Run]:
        """Returns the runs that a row reports. There are none until its sweep has finished."""
        learning_rate = self.select_learning_rate(row.sweep) if row.sweep else None
        if row.sweep and learning_rate is None:
            return []
        return [Run(row, seed, learning_rate) for seed in range(row.num_seeds)]

    def list_run_records(self, row: Row | None) -> list[dict[str, Any]]:
        """Returns the records of those of a row's runs that have finished."""
        return [record for record in map(self.get_run_record, self.list_runs(row) if row else []) if record]

    def get_domain_metrics(self, row_name: str) -> dict[str, Any]:
        """Returns the metrics by domain of a row's first seed, which are empty until it has been evaluated."""
        runs = self.list_runs(self.experiment.rows[row_name]) if row_name in self.experiment.rows else []
        return self.records["domains"].get(runs[0].name, {}) if runs else {}


def encode_correctness(is_correct: np.ndarray) -> str:
    """Packs a boolean array into the hexadecimal string that a record stores as `test_right`."""
    return np.packbits(is_correct).tobytes().hex()


def decode_correctness(records: list[dict[str, Any]]) -> np.ndarray:
    """Returns whether each test label was correct, as a boolean array of shape `(num_records, num_test_rows)`."""
    packed = [np.frombuffer(bytes.fromhex(record["test_right"]), np.uint8) for record in records]
    return np.unpackbits(np.array(packed), axis=1, count=records[0]["test"]["n"]).astype(bool)
