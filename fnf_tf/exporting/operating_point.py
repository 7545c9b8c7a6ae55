"""Sets a calibrated detector's thresholds for a false positive rate, and its probabilities for a prevalence."""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.stats

from fnf_tf.exporting.calibration import compute_conformal_rank, compute_threshold
from fnf_tf.exporting.raw_scores import RawScores
from fnf_tf.exporting.verdicts import compute_verdicts
from fnf_tf.models.calibration import Calibration

_CONFIDENCE = 0.95


def count_required_rows(rate: float) -> int:
    """Returns the fewest negative rows for which a split-conformal threshold guarantees `rate`."""
    return math.ceil(round(1 / rate, 9)) - 1


def fit_thresholds(
    calibration: Calibration,
    scores: RawScores,
    labels: np.ndarray,
    classes: tuple[str, ...],
    class_indices: Sequence[int],
    rate: float,
) -> tuple[Calibration, dict[str, dict[str, Any]]]:
    """Sets split-conformal thresholds.

    A new row that is exchangeable with a class's negative rows gets its verdict with a probability of at most `rate`.

    Args:
        calibration: Its other fields and thresholds are kept.
        scores: Of rows that the model was not trained on.
        labels: Their class indices.
        classes: The class names.
        class_indices: The classes to set thresholds for. Each needs `count_required_rows(rate)` rows of other classes.
        rate: The highest expected false positive rate.

    Returns:
        The calibration; and for each of those classes its `threshold`, its `negative_rows`, and the `upper_bound` that
        its true false positive rate is under with 95% confidence.
    """
    unthresholded = dataclasses.replace(calibration, min_confidences=(), prior_logits=())
    outputs = compute_verdicts(scores, np.zeros(len(labels), bool), unthresholded, classes)
    # A row that gets no verdict for another reason is never a false positive.
    probabilities = outputs["probabilities"].numpy().astype(np.float64) * (outputs["reason"].numpy() == b"")[:, None]
    thresholds, guarantees = list(calibration.min_confidences or [0.0] * len(classes)), {}
    for index in class_indices:
        negatives = probabilities[labels != index][:, [index]]
        thresholds[index] = compute_threshold(negatives, np.ones(len(negatives), int), 0, rate)
        rank = compute_conformal_rank(rate, len(negatives))
        guarantees[classes[index]] = {
            "threshold": thresholds[index],
            "negative_rows": len(negatives),
            # The fraction of a distribution above the rank-th highest of n samples has a beta distribution.
            "upper_bound": float(scipy.stats.beta.ppf(_CONFIDENCE, rank, len(negatives) + 1 - rank)),
        }
    return dataclasses.replace(calibration, min_confidences=tuple(thresholds)), guarantees


def apply_prevalence(calibration: Calibration, num_classes: int, class_index: int, prevalence: float) -> Calibration:
    """Returns `calibration` with a prior of `prevalence` for one class. The others share the rest equally."""
    priors = np.where(np.arange(num_classes) == class_index, prevalence, (1 - prevalence) / (num_classes - 1))
    return dataclasses.replace(calibration, prior_logits=tuple(np.log(priors * num_classes).tolist()))
