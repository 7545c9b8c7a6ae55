"""Means of the training rows' n-gram features. They replace the training data when a detector is updated."""

import dataclasses
import warnings

import numpy as np
import safetensors.numpy
import scipy.sparse
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning

from fnf_tf.data.labelled.examples import Examples
from fnf_tf.models.storage import StoredModel
from fnf_tf.training.ngram_features import compute_ngram_features, ensure_ngram_branch
from fnf_tf.utils.errors import UserError
from fnf_tf.utils.files import Path
from fnf_tf.utils.tensor_files import write_tensors

CENTROIDS_FILE = "centroids.safetensors"

# Frequent features are the ones through which an update reaches other articles.
_NUM_COLUMNS = 2**14
_MAX_SAMPLE_ROWS = 2000
_NUM_CLUSTERS, _MAX_CLUSTERS = 32, 64
_ROWS_PER_CLUSTER = 20
# The mean of fewer rows would describe a single article.
_MIN_CLUSTER_SIZE = 5


@dataclasses.dataclass(frozen=True)
class Centroids:
    """The k-means centroids of each class's training rows, over the most frequent hashed features.

    Args:
        columns: The features' indices, of shape `(num_columns,)`.
        means: Shape `(num_centroids, num_columns)`.
        row_counts: How many training rows each centroid represents.
    """

    columns: np.ndarray
    means: np.ndarray
    row_counts: np.ndarray

    @classmethod
    def fit(cls, model: StoredModel, train: Examples) -> "Centroids":
        """Clusters a sample of the raw `train` rows, in which every class counts equally."""
        rng, num_classes = np.random.default_rng(0), len(model.classes)
        sample_size = max(_MAX_SAMPLE_ROWS // num_classes, _ROWS_PER_CLUSTER)
        by_class = (rng.permutation(np.flatnonzero(train.labels == label)) for label in range(num_classes))
        sample = train.select_rows(np.concatenate([rows[:sample_size] for rows in by_class]))
        features = compute_ngram_features(ensure_ngram_branch(model).branches[-1], sample.texts)
        totals = features.sum(axis=0)
        columns = np.sort(np.argsort(-totals, kind="stable")[: min(_NUM_COLUMNS, max(np.count_nonzero(totals), 1))])
        empty = cls(columns.astype(np.int32), np.zeros((0, len(columns)), np.float16), np.zeros(0, np.float32))
        weights = len(train.labels) / num_classes / np.bincount(sample.labels)[sample.labels]
        return empty.add_rows(features, sample.labels, weights, max(_NUM_CLUSTERS // num_classes, 1))

    def add_rows(
        self, features: scipy.sparse.csr_array, labels: np.ndarray, weights: np.ndarray, clusters_per_class: int = 2
    ) -> "Centroids":
        """Returns these centroids and those of more rows. Beyond a fixed number, the smallest are dropped."""
        features, means, row_counts = features[:, self.columns], list(self.means), list(self.row_counts)
        for label in np.unique(labels):
            rows = np.flatnonzero(labels == label)
            cluster_count = min(clusters_per_class, max(len(rows) // _ROWS_PER_CLUSTER, 1))
            # Duplicates can leave fewer distinct rows than clusters.
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                clusters = KMeans(cluster_count, max_iter=20, random_state=0).fit_predict(features[rows])
            for members in (rows[clusters == cluster] for cluster in range(cluster_count)):
                if len(members) >= _MIN_CLUSTER_SIZE:
                    means.append(features[members].mean(axis=0))
                    row_counts.append(weights[members].sum())
        counts = np.array(row_counts, np.float32)
        kept = np.argsort(-counts, kind="stable")[: max(_MAX_CLUSTERS, len(self.means), len(np.unique(labels)))]
        return Centroids(self.columns, np.array(means, np.float16).reshape(-1, len(self.columns))[kept], counts[kept])

    def to_features(self, num_features: int) -> scipy.sparse.csr_array:
        """Returns the centroids as rows of shape `(num_centroids, num_features)`."""
        rows, positions = np.nonzero(self.means)
        values = self.means[rows, positions].astype(np.float32)
        return scipy.sparse.csr_array((values, (rows, self.columns[positions])), shape=(len(self.means), num_features))

    def save(self, directory: Path) -> None:
        """Writes `CENTROIDS_FILE` in `directory`."""
        write_tensors(directory / CENTROIDS_FILE, vars(self))

    @classmethod
    def load(cls, directory: Path) -> "Centroids | None":
        """Reads `CENTROIDS_FILE` in `directory`. Returns None for a run of an earlier release, which has none."""
        path = directory / CENTROIDS_FILE
        try:
            return cls(**safetensors.numpy.load(path.read_bytes())) if path.exists() else None
        except (safetensors.SafetensorError, TypeError):
            raise UserError(f"{path} is damaged. Restore it, or export the detector again.") from None
