"""Writes the reference statistics that `drift` reads, after `finetune`, `adapt` and `calibrate`."""

from collections.abc import Sequence

import numpy as np

from fnf_tf.data.labelled import splits
from fnf_tf.data.labelled.dataset import LabelledSet
from fnf_tf.data.labelled.examples import Examples
from fnf_tf.evaluation.drift_reference import ADAPTED_SOURCE, EXTRA_SOURCE, MAIN_SOURCE, DriftReference
from fnf_tf.exporting.raw_scores import RawScores
from fnf_tf.exporting.verdicts import compute_verdicts
from fnf_tf.inference.predictions import parse_predictions
from fnf_tf.models.storage import StoredModel
from fnf_tf.utils.files import Path


def write_drift_reference(
    directory: Path,
    model: StoredModel,
    data: LabelledSet,
    split_names: np.ndarray,
    validation_scores: RawScores,
    test_scores: RawScores,
) -> None:
    """Writes the reference of a finetuning run.

    Args:
        directory: The run directory.
        model: The calibrated model.
        data: All the labelled articles.
        split_names: Each article's split.
        validation_scores: The scores of the validation rows.
        test_scores: The scores of the test rows.
    """
    rows = np.concatenate([np.flatnonzero(split_names == name) for name in (splits.VALIDATION, splits.TEST)])
    scores = RawScores(*map(np.concatenate, zip(validation_scores, test_scores, strict=True)))
    reference = DriftReference().add_rows(
        data.to_examples(np.flatnonzero(split_names == splits.TRAIN)).texts,
        data.to_examples(rows),
        scores._asdict(),
        np.where(np.isin(rows, data.extra), EXTRA_SOURCE, MAIN_SOURCE),
    )
    _apply_calibration(reference, model).save(directory)


def write_adapted_reference(
    source_directory: Path,
    directory: Path,
    model: StoredModel,
    training_texts: Sequence[str],
    held_out: Examples,
    held_out_scores: RawScores,
) -> None:
    """Writes the reference of an adapted model, if its source model has one.

    The earlier rows keep the raw scores of the source model, since their texts are not stored.

    Args:
        source_directory: The directory that holds the source model's reference.
        directory: The output directory.
        model: The adapted, calibrated model.
        training_texts: The new raw texts that it was trained on.
        held_out: New raw texts and their labels. They may be among `training_texts`.
        held_out_scores: Their scores from an adapted model that was not trained on them.
    """
    if reference := DriftReference.load(source_directory):
        reference = reference.pad_branches(len(model.branches))
        reference = reference.add_rows(training_texts, held_out, held_out_scores._asdict(), ADAPTED_SOURCE)
        _apply_calibration(reference, model).save(directory)


def write_recalibrated_reference(source_directory: Path, directory: Path, model: StoredModel) -> None:
    """Writes the reference in `source_directory`, if there is one, to `directory` under `model.calibration`."""
    if reference := DriftReference.load(source_directory):
        _apply_calibration(reference, model).save(directory)


def _apply_calibration(reference: DriftReference, model: StoredModel) -> DriftReference:
    scores = RawScores(**reference.raw_scores)
    row_count = len(scores.logits)
    outputs = compute_verdicts(scores, np.zeros(row_count, bool), model.calibration, model.classes)
    predictions = parse_predictions([""] * row_count, {name: values.numpy() for name, values in outputs.items()})
    return reference.set_predictions(list(predictions))
