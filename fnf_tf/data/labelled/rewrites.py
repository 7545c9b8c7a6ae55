"""Pairs articles with their rewrites in another class.

Some data sets make each fake by rewording a real article. A model that trained on one of a pair gives the other the
same label, so it scores below chance on a split that separates them, however well it does on new stories.
"""

from collections.abc import Sequence

import numpy as np
import scipy.sparse
import scipy.stats
from sklearn.preprocessing import normalize

from fnf_tf.data.labelled.duplicates import Link, compute_shingles
from fnf_tf.tokenization.plain import compute_fingerprint

# About one word. A rewrite keeps its source's names and numbers, and few of its phrases.
_SHINGLE_LENGTH = 6
_SAMPLING_INTERVAL = 2
_PREFIX_CHARACTERS = 2000
# Only rare shingles identify a story. The limit also keeps the comparison linear in the number of texts.
_MAX_TEXTS_PER_SHINGLE = 6
_SIGNIFICANCE = 0.001


def find_rewrite_links(texts: Sequence[str], labels: np.ndarray) -> list[Link]:
    """Returns the pairs of mutual nearest neighbours, if their labels differ more often than by chance."""
    left, right = _find_mutual_neighbours(texts)
    chance = 1 - np.sum((np.bincount(labels) / len(labels)) ** 2)
    if scipy.stats.binom.sf(np.sum(labels[left] != labels[right]) - 1, len(left), chance) > _SIGNIFICANCE:
        return []
    return list(zip(left.tolist(), right.tolist(), strict=True))


def _find_mutual_neighbours(texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    prefixes = (compute_fingerprint(text[:_PREFIX_CHARACTERS]) for text in texts)
    shingles = [compute_shingles(prefix, _SHINGLE_LENGTH, _SAMPLING_INTERVAL) for prefix in prefixes]
    indexes = np.arange(len(texts))
    rows = np.repeat(indexes, [len(hashes) for hashes in shingles])
    _, columns, frequencies = np.unique(np.concatenate(shingles), return_inverse=True, return_counts=True)
    is_rare = frequencies[columns] <= _MAX_TEXTS_PER_SHINGLE
    entries = (np.ones(is_rare.sum()), (rows[is_rare], columns[is_rare]))
    vectors = normalize(scipy.sparse.csr_array(entries, shape=(len(texts), len(frequencies) + 1)))
    upper = scipy.sparse.triu(vectors @ vectors.T, k=1)
    similarities = (upper + upper.T).tocsr()
    nearest = np.ravel(similarities.argmax(axis=1))
    is_pair = (np.diff(similarities.indptr) > 0) & (nearest[nearest] == indexes) & (indexes < nearest)
    return indexes[is_pair], nearest[is_pair]
