"""Texts with class indexes and sample weights: what a classifier trains on."""

import dataclasses

import numpy as np


@dataclasses.dataclass(frozen=True)
class Examples:
    """Labelled texts.

    Args:
        texts: The texts.
        labels: Their int32 class indexes.
        sample_weights: Their weights in the class loss; 1 for each if None.
        prefix_count: This many of the last texts are prefixes or crops of earlier ones.
    """

    texts: list[str]
    labels: np.ndarray
    sample_weights: np.ndarray | None = None
    prefix_count: int = 0

    @property
    def weights(self) -> np.ndarray:
        return np.ones(len(self.texts), np.float32) if self.sample_weights is None else self.sample_weights

    @property
    def articles(self) -> "Examples":
        """The examples that are whole articles."""
        return self.select_rows(np.arange(len(self.texts) - self.prefix_count))

    def select_rows(self, rows: np.ndarray) -> "Examples":
        return Examples([self.texts[row] for row in rows], self.labels[rows], self.weights[rows])

    def balance_classes(self) -> "Examples":
        """Scales the weights so that each class has the same total, and their sum is unchanged."""
        totals = np.bincount(self.labels, self.weights)
        scales = np.divide(totals.sum() / np.count_nonzero(totals), totals, where=totals > 0, out=np.ones_like(totals))
        return dataclasses.replace(self, sample_weights=(self.weights * scales[self.labels]).astype(np.float32))
