"""Fits probabilities and verdict thresholds to held-out scores. Every class counts equally, however rare it is."""

import dataclasses
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy.optimize
import scipy.special
import scipy.stats

from fnf_tf.config.verdicts import VerdictOptions
from fnf_tf.models.calibration import Calibration

# On a few hundred rows, a branch can look better than it is. The prior pulls each scale towards a cautious one.
_SCALE_PRIOR_WEIGHT, _BIAS_PRIOR_WEIGHT = 2.0, 0.5
# The probability that a model with no skill passes for one that beats chance.
_SIGNIFICANCE = 0.01


class HeldOutLogits(NamedTuple):
    """The logits of articles that the model which scored them was not trained on."""

    logits: np.ndarray  # (num_articles, num_branches, num_classes)
    labels: np.ndarray
    is_claim: np.ndarray


def fit_calibration(
    calibration: Calibration,
    parts: Sequence[HeldOutLogits],
    classes: Sequence[str],
    options: VerdictOptions,
    blend_prior: float = 0.2,
) -> Calibration:
    """Returns `calibration` with scales, biases, thresholds and `is_reliable`.

    Args:
        calibration: Its other fields are kept.
        parts: The validation rows, and any cross-validation folds. Together they hold every class.
        classes: The class names.
        options: The lowest thresholds, and the highest error rate.
        blend_prior: The scale that the first of two branches is pulled towards. The second's is 1.
    """
    logits, labels, is_claim = map(np.concatenate, zip(*parts, strict=True))
    # Texts that can get no verdict would only blunt the probabilities of those that can.
    is_judged = ~(is_claim & calibration.abstains_on_claims)
    is_judged |= np.bincount(labels, is_judged)[labels] == 0
    scales, biases = fit_scales_and_biases(logits[is_judged], labels[is_judged], blend_prior)
    probabilities = scipy.special.softmax(np.einsum("abc,b->ac", logits, scales) + biases, axis=1)
    judged_probabilities = probabilities * is_judged[:, None]
    thresholds = [
        max(
            options.get_min_confidence(name),
            compute_threshold(judged_probabilities, labels, index, options.max_error_rate),
        )
        for index, name in enumerate(classes)
    ]
    return dataclasses.replace(
        calibration,
        scales=scales,
        biases=biases,
        min_confidences=tuple(thresholds),
        is_reliable=is_better_than_chance(labels, probabilities.argmax(axis=1), len(classes)),
    )


def fit_scales_and_biases(
    logits: np.ndarray, labels: np.ndarray, blend_prior: float = 0.2
) -> tuple[tuple[float, ...], tuple[float, ...]]:
    """Temperature scaling with a scale for each branch of `logits`, and a bias for each class."""
    _, num_branches, num_classes = logits.shape
    class_sizes = np.bincount(labels)
    # The harmonic mean is the effective number of rows in each class, once they are weighted equally.
    weights = scipy.stats.hmean(class_sizes) / class_sizes[labels]
    # Platt's targets: held-out rows with no errors must not make the model certain.
    smoothing = 1 / (weights.sum() + 2)
    targets = np.eye(num_classes)[labels] * (1 - smoothing * num_classes) + smoothing
    prior = np.concatenate([np.log([blend_prior, 1.0][-num_branches:]), np.zeros(num_classes)])
    prior_weights = np.repeat([_SCALE_PRIOR_WEIGHT, _BIAS_PRIOR_WEIGHT], [num_branches, num_classes])

    def compute_loss(parameters: np.ndarray) -> float:
        combined = np.einsum("abc,b->ac", logits, np.exp(parameters[:num_branches])) + parameters[num_branches:]
        cross_entropy = -(targets * scipy.special.log_softmax(combined, axis=1)).sum(axis=1)
        return float(weights @ cross_entropy + prior_weights @ (parameters - prior) ** 2)

    log_scales, biases = np.split(scipy.optimize.minimize(compute_loss, prior).x, [num_branches])
    return tuple(np.exp(log_scales).round(4).tolist()), tuple(biases.round(4).tolist())


def compute_threshold(probabilities: np.ndarray, labels: np.ndarray, class_index: int, max_error_rate: float) -> float:
    """Returns the probability of one class that at most `max_error_rate` of each other class is expected to reach.

    It is the split-conformal quantile. With too few rows for that rate, it is just above the highest of them.
    """
    threshold = 0.0
    for label in set(labels.tolist()) - {class_index}:
        descending = np.sort(probabilities[labels == label, class_index])[::-1]
        rank = compute_conformal_rank(max_error_rate, len(descending))
        if rank <= len(descending):
            threshold = max(threshold, (math.floor(descending[rank - 1] * 1e4) + 1) / 1e4)
    return threshold


def compute_conformal_rank(rate: float, row_count: int) -> int:
    """Returns the rank, from 1 for the highest, of the score that a threshold for `rate` must exceed."""
    return max(math.floor(rate * (row_count + 1)), 1)


def is_better_than_chance(labels: np.ndarray, predicted: np.ndarray, num_classes: int) -> bool:
    """A one-sided permutation test of balanced accuracy, by its exact mean and variance."""
    class_sizes = np.bincount(labels, minlength=num_classes)
    # Each row scores this for each prediction, and the scores of the actual predictions sum to the balanced accuracy.
    scores = np.eye(num_classes)[labels] / (np.maximum(class_sizes, 1) * num_classes)
    centered = scores - scores.mean(axis=0)
    frequencies = np.bincount(predicted, minlength=num_classes)
    centered -= (centered @ frequencies / len(labels))[:, None]
    variance = np.sum(centered**2 @ frequencies) / max(len(labels) - 1, 1)
    gain = centered[np.arange(len(labels)), predicted].sum()
    return bool(gain > scipy.stats.norm.isf(_SIGNIFICANCE) * math.sqrt(variance) + 1e-9)
