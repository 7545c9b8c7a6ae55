"""Classification metrics, with 95% confidence intervals."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import scipy.stats
import sklearn.metrics
import sklearn.utils

_NUM_RESAMPLES = 400
_NUM_CALIBRATION_BINS = 10


def compute_wilson_interval(successes: int, trials: int) -> list[float]:
    """Returns the 95% interval of a proportion. Unlike the normal interval, it holds for few trials and near 0 or 1."""
    return [float(bound) for bound in scipy.stats.binomtest(successes, trials).proportion_ci(method="wilson")]


def compute_proportion(mask: np.ndarray) -> dict[str, Any]:
    """Returns the mean of a boolean array as `value`, `interval` and `n`. The first two are None if it is empty."""
    if not len(mask):
        return {"value": None, "interval": None, "n": 0}
    interval = compute_wilson_interval(int(mask.sum()), len(mask))
    return {"value": float(mask.mean()), "interval": interval, "n": len(mask)}


def compute_classification_metrics(labels: np.ndarray, predicted: np.ndarray, classes: Sequence[str]) -> dict[str, Any]:
    """Computes the metrics that need only the predicted labels.

    Args:
        labels: True class indices, of shape `(num_examples,)`.
        predicted: Predicted class indices, of the same shape.
        classes: Class names, by index.

    Returns:
        `precision_by_class`, `recall_by_class` and `f1` by class name; `balanced_accuracy`, the mean recall of the
        classes in `labels`; `accuracy` and `accuracy_interval`; `n`; and `confusion`, with a row for each true class.
        Recall is None for a class that is not in `labels`. Precision is None for a class that is never predicted,
        and for data with a single class, where it would be 0 or 1 whatever the model does.
    """
    class_indices = np.arange(len(classes))
    confusion = sklearn.metrics.confusion_matrix(labels, predicted, labels=class_indices)
    precision, recall, f1, support = sklearn.metrics.precision_recall_fscore_support(
        labels, predicted, labels=class_indices, average=None, zero_division=np.nan
    )
    if np.count_nonzero(support) < 2:
        precision[:] = np.nan
    correct_count = int(confusion.trace())
    return {
        "n": len(labels),
        "precision_by_class": _key_by_class(precision, classes),
        "recall_by_class": _key_by_class(recall, classes),
        "balanced_accuracy": float(np.nanmean(recall)),
        "accuracy": correct_count / len(labels),
        "accuracy_interval": compute_wilson_interval(correct_count, len(labels)),
        "f1": _key_by_class(np.nan_to_num(f1), classes),
        "confusion": confusion.tolist(),
    }


def compute_detailed_metrics(labels: np.ndarray, probabilities: np.ndarray, classes: Sequence[str]) -> dict[str, Any]:
    """Computes the metrics that `evaluate` reports with intervals, and the points of its plots.

    Args:
        labels: True class indices, of shape `(num_examples,)`.
        probabilities: Predicted probabilities, of shape `(num_examples, num_classes)`.
        classes: Class names, by index.

    Returns:
        Metrics by name. Precision, F1 and AUROC have the value None for data with a single class.
    """
    predicted, confidence = probabilities.argmax(axis=1), probabilities.max(axis=1)
    is_correct, has_several_classes = predicted == labels, len(np.unique(labels)) > 1
    bins = np.minimum(confidence * _NUM_CALIBRATION_BINS, _NUM_CALIBRATION_BINS - 1).astype(int)
    running_accuracy = np.cumsum(is_correct[np.argsort(-confidence, kind="stable")]) / np.arange(1, len(labels) + 1)
    counts = np.unique(np.linspace(1, len(labels), 101).astype(int)[1:])
    resamples = _draw_resamples(labels)
    return {
        "precision": {
            name: compute_proportion(is_correct[(predicted == index) & has_several_classes])
            for index, name in enumerate(classes)
        },
        "recall": {name: compute_proportion(is_correct[labels == index]) for index, name in enumerate(classes)},
        "balanced_accuracy_interval": _bootstrap(_average_by_class, resamples, labels, is_correct)["interval"],
        "macro_f1": _bootstrap(compute_macro_f1, resamples, labels, predicted),
        "auroc": _bootstrap(compute_auroc, resamples, labels, probabilities),
        "calibration_error": _bootstrap(_compute_calibration_error, resamples, is_correct, confidence, bins),
        "reliability": [
            {"confidence": float(confidence[bins == index].mean()), **compute_proportion(is_correct[bins == index])}
            for index in np.unique(bins)
        ],
        "coverage_curve": [[count / len(labels), float(running_accuracy[count - 1])] for count in counts.tolist()],
    }


def compute_brier_score(labels: np.ndarray, probabilities: np.ndarray) -> float:
    """Returns the mean squared error of `probabilities`, summed over classes: from 0 to 2."""
    return float(np.mean(np.sum((probabilities - np.eye(probabilities.shape[1])[labels]) ** 2, axis=1)))


def compute_macro_f1(labels: np.ndarray, predicted: np.ndarray) -> float:
    """Returns the mean F1 of the classes in `labels`, or NaN if there is only one."""
    present = np.unique(labels)
    if len(present) < 2:
        return math.nan
    return float(sklearn.metrics.f1_score(labels, predicted, labels=present, average="macro"))


def compute_auroc(labels: np.ndarray, probabilities: np.ndarray) -> float:
    """Returns the mean one-vs-rest AUROC of the classes in `labels`, or NaN if there is only one."""
    present = np.unique(labels)
    if len(present) < 2:
        return math.nan
    # The two classes of a binary model have the same area.
    scored = present[1:] if probabilities.shape[1] == 2 else present
    return float(np.mean([sklearn.metrics.roc_auc_score(labels == index, probabilities[:, index]) for index in scored]))


def compare_paired_predictions(first_correct: np.ndarray, second_correct: np.ndarray) -> dict[str, Any]:
    """Compares two models on the same examples.

    Args:
        first_correct: Whether the first model is correct on each example.
        second_correct: The same for the second model.

    Returns:
        The `difference` in accuracy with its interval, the first model's `wins` and `losses`, and McNemar's `p_value`.
    """
    differences = first_correct.astype(int) - second_correct
    return {
        "difference": _bootstrap(np.mean, _draw_resamples(np.zeros_like(differences)), differences),
        "wins": int(np.sum(differences > 0)),
        "losses": int(np.sum(differences < 0)),
        "p_value": compute_mcnemar_p_value(first_correct, second_correct),
    }


def compute_mcnemar_p_value(first_correct: np.ndarray, second_correct: np.ndarray) -> float:
    """Returns the two-sided p-value of McNemar's exact test, given whether each model is correct on each example."""
    wins, discordant_count = int(np.sum(first_correct & ~second_correct)), int(np.sum(first_correct != second_correct))
    return float(scipy.stats.binomtest(wins, discordant_count).pvalue) if discordant_count else 1.0


def _key_by_class(values: np.ndarray, classes: Sequence[str]) -> dict[str, float | None]:
    return {name: None if math.isnan(value) else value for name, value in zip(classes, values.tolist(), strict=True)}


def _average_by_class(labels: np.ndarray, values: np.ndarray) -> float:
    return float(np.mean([values[labels == index].mean() for index in np.unique(labels)]))


def _compute_calibration_error(is_correct: np.ndarray, confidence: np.ndarray, bins: np.ndarray) -> float:
    return float(np.abs(np.bincount(bins, confidence - is_correct)).sum() / len(is_correct))


def _draw_resamples(strata: np.ndarray) -> list[np.ndarray]:
    """Returns seeded bootstrap samples of row indices. They are stratified, so that none loses a rare class."""
    rows, rng = np.arange(len(strata), dtype=np.int32), np.random.RandomState(0)
    return [sklearn.utils.resample(rows, stratify=strata, random_state=rng) for _ in range(_NUM_RESAMPLES)]


def _bootstrap(statistic: Callable[..., Any], resamples: list[np.ndarray], *columns: np.ndarray) -> dict[str, Any]:
    value = float(statistic(*columns))
    if math.isnan(value):
        return {"value": None, "interval": None}
    values = [statistic(*(column[rows] for column in columns)) for rows in resamples]
    return {"value": value, "interval": np.quantile(values, [0.025, 0.975]).tolist()}
