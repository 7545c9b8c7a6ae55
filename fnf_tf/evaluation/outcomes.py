"""Predictions and their true labels, as arrays."""

import collections
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from fnf_tf.config.constants import UNCERTAIN
from fnf_tf.evaluation.metrics import compute_proportion
from fnf_tf.inference.predictions import Prediction

PredictFunction = Callable[[Sequence[str]], list[Prediction]]


class Outcomes:
    """Predictions and their true labels, as arrays with one row per article.

    Args:
        predictions: One prediction per article.
        labels: True class indices, of shape `(num_articles,)`.
        classes: Class names, by index.
    """

    def __init__(self, predictions: Sequence[Prediction], labels: np.ndarray, classes: Sequence[str]) -> None:
        self.labels, self.classes = labels, classes
        self.probabilities = np.array([[row.probabilities[name] for name in classes] for row in predictions])
        self.predicted = np.array([classes.index(row.label) for row in predictions])
        self.verdicts = np.array([row.verdict for row in predictions])
        self.reasons = collections.Counter(row.reason for row in predictions if row.reason)
        self.is_correct, self.has_verdict = self.predicted == labels, self.verdicts != UNCERTAIN

    def compute_proportion_by_class(self, mask: np.ndarray) -> dict[str, Any]:
        """Returns the proportion of `mask` within each true class that has articles."""
        return {self.classes[label]: compute_proportion(mask[self.labels == label]) for label in np.unique(self.labels)}

    def compute_verdict_metrics(self) -> dict[str, Any]:
        """Returns `coverage`, the `accuracy` of verdicts, `reasons`, and each true class's verdicts as `by_class`."""
        return {
            "coverage": compute_proportion(self.has_verdict),
            "accuracy": compute_proportion(self.is_correct[self.has_verdict]),
            "reasons": dict(self.reasons.most_common()),
            "by_class": {
                self.classes[label]: {
                    verdict: compute_proportion(self.verdicts[self.labels == label] == verdict)
                    for verdict in (*self.classes, UNCERTAIN)
                }
                for label in np.unique(self.labels)
            },
        }
