"""Labelled articles to a tested, exported detector."""

import logging
from typing import Any

import numpy as np

from fnf_tf.config.runs import FinetuneConfig
from fnf_tf.data.labelled import splits
from fnf_tf.data.labelled.dataset import LabelledSet
from fnf_tf.data.loading import load_with_splits
from fnf_tf.evaluation.audit import find_data_problems, list_worst_findings
from fnf_tf.training import cluster as clusters
from fnf_tf.training import runs
from fnf_tf.utils import files
from fnf_tf.utils.display import replace_control_characters
from fnf_tf.utils.migrations import PREPROCESSING_VERSION
from fnf_tf.workflows.stages import trainers
from fnf_tf.workflows.stages.cross_validation import cross_validate
from fnf_tf.workflows.stages.detector import train_detector
from fnf_tf.workflows.stages.versions import check_init_is_not_detector

logger = logging.getLogger(__name__)


def finetune(config: FinetuneConfig) -> dict[str, Any]:
    """Trains or resumes a run, then calibrates, tests and exports it.

    Args:
        config: From `experiments.finetune_config`.

    Returns:
        What it writes to metrics.json.
    """
    check_init_is_not_detector(config)
    directory = files.get_output_directory(config.output_dir, "finetune", config.config, config.data)
    # A run of an earlier version resumes with the split that it began with.
    group_rewrites = runs.read_preprocessing_version(directory) == PREPROCESSING_VERSION
    data, split_names = load_with_splits(config.data, config.table, config.splitting, group_rewrites)
    folds = (
        splits.assign_folds(data, split_names, config.splitting, config.folds, group_rewrites) if config.folds else []
    )
    trainers.log_run_config(config, directory)
    counts = ", ".join(f"{np.sum(split_names == split_name):,} {split_name}" for split_name in splits.SPLIT_NAMES)
    logger.info("Articles: %s; classes %s", counts, ", ".join(data.classes))
    _log_data_problems(data, split_names)
    cluster = clusters.connect_cluster(config.execution)
    logger.info("Device: %s", cluster)
    with train_detector(config, data, split_names, directory, cluster) as (metrics, _, config):
        if folds:
            metrics["cross_validation"] = cross_validate(config, data, folds, directory / runs.FOLDS_DIRECTORY, cluster)
    if cluster.is_chief and config.export:
        logger.info("Exported. Score articles with: fnf predict --model=%s FILE", directory)
    return metrics


def _log_data_problems(data: LabelledSet, split_names: np.ndarray) -> None:
    used = np.flatnonzero(split_names != splits.EXCLUDED)
    # Shortcuts are scored on validation: whoever acts on this must not have been told about the test rows.
    problems = find_data_problems(
        data.select_rows(used), split_names[used] == splits.TEST, held_out=split_names[used] == splits.VALIDATION
    )
    for finding in list_worst_findings(problems):
        logger.warning("Audit: %s", replace_control_characters(finding))
