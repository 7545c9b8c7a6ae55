"""The `adapt` command: a detector and new labelled rows to the detector's next version."""

import dataclasses
import logging
import tempfile
from typing import Any

import numpy as np

from fnf_tf.config.updating import AdaptConfig
from fnf_tf.data.labelled.duplicates import find_duplicate_links, find_linked_groups
from fnf_tf.data.labelled.examples import Examples
from fnf_tf.data.labelled.seen_rows import SeenRows, hash_row
from fnf_tf.evaluation.outcomes import Outcomes
from fnf_tf.evaluation.updates import compare_outcomes, summarize_outcomes
from fnf_tf.exporting.calibration import is_better_than_chance
from fnf_tf.exporting.cards import UNRELIABLE_NOTICE, append_card_section, format_adaptation_section
from fnf_tf.exporting.raw_scores import RawScores, ScoreExtractor
from fnf_tf.models.storage import StoredModel
from fnf_tf.training.adaptation import Adaptation
from fnf_tf.training.centroids import Centroids
from fnf_tf.training.ngram_features import ensure_ngram_branch
from fnf_tf.utils.errors import UserError
from fnf_tf.utils.files import Path
from fnf_tf.workflows.stages.drift_reference import write_adapted_reference
from fnf_tf.workflows.stages.new_rows import check_labels, load_detector_and_rows
from fnf_tf.workflows.stages.results import compute_outcomes
from fnf_tf.workflows.stages.versions import ModelSource, add_version

logger = logging.getLogger(__name__)

_NUM_FOLDS = 5
# Without centroids, only the new rows keep a class from being forgotten.
_MIN_CLASS_SIZE_WITHOUT_CENTROIDS = 10


def adapt(config: AdaptConfig) -> dict[str, Any]:
    """Updates a detector from new labelled rows, without its training data, and exports the result.

    Example: `workflows.adapt(AdaptConfig(data="labelled.csv", output_dir="serving/fnf"))["after"]["accuracy"]`.

    Args:
        config: The detector, the rows and the serving directory.

    Returns:
        The metrics that `--format=json` prints. `before` and `after` are on the same held-out new rows.
    """
    source, (rows, is_trained) = load_detector_and_rows(config)
    centroids = _load_centroids(source, rows)
    original = ensure_ngram_branch(source.model)
    logger.info("Scoring %d articles.", len(rows.texts))
    extractor = ScoreExtractor(original)
    scores = extractor.score_texts(rows.texts)
    check_labels(compute_outcomes(original, rows, scores), config)

    logger.info("Updating the n-gram weights, and cross-validating the update in %d folds.", _NUM_FOLDS)
    adaptation = Adaptation(original, rows, scores.logits, centroids, config.strength)
    update = adaptation.fit_update(np.arange(len(rows.texts)))
    model = adaptation.apply_update(update)
    model = dataclasses.replace(model, metadata=model.metadata.merge_values(**vars(config.metadata)))

    # Rows that the original was trained on are not held out from either model.
    unseen = np.flatnonzero(~is_trained)
    held_out = rows.select_rows(unseen)
    held_out_scores = scores._replace(logits=_cross_validate(adaptation, rows.texts)).select_rows(unseen)
    model = _update_reliability(model, held_out, held_out_scores)
    before = compute_outcomes(original, held_out, scores.select_rows(unseen)) if len(unseen) else None
    after = compute_outcomes(model, held_out, held_out_scores) if len(unseen) else None
    result = {
        "model": config.model or "the bundled detector",
        "data": config.data,
        "rows": dict(zip(model.classes, np.bincount(rows.labels, minlength=len(model.classes)).tolist(), strict=True)),
        "held_out_rows": len(unseen),
        **_summarize_change(before, after, adaptation.compute_centroid_shift(update)),
    }

    logger.info("Exporting.")
    extractor.assign_weights(model)
    with tempfile.TemporaryDirectory() as name:
        extras = Path(name)
        if centroids:
            centroids.add_rows(adaptation.features, rows.labels, rows.weights).save(extras)
        _add_seen_rows(source, rows.texts).save(extras)
        write_adapted_reference(source.extras_directory, extras, model, rows.texts, held_out, held_out_scores)
        append_card_section(source.extras_directory, extras, format_adaptation_section(result))
        version = add_version(model, Path(config.output_dir), source.list_extra_files(extras), extractor)
    if not model.calibration.is_reliable:
        logger.warning(UNRELIABLE_NOTICE)
    return {**result, "output": str(version)}


def _load_centroids(source: ModelSource, rows: Examples) -> Centroids | None:
    centroids = Centroids.load(source.extras_directory)
    class_sizes = np.bincount(rows.labels, minlength=len(source.model.classes))
    if not centroids and class_sizes.min() < _MIN_CLASS_SIZE_WITHOUT_CENTROIDS:
        raise UserError(
            "The detector has no centroids of its training rows, as an earlier release trained it. Run its "
            "`fnf finetune` command again, which adds them without retraining, or pass at least "
            f"{_MIN_CLASS_SIZE_WITHOUT_CENTROIDS} rows of every class."
        )
    return centroids


def _cross_validate(adaptation: Adaptation, texts: list[str]) -> np.ndarray:
    """Returns each row's logits after an update that saw neither it nor its near-duplicates."""
    folds = find_linked_groups(len(texts), find_duplicate_links(texts)) % _NUM_FOLDS
    parts = [
        adaptation.compute_logits(adaptation.fit_update(np.flatnonzero(folds != fold)), np.flatnonzero(folds == fold))
        for fold in np.unique(folds)
    ]
    logits: np.ndarray = np.concatenate(parts)[np.argsort(np.argsort(folds, kind="stable"))]
    return logits


def _update_reliability(model: StoredModel, held_out: Examples, scores: RawScores) -> StoredModel:
    """A model that had not shown that it beats chance may do so on the new rows."""
    if model.calibration.is_reliable or len(np.unique(held_out.labels)) < len(model.classes):
        return model
    predicted = compute_outcomes(model, held_out, scores).predicted
    is_reliable = is_better_than_chance(held_out.labels, predicted, len(model.classes))
    return dataclasses.replace(model, calibration=dataclasses.replace(model.calibration, is_reliable=is_reliable))


def _summarize_change(before: Outcomes | None, after: Outcomes | None, centroid_shift: float | None) -> dict[str, Any]:
    return {
        "before": before and summarize_outcomes(before),
        "after": after and summarize_outcomes(after),
        "change": {**(compare_outcomes(before, after) if before and after else {}), "centroid_shift": centroid_shift},
    }


def _add_seen_rows(source: ModelSource, texts: list[str]) -> SeenRows:
    seen_rows, hashes = SeenRows.load(source.extras_directory) or SeenRows([], []), set(map(hash_row, texts))
    return SeenRows(sorted({*seen_rows.trained, *hashes}), [key for key in seen_rows.leaked if key not in hashes])
