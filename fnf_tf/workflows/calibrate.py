"""The `calibrate` command: a detector's next version, with thresholds and probabilities for the user's articles."""

import dataclasses
import logging
import tempfile
from typing import Any

import numpy as np

from fnf_tf.config.updating import DEFAULT_FALSE_POSITIVE_RATE, CalibrateConfig
from fnf_tf.config.verdicts import VerdictOptions
from fnf_tf.data.labelled.labels import clean_label
from fnf_tf.evaluation.updates import summarize_outcomes
from fnf_tf.exporting.cards import append_card_section, format_calibration_section
from fnf_tf.exporting.operating_point import apply_prevalence, count_required_rows, fit_thresholds
from fnf_tf.exporting.raw_scores import ScoreExtractor
from fnf_tf.models.storage import StoredModel
from fnf_tf.utils.errors import UserError
from fnf_tf.utils.files import Path
from fnf_tf.workflows.stages.drift_reference import write_recalibrated_reference
from fnf_tf.workflows.stages.new_rows import check_labels, load_detector_and_rows
from fnf_tf.workflows.stages.results import compute_outcomes
from fnf_tf.workflows.stages.versions import add_version

logger = logging.getLogger(__name__)


def calibrate(config: CalibrateConfig) -> dict[str, Any]:
    """Sets a detector's thresholds and base rate, without changing its weights, and exports the result.

    Example: `workflows.calibrate(CalibrateConfig(data="sample.csv", prevalence=0.02, output_dir="serving/fnf"))`.

    Args:
        config: The detector, a random sample of the user's articles, the targets and the serving directory.

    Returns:
        The metrics that `--format=json` prints. `before` and `after` are on the calibration rows.
    """
    source, (rows, is_trained) = load_detector_and_rows(config)
    original, classes = source.model, source.model.classes
    if not original.calibration.is_reliable:
        raise UserError(
            "The detector has not shown that it beats chance, so it has no verdicts. Run `fnf adapt` first."
        )
    positive_class = _get_positive_class(original, config)
    rate = config.max_false_positive_rate or (None if config.prevalence else DEFAULT_FALSE_POSITIVE_RATE)
    if is_trained.all():
        raise UserError(f"The detector was trained on all {len(is_trained):,} rows of {config.data}. Pass others.")
    if is_trained.any():
        logger.warning("Left out %d of the rows, as the detector was trained on them.", is_trained.sum())
    rows = rows.select_rows(np.flatnonzero(~is_trained))
    # A detector with no positive class gets the rate for every class.
    class_indices = [classes.index(positive_class)] if positive_class else list(range(len(classes)))
    if rate:
        _require_enough_rows(rows.labels, classes, class_indices, rate)

    logger.info("Scoring %d articles.", len(rows.texts))
    extractor = ScoreExtractor(original)
    scores, calibration = extractor.score_texts(rows.texts), original.calibration
    guarantees: dict[str, dict[str, Any]] = {}
    before = compute_outcomes(original, rows, scores)
    check_labels(before, config)
    if rate:
        calibration, guarantees = fit_thresholds(calibration, scores, rows.labels, classes, class_indices, rate)
    if config.prevalence:
        calibration = apply_prevalence(calibration, len(classes), class_indices[0], config.prevalence)
    metadata = original.metadata.merge_values(positive_class=positive_class)
    model = dataclasses.replace(original, calibration=calibration, metadata=metadata)
    result = {
        "model": config.model or "the bundled detector",
        "data": config.data,
        "positive_class": positive_class,
        "max_false_positive_rate": rate,
        "prevalence": config.prevalence,
        "thresholds": guarantees,
        "before": summarize_outcomes(before),
        "after": summarize_outcomes(compute_outcomes(model, rows, scores)),
    }

    logger.info("Exporting.")
    with tempfile.TemporaryDirectory() as name:
        extras = Path(name)
        write_recalibrated_reference(source.extras_directory, extras, model)
        append_card_section(source.extras_directory, extras, format_calibration_section(result))
        version = add_version(model, Path(config.output_dir), source.list_extra_files(extras), extractor)
    return {**result, "output": str(version)}


def _get_positive_class(model: StoredModel, config: CalibrateConfig) -> str | None:
    name = clean_label(config.positive_class) or model.metadata.positive_class or VerdictOptions().positive_class
    if name in model.classes:
        return name
    choices = f"Pass --accusing_class, with one of: {', '.join(model.classes)}."
    if config.positive_class:
        raise UserError(f"The detector has no class {config.positive_class}. {choices}")
    if config.prevalence:
        raise UserError(f"--prevalence needs the class that it applies to. {choices}")
    return None


def _require_enough_rows(labels: np.ndarray, classes: tuple[str, ...], class_indices: list[int], rate: float) -> None:
    for index in class_indices:
        if (row_count := int(np.sum(labels != index))) < (required_count := count_required_rows(rate)):
            fix = f"Add rows, or pass a rate above {1 / (row_count + 1):.3g}." if row_count else "Add rows."
            raise UserError(
                f"{row_count:,} rows that are not {classes[index]} are too few for --max_false_positive_rate={rate:g}, "
                f"which needs at least {required_count:,} that the detector was not trained on. {fix}"
            )
