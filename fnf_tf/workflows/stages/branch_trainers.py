"""The two ways to train a branch's classifier: by gradient steps, or as a linear probe."""

import dataclasses
import gc
import logging
import time
from typing import Any, NamedTuple, Protocol

import numpy as np
import pandas as pd

from fnf_tf.models import compaction
from fnf_tf.models.storage import StoredModel
from fnf_tf.models.weights import assign_weights
from fnf_tf.training import runs
from fnf_tf.training.cluster import Cluster
from fnf_tf.training.linear_probe import EmbeddingCache, fit_linear_head
from fnf_tf.utils.files import Path
from fnf_tf.workflows.stages import trainers
from fnf_tf.workflows.stages.branches import Branch

logger = logging.getLogger(__name__)


class TrainedBranch(NamedTuple):
    model: StoredModel
    # The `validation` and `training` entries of metrics.json.
    metrics: dict[str, Any]


class BranchTrainer(Protocol):
    """It writes nothing before `fit`."""

    step_count: int

    def fit(self, initial: StoredModel, directory: Path) -> TrainedBranch:
        """Trains or resumes in `directory`, once. `initial` is the branch's own, or the result of its LM stage."""


def create_branch_trainer(
    branch: Branch, cluster: Cluster, run_directory: Path, rows: np.ndarray | None = None
) -> BranchTrainer:
    """Returns a trainer of `branch` on the given training `rows`, or on all of them."""
    if branch.config.training_config.linear_probe:
        return _ProbeTrainer(branch, rows, run_directory / runs.EMBEDDINGS_DIRECTORY, cluster.is_chief)
    return _GradientTrainer(branch, rows, cluster)


class _GradientTrainer:
    def __init__(self, branch: Branch, rows: np.ndarray | None, cluster: Cluster) -> None:
        self._branch, self._rows, self._is_chief = branch, rows, cluster.is_chief
        self._trainer = branch.create_trainer(cluster, rows)
        self.step_count = self._trainer.schedule.steps

    def fit(self, initial: StoredModel, directory: Path) -> TrainedBranch:
        if initial is not self._branch.initial:
            assign_weights(self._trainer.task.model.get_named_weights(), initial.weights)
        progress = self._trainer.fit(directory)
        metrics = {"validation": progress.best, "training": trainers.summarize_training(progress, self._trainer)}
        model = trainers.replace_weights(initial, self._trainer)
        del self._trainer
        if compaction.is_compact(model):
            # Traced graphs hold the trainer's variables in reference cycles, and a large encoder's take a gigabyte.
            gc.collect()
            model = compaction.freeze_all_layers(model)
        if row_limit := self._branch.config.training_config.refit_rows:
            logger.info("Fitting the class head again, on unmasked text.")
            # A run that is extended has another encoder.
            cache = EmbeddingCache(model, directory / runs.EMBEDDINGS_DIRECTORY / model.hash_weights(), self._is_chief)
            head = fit_linear_head(cache, *self._branch.select_examples(self._sample_rows(row_limit)))
            logger.info("Validation: brier %.4f", head.validation_brier)
            model = dataclasses.replace(model, weights=model.weights | head.weights)
        return TrainedBranch(model, metrics)

    def _sample_rows(self, limit: int) -> np.ndarray:
        """Takes the classes in turn, so that a rare one keeps all its rows."""
        labels = self._branch.train.labels
        rows = np.random.default_rng(0).permutation(len(labels) if self._rows is None else self._rows)
        ranks = pd.Series(rows).groupby(labels[rows]).cumcount()
        sample: np.ndarray = rows[np.argsort(ranks, kind="stable")[: max(limit, len(self._branch.initial.classes))]]
        return sample


@dataclasses.dataclass
class _ProbeTrainer:
    branch: Branch
    rows: np.ndarray | None
    cache_directory: Path
    is_chief: bool
    step_count: int = 0

    def fit(self, initial: StoredModel, directory: Path) -> TrainedBranch:
        started, cache = time.perf_counter(), EmbeddingCache(initial, self.cache_directory, self.is_chief)
        head = fit_linear_head(cache, *self.branch.select_examples(self.rows))
        training = {
            "parameters": sum(value.size for value in head.weights.values()),
            "penalty": head.penalty,
            "seconds": round(time.perf_counter() - started, 1),
        }
        model = dataclasses.replace(initial, weights=initial.weights | head.weights)
        return TrainedBranch(model, {"validation": {"brier": head.validation_brier}, "training": training})
