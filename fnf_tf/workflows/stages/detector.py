"""One finetuning run on one split: its training stages, its calibration, its test and its export."""

import contextlib
import dataclasses
import logging
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from fnf_tf.config.runs import FinetuneConfig
from fnf_tf.data.labelled import splits
from fnf_tf.data.labelled.dataset import LabelledSet
from fnf_tf.models.storage import BRANCH_DIRECTORY, StoredModel
from fnf_tf.training import runs
from fnf_tf.training.cluster import Cluster
from fnf_tf.utils import files
from fnf_tf.utils.files import Path
from fnf_tf.utils.migrations import PREPROCESSING_VERSION
from fnf_tf.workflows.stages import results, trainers
from fnf_tf.workflows.stages.branch_trainers import create_branch_trainer
from fnf_tf.workflows.stages.branches import Branch, create_branches, join_branches
from fnf_tf.workflows.stages.calibration import calibrate_model, score_training_folds
from fnf_tf.workflows.stages.distillation import Teacher

logger = logging.getLogger(__name__)


class RunResult(NamedTuple):
    metrics: dict[str, Any]
    # Whether each test row's label is correct. Empty on a worker that is not the chief.
    test_is_correct: np.ndarray
    # With the initial weights that were used.
    config: FinetuneConfig


@contextlib.contextmanager
def train_detector(
    config: FinetuneConfig, data: LabelledSet, split_names: np.ndarray, directory: Path, cluster: Cluster
) -> Iterator[RunResult]:
    """Trains or resumes a run, and yields its result while its directory is still locked.

    The caller may add to the metrics, which are written last, when the block ends.

    Args:
        config: The run's settings.
        data: All the labelled articles.
        split_names: Each article's split.
        directory: The run directory.
        cluster: The devices.
    """
    train_rows, validation_rows = (np.flatnonzero(split_names == name) for name in (splits.TRAIN, splits.VALIDATION))
    train, validation = data.select_rows(train_rows), data.to_examples(validation_rows)
    version = runs.read_preprocessing_version(directory)
    if version < PREPROCESSING_VERSION:
        logger.warning("This run began before case folding and class weights. Pass a new --output_dir to get them.")
    is_extra = np.isin(train_rows, data.extra)
    branches = create_branches(
        config, data.classes, train.to_examples(), validation, is_extra, version, cluster.device == "CPU"
    )
    config = branches[0].config
    # The trainer is created first, since the lock needs its step count.
    trainer = create_branch_trainer(branches[0], cluster, directory)
    test_texts = data.to_examples(np.flatnonzero(split_names == splits.TEST)).texts
    teacher = Teacher(config.teacher, data.classes, test_texts) if config.teacher else None
    fingerprint = {**_compute_fingerprint(branches, data, split_names), "teacher_sha256": teacher and teacher.sha256}
    settings = trainers.resolve_config(config, branches[0].initial.config)
    settings["preprocessing_version"] = version

    with runs.lock_run_directory(directory, fingerprint, trainer.step_count, settings, cluster.is_chief):
        metrics: dict[str, Any] = {"classes": list(data.classes)}
        if config.training_config.lm_stage_epochs:
            branches[0], metrics["lm_stage"] = _run_lm_stage(branches[0], directory / "lm_stage", cluster)
        model, training_metrics = trainer.fit(branches[0].initial, directory)
        metrics.update(training_metrics)
        if teacher:
            # A teacher of the main data alone would mislabel the extra rows, which are there to correct it.
            cache = directory / runs.TEACHER_FILE if cluster.is_chief else None
            crops = teacher.label_crops(train.to_examples().texts, np.flatnonzero(~is_extra), cache)
            branches[-1] = branches[-1].add_crops(crops)
        model = join_branches([model, *(_train_ngram_branch(branch, directory, cluster) for branch in branches[1:])])
        folds = score_training_folds(branches, train, validation, config.verdicts.calibration_folds, directory, cluster)
        if not cluster.is_chief:
            yield RunResult(metrics, np.zeros(0, bool), config)
            return
        model, extractor, validation_scores = calibrate_model(
            model, branches[0].train, validation, folds, config.verdicts, config.training_config.blend_prior
        )
        model, outcomes = results.evaluate_model(
            model, extractor, validation_scores, data, split_names, metrics, directory
        )
        results.write_run_files(config, model, extractor, data, split_names, outcomes, metrics, directory)
        results.log_test_summary(metrics)
        yield RunResult(metrics, outcomes.is_correct, config)
        files.write_json(directory / runs.METRICS_FILE, metrics)


def _compute_fingerprint(branches: list[Branch], data: LabelledSet, split_names: np.ndarray) -> dict[str, Any]:
    main, *others = branches
    rows = [(article.text, article.label, name) for article, name in zip(data.articles, split_names, strict=True)]
    data_sha256 = files.compute_sha256([data.classes, rows])
    fingerprint = trainers.compute_run_fingerprint(main.initial, main.config.training_config, data_sha256)
    for branch in others:
        fingerprint.update(trainers.compute_branch_fingerprint(branch.config.model, branch.config.training_config))
    return fingerprint


def _run_lm_stage(branch: Branch, directory: Path, cluster: Cluster) -> tuple[Branch, dict[str, float]]:
    """Returns the branch with the finetuned language model as its initial weights, and the stage's metrics."""
    logger.info("Finetuning the language model on the training text.")
    trainer = branch.create_lm_trainer(cluster)
    metrics = trainer.fit(directory).best
    logger.info("Training the classifier.")
    return dataclasses.replace(branch, initial=trainers.replace_weights(branch.initial, trainer)), metrics


def _train_ngram_branch(branch: Branch, directory: Path, cluster: Cluster) -> StoredModel:
    logger.info("Training the n-gram branch.")
    return create_branch_trainer(branch, cluster, directory).fit(branch.initial, directory / BRANCH_DIRECTORY).model
