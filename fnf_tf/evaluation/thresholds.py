"""The trade-off between precision and recall of each class against the rest, by probability threshold."""

from typing import Any

import numpy as np
import sklearn.metrics

from fnf_tf.evaluation.metrics import compute_proportion
from fnf_tf.evaluation.outcomes import Outcomes

THRESHOLDS = (0.1, 0.3, 0.5, 0.7, 0.8, 0.9, 0.95, 0.99)
_MAX_CURVE_POINTS = 200
_NUM_DRAWS = 4000


def compute_threshold_metrics(outcomes: Outcomes, positive_class: str | None, prevalence: float) -> dict[str, Any]:
    """Computes the precision-recall curves and the threshold tables.

    Args:
        outcomes: The predictions and their true labels.
        positive_class: The class that `prevalence` refers to. If None, it refers to each class in turn.
        prevalence: That class's fraction of the articles in use, or 0 if it is not given.

    Returns:
        `precision_recall` and `thresholds`, by class name. A curve needs rows of its class and of another. A threshold
        table ends with the detector's own verdicts, whose `threshold` is None.
    """
    curves, tables = {}, {}
    for index, name in enumerate(outcomes.classes):
        is_positive, scores = outcomes.labels == index, outcomes.probabilities[:, index]
        class_prevalence = prevalence if positive_class in (None, name) else 0
        if is_positive.any() and not is_positive.all():
            curves[name] = _compute_curve(is_positive, scores, class_prevalence)
        masks: dict[float | None, np.ndarray] = {threshold: scores >= threshold for threshold in THRESHOLDS}
        masks[None] = outcomes.verdicts == name
        tables[name] = [
            {"threshold": threshold, **_compute_operating_point(is_positive, is_flagged, class_prevalence)}
            for threshold, is_flagged in masks.items()
        ]
    return {
        "positive_class": positive_class,
        "prevalence": prevalence or None,
        "precision_recall": curves,
        "thresholds": tables,
    }


def compute_precision_at_prevalence(
    is_positive: np.ndarray, is_flagged: np.ndarray, prevalence: float
) -> dict[str, Any]:
    """Returns the precision that Bayes' rule gives at `prevalence`, as `value` and its 95% `interval`.

    Both are None if no row is flagged, or if the rows lack positives or negatives. The interval comes from the
    Jeffreys posteriors of the recall and the false positive rate: a bootstrap would give 100% to 100% wherever the
    sample has no false positive.
    """
    groups = is_flagged[is_positive], is_flagged[~is_positive]
    if not is_flagged.any() or not all(map(len, groups)):
        return {"value": None, "interval": None}
    rng = np.random.default_rng(0)
    value = float(_apply_bayes_rule(prevalence, *(group.mean() for group in groups)))
    rates = (rng.beta(group.sum() + 0.5, (~group).sum() + 0.5, _NUM_DRAWS) for group in groups)
    lower, upper = np.quantile(_apply_bayes_rule(prevalence, *rates), [0.025, 0.975]).tolist()
    return {"value": value, "interval": [min(lower, value), max(upper, value)]}


def _compute_operating_point(is_positive: np.ndarray, is_flagged: np.ndarray, prevalence: float) -> dict[str, Any]:
    has_both = is_positive.any() and not is_positive.all()
    point = {
        "flagged": int(is_flagged.sum()),
        "precision": compute_proportion(is_positive[is_flagged & has_both]),
        "recall": compute_proportion(is_flagged[is_positive]),
        "false_positive_rate": compute_proportion(is_flagged[~is_positive]),
    }
    if prevalence:
        point["precision_at_prevalence"] = compute_precision_at_prevalence(is_positive, is_flagged, prevalence)
    return point


def _compute_curve(is_positive: np.ndarray, scores: np.ndarray, prevalence: float) -> dict[str, Any]:
    precision, recall, thresholds = sklearn.metrics.precision_recall_curve(is_positive, scores, drop_intermediate=True)
    # The last precision and recall have no threshold.
    indexes = np.unique(np.linspace(0, len(thresholds) - 1, _MAX_CURVE_POINTS).round().astype(int))
    curve = {
        "average_precision": float(sklearn.metrics.average_precision_score(is_positive, scores)),
        "threshold": thresholds[indexes].tolist(),
        "precision": precision[indexes].tolist(),
        "recall": recall[indexes].tolist(),
    }
    if prevalence:
        # These are proportional to the recall and the false positive rate.
        rates = precision[indexes] / is_positive.sum(), (1 - precision[indexes]) / (~is_positive).sum()
        curve["precision_at_prevalence"] = _apply_bayes_rule(prevalence, *rates).tolist()
    return curve


def _apply_bayes_rule(prevalence: float, recall: Any, false_positive_rate: Any) -> Any:
    return prevalence * recall / (prevalence * recall + (1 - prevalence) * false_positive_rate)
