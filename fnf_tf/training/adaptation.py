"""Updates a detector's n-gram weights from new rows, under a penalty that preserves its scores on the old ones."""

import dataclasses

import numpy as np
import scipy.optimize
import scipy.sparse
import scipy.special

from fnf_tf.data.labelled.examples import Examples
from fnf_tf.models.storage import StoredModel
from fnf_tf.training.centroids import Centroids
from fnf_tf.training.ngram_features import compute_ngram_features

# The variance of the Gaussian prior on each weight's change, in calibrated logits.
_PRIOR_VARIANCE = 7.5
# The curvature of one training row's loss, which a centroid has for each row that it represents.
_ROW_CURVATURE = 0.15
# An n-gram that the model ignores is learnt if this many new rows have it.
_MIN_DOCUMENT_COUNT = 2
# Such an n-gram gets this fraction of the usual IDF, so that it barely changes the norm of the other features. Its
# weight is that much larger.
_NEW_IDF_FRACTION = 0.1
# The update is divided by the branch's scale.
_MIN_SCALE = 1e-3


class Adaptation:
    """The optimisation problem for one model and one set of new rows. It is convex.

    The loss is the class-balanced cross-entropy of the calibrated logits, plus quadratic penalties on the change of
    the weights and on the change of the logits at the centroids.

    Args:
        model: A calibrated detector whose last branch is an n-gram model.
        rows: The new rows, raw.
        logits: Their logits under `model`, of shape `(num_rows, num_branches, num_classes)`.
        centroids: Of the rows that `model` was trained on, if it has them.
        strength: Both penalties are divided by it.
    """

    def __init__(
        self, model: StoredModel, rows: Examples, logits: np.ndarray, centroids: Centroids | None, strength: float
    ) -> None:
        self._rows, self._strength = rows, strength
        branch, scales = model.branches[-1], model.calibration.scales
        self._scales = (*scales[:-1], max(scales[-1], _MIN_SCALE))
        idf = _extend_idf(branch, rows)
        self._is_new = idf != branch.weights["idf"]
        self._model, self._weights = model, {**branch.weights, "idf": idf}
        self.features = compute_ngram_features(dataclasses.replace(branch, weights=self._weights), rows.texts)
        self._logits = logits.copy()
        self._logits[:, -1] = self.features @ self._weights["kernel"] + self._weights["bias"]
        self._centroids = centroids.to_features(len(idf)) if centroids else self.features[:0]
        self._centroid_row_counts = centroids.row_counts if centroids else np.zeros(0)

    def fit_update(self, indices: np.ndarray) -> np.ndarray:
        """Returns the change of the n-gram kernel that the new rows at `indices` call for."""
        update = np.zeros_like(self._weights["kernel"])
        if not len(indices):
            return update
        rows, features = self._rows.select_rows(indices).balance_classes(), self.features[indices]
        document_counts = np.bincount(features.indices, minlength=len(update))
        new_scales = (document_counts >= _MIN_DOCUMENT_COUNT) / _NEW_IDF_FRACTION
        # In these units, the prior on each parameter is a standard normal.
        column_scales = np.where(self._is_new, new_scales, 1) * np.sqrt(_PRIOR_VARIANCE * self._strength)
        design = scipy.sparse.vstack([features, self._centroids], format="csr")
        columns = np.flatnonzero(np.bincount(design.indices, minlength=len(update)) * column_scales)
        if not len(columns):
            return update
        parameters = _minimize_loss(
            design[:, columns] @ scipy.sparse.diags_array(column_scales[columns]),
            np.einsum("abc,b->ac", self._logits[indices], self._scales) + self._model.calibration.biases,
            rows,
            2 * _ROW_CURVATURE * self._centroid_row_counts / self._strength,
        )
        update[columns] = parameters * column_scales[columns, None] / self._scales[-1]
        return update

    def compute_logits(self, update: np.ndarray, indices: np.ndarray) -> np.ndarray:
        """Returns each branch's logits for the new rows at `indices`, after `update`."""
        logits: np.ndarray = self._logits[indices]
        logits[:, -1] += self.features[indices] @ update
        return logits

    def compute_centroid_shift(self, update: np.ndarray) -> float | None:
        """Returns the root mean square change of the calibrated log-odds at the centroids, if there are any."""
        if not len(self._centroid_row_counts):
            return None
        shifts = np.ptp(self._centroids @ update, axis=1) * self._scales[-1]
        return float(np.sqrt(np.average(shifts**2, weights=self._centroid_row_counts)))

    def apply_update(self, update: np.ndarray) -> StoredModel:
        """Returns the updated model."""
        weights = {**self._weights, "kernel": self._weights["kernel"] + update}
        model = self._model.replace_branch_weights([*(branch.weights for branch in self._model.branches[:-1]), weights])
        return dataclasses.replace(model, calibration=dataclasses.replace(model.calibration, scales=self._scales))


def _extend_idf(branch: StoredModel, rows: Examples) -> np.ndarray:
    """Returns the branch's IDF, made positive for the n-grams that it ignores and that `rows` repeat."""
    idf: np.ndarray = branch.weights["idf"]
    if idf.all():
        return idf
    unweighted = dataclasses.replace(branch, weights={**branch.weights, "idf": np.ones_like(idf)})
    document_counts = np.bincount(compute_ngram_features(unweighted, rows.texts).indices, minlength=len(idf))
    new_idf = _NEW_IDF_FRACTION * (np.median(idf[idf > 0]) if idf.any() else 1)
    return np.where((idf == 0) & (document_counts >= _MIN_DOCUMENT_COUNT), new_idf, idf).astype(idf.dtype)


def _minimize_loss(
    design: scipy.sparse.csr_array, base_logits: np.ndarray, rows: Examples, centroid_penalties: np.ndarray
) -> np.ndarray:
    """Returns parameters of shape `(num_columns, num_classes)`. `design` has the new rows, then the centroids."""
    row_count, num_classes = base_logits.shape
    targets, weights, penalties = np.eye(num_classes)[rows.labels], rows.weights[:, None], centroid_penalties[:, None]

    def compute_changes(parameters: np.ndarray) -> list[np.ndarray]:
        return np.split(design @ parameters.reshape(-1, num_classes), [row_count])

    def compute_loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        changes, centroid_changes = compute_changes(parameters)
        log_probabilities = scipy.special.log_softmax(base_logits + changes, axis=1)
        penalty = parameters @ parameters + np.sum(penalties * centroid_changes**2)
        gradients = np.concatenate([weights * (np.exp(log_probabilities) - targets), penalties * centroid_changes])
        return penalty / 2 - np.sum(weights * targets * log_probabilities), parameters + (design.T @ gradients).ravel()

    # A row's Hessian changes only with the parameters, and each Newton step asks for many products with it.
    cache: dict[str, np.ndarray] = {}

    def multiply_hessian(parameters: np.ndarray, vector: np.ndarray) -> np.ndarray:
        if not np.array_equal(cache.get("parameters", ()), parameters):
            probabilities = scipy.special.softmax(base_logits + compute_changes(parameters)[0], axis=1)
            cache.update(parameters=parameters.copy(), probabilities=probabilities)
        probabilities, (changes, centroid_changes) = cache["probabilities"], compute_changes(vector)
        centered = changes - np.sum(probabilities * changes, axis=1, keepdims=True)
        products = np.concatenate([weights * probabilities * centered, penalties * centroid_changes])
        result: np.ndarray = vector + (design.T @ products).ravel()
        return result

    initial = np.zeros(design.shape[1] * num_classes)
    result = scipy.optimize.minimize(
        compute_loss, initial, method="trust-ncg", jac=True, hessp=multiply_hessian, options={"gtol": 0.01}
    )
    parameters: np.ndarray = result.x.reshape(-1, num_classes)
    return parameters
