"""Tests a config on every row in turn, beside `ngram` on the same folds."""

import dataclasses
import logging
from collections.abc import Sequence
from typing import Any

import numpy as np

from fnf_tf import experiments
from fnf_tf.config.runs import FinetuneConfig
from fnf_tf.data.labelled.dataset import LabelledSet
from fnf_tf.evaluation import metrics
from fnf_tf.training.cluster import Cluster
from fnf_tf.utils.files import Path
from fnf_tf.workflows.stages.detector import train_detector

logger = logging.getLogger(__name__)


def cross_validate(
    config: FinetuneConfig, data: LabelledSet, folds: Sequence[np.ndarray], directory: Path, cluster: Cluster
) -> dict[str, Any]:
    """`folds` has each fold's split names. Each fold of each model is a run of its own, and resumes as one."""
    configs = {"model": config, "ngram": experiments.resolve_companion_config("ngram", config)}
    is_correct: dict[str, list[np.ndarray]] = {name: [] for name in configs}
    for fold_number, split_names in enumerate(folds, 1):
        for name, model_config in configs.items():
            logger.info("Fold %d of %d: %s", fold_number, len(folds), model_config.config)
            # Only the labels count here, so neither an export nor calibration folds are needed.
            verdicts = dataclasses.replace(model_config.verdicts, calibration_folds=0)
            fold_config = dataclasses.replace(model_config, export=False, verdicts=verdicts)
            fold_directory = directory / f"{name}-{fold_number}-of-{len(folds)}"
            with train_detector(fold_config, data, split_names, fold_directory, cluster) as result:
                is_correct[name].append(result.test_is_correct)
    if not cluster.is_chief:
        return {}
    pooled = {name: np.concatenate(parts) for name, parts in is_correct.items()}
    comparison = metrics.compare_paired_predictions(*pooled.values())
    logger.info(
        "Cross-validated accuracy: %s, against %s for ngram. Chance alone gives such a gap with p = %.2g.",
        *(f"{values.mean():.1%}" for values in pooled.values()),
        comparison["p_value"],
    )
    results = {
        name: {
            "accuracy": metrics.compute_proportion(pooled[name]),
            "by_fold": [float(values.mean()) for values in parts],
        }
        for name, parts in is_correct.items()
    }
    return {"folds": len(folds), **results, "paired_comparison": comparison}
