"""Calibrates a trained detector on its validation rows, and by cross-validation where those are few."""

import dataclasses
import gc
import logging
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold

from fnf_tf.config.verdicts import VerdictOptions
from fnf_tf.data.labelled.dataset import LabelledSet
from fnf_tf.data.labelled.duplicates import find_duplicate_links, find_linked_groups, link_equal_keys
from fnf_tf.data.labelled.examples import Examples
from fnf_tf.data.labelled.labels import clean_label
from fnf_tf.data.labelled.rewrites import find_rewrite_links
from fnf_tf.exporting.calibration import HeldOutLogits, fit_calibration
from fnf_tf.exporting.raw_scores import RawScores, ScoreExtractor
from fnf_tf.exporting.text_limits import compute_text_statistics, fit_ood_limits
from fnf_tf.models.compaction import is_compact
from fnf_tf.models.storage import StoredModel
from fnf_tf.training import runs
from fnf_tf.training.cluster import Cluster
from fnf_tf.utils.files import Path
from fnf_tf.workflows.stages.branch_trainers import create_branch_trainer
from fnf_tf.workflows.stages.branches import Branch, join_branches

logger = logging.getLogger(__name__)

# With fewer validation rows in any class, its error rate is too uncertain to set a threshold by.
_MIN_VALIDATION_ROWS = 30


class Fold(NamedTuple):
    """The scores of a model that was trained without one fold of the training rows."""

    held_out: HeldOutLogits
    # Over the validation articles. Shape `(num_branches, num_classes)`.
    mean_validation_logits: np.ndarray


def score_training_folds(
    branches: Sequence[Branch],
    train: LabelledSet,
    validation: Examples,
    num_folds: int,
    run_directory: Path,
    cluster: Cluster,
) -> list[Fold]:
    """If validation rows are few, trains the branches without each fold of the raw `train` rows, and scores it."""
    if not num_folds or (row_count := np.bincount(validation.labels).min()) >= _MIN_VALIDATION_ROWS:
        return []
    folds = []
    for index, (train_rows, held_out_rows) in enumerate(_split_folds(train, num_folds), 1):
        logger.info("Calibration fold %d of %d, as a class has only %d validation rows.", index, num_folds, row_count)
        models = []
        for branch in branches:
            name = f"{branch.initial.config.family}-{index}-of-{num_folds}"
            directory = run_directory / runs.CALIBRATION_FOLDS_DIRECTORY / name
            trainer = create_branch_trainer(branch, cluster, run_directory, train_rows)
            models.append(trainer.fit(branch.initial, directory).model)
        if cluster.is_chief:
            examples = train.to_examples(held_out_rows)
            extractor = ScoreExtractor(join_branches(models))
            scores = extractor.score_texts(examples.texts)
            held_out = HeldOutLogits(scores.logits, examples.labels, scores.is_claim)
            folds.append(Fold(held_out, extractor.score_texts(validation.texts).logits.mean(axis=0)))
            del extractor
        if is_compact(branches[0].initial):
            gc.collect()  # Frees this fold's encoders before the next is built.
    return folds


def calibrate_model(
    model: StoredModel,
    train: Examples,
    validation: Examples,
    folds: Sequence[Fold],
    options: VerdictOptions,
    blend_prior: float,
) -> tuple[StoredModel, ScoreExtractor, RawScores]:
    """Returns the calibrated model, its extractor, and the scores of `validation`, which is raw. `train` is cleaned."""
    calibration = compute_text_statistics(model, train)
    extractor = ScoreExtractor(dataclasses.replace(model, calibration=calibration))
    scores = extractor.score_texts(validation.texts)
    parts = [HeldOutLogits(scores.logits, validation.labels, scores.is_claim)]
    for held_out, mean_validation_logits in folds:
        # A model trained on fewer rows leans further from a rare class. The rows that both scored show by how much.
        offset = scores.logits.mean(axis=0) - mean_validation_logits
        parts.append(held_out._replace(logits=held_out.logits + offset))
    calibration = fit_calibration(fit_ood_limits(calibration, scores), parts, model.classes, options, blend_prior)
    return dataclasses.replace(model, calibration=calibration), extractor, scores


def _split_folds(train: LabelledSet, num_folds: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yields training and held-out rows. Related texts share a fold, as do named groups if there are enough."""
    examples, row_count = train.to_examples(), len(train.articles)
    links = find_duplicate_links(examples.texts) + find_rewrite_links(examples.texts, examples.labels)
    groups = find_linked_groups(row_count, links + link_equal_keys(clean_label(row.group) for row in train.articles))
    if min(len(np.unique(groups[examples.labels == label])) for label in np.unique(examples.labels)) < num_folds:
        groups = find_linked_groups(row_count, links)
    if len(np.unique(groups)) < num_folds or np.bincount(examples.labels).min() < num_folds:
        return
    for train_rows, held_out_rows in StratifiedGroupKFold(num_folds).split(groups, examples.labels, groups):
        if len(held_out_rows) and len(np.unique(examples.labels[train_rows])) == len(train.classes):
            yield train_rows, held_out_rows
