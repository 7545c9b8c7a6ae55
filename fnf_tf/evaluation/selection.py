"""Chooses the articles to label: uncertain, representative of the pool, and unlike one another."""

import math
from collections.abc import Sequence

import numpy as np
from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer

from fnf_tf.data.labelled.duplicates import find_duplicate_links, find_linked_groups
from fnf_tf.evaluation.hashed_vocabulary import split_words

# The density of selected rows falls by a factor of e over this many ranks of uncertainty for each row to select.
_DECAY_RANKS_PER_ROW = 3
_CANDIDATES_PER_ROW = 15
_MAX_COVERAGE_TARGETS = 2000
# `find_duplicate_links` takes a text that fills much of the pool for boilerplate. This limit on the cosine similarity
# of two articles' word sets catches its near-duplicates.
_MAX_WORD_SET_SIMILARITY = 0.8


class ArticlePool:
    """Unlabelled articles, with the features that selection needs.

    Args:
        texts: The articles.
    """

    def __init__(self, texts: Sequence[str]) -> None:
        self.duplicate_groups = find_linked_groups(len(texts), find_duplicate_links(texts))
        vectorizer = HashingVectorizer(analyzer=split_words, alternate_sign=False, norm=None, dtype=np.float32)
        counts = vectorizer.transform(texts)
        # Only the buckets in use are kept, and at least one.
        counts = counts[:, np.union1d(counts.indices, [0])]
        self._tf_idf = TfidfTransformer(sublinear_tf=True).fit_transform(counts)
        self._word_sets = TfidfTransformer(use_idf=False).fit_transform(counts.sign())

    def select_rows(self, probabilities: np.ndarray, count: int, is_labelled: np.ndarray) -> list[int]:
        """Returns the indexes of up to `count` articles, the most uncertain first.

        The articles are ranked by the margin between their two most probable classes, and cut into `count` strata that
        widen with the rank. Each stratum gives the article that adds most to the coverage of the candidates (greedy
        facility location). The lowest margins alone would all be of one class if the detector's threshold has drifted.

        Args:
            probabilities: The detector's probabilities, of shape `(num_articles, num_classes)`.
            count: The number of articles to select. Fewer are returned only if the rest are duplicates.
            is_labelled: The articles that need no label. Their near-duplicates are not selected either.
        """
        second, first = np.sort(probabilities, axis=1)[:, -2:].T
        margins = first - second
        ranked = np.argsort(margins, kind="stable")
        ranked = ranked[~np.isin(self.duplicate_groups[ranked], self.duplicate_groups[is_labelled])]
        ranked = ranked[np.sort(np.unique(self.duplicate_groups[ranked], return_index=True)[1])]
        selected: list[int] = []
        while missing_count := min(count - len(selected), len(ranked)):
            visited = self._extend_selection(selected, ranked[: _CANDIDATES_PER_ROW * missing_count], missing_count)
            ranked = ranked[~np.isin(ranked, visited)]
        return sorted(selected, key=margins.__getitem__)

    def _extend_selection(self, selected: list[int], candidates: np.ndarray, count: int) -> list[int]:
        """Appends at most one row of each of `count` strata to `selected`. Returns those rows and the rejected ones."""
        target_ranks = np.arange(0, len(candidates), math.ceil(len(candidates) / _MAX_COVERAGE_TARGETS))
        weights = np.exp(-target_ranks / (_DECAY_RANKS_PER_ROW * count))
        targets, coverage = self._tf_idf[candidates[target_ranks]].T.tocsr(), np.zeros(len(target_ranks))
        visited = []
        for ranks in _split_ranks(len(candidates), count):
            similarities = (self._tf_idf[candidates[ranks]] @ targets).toarray()
            # Covering itself must not count, or an outlier would gain most.
            gains = (np.maximum(similarities - coverage, 0) * (ranks[:, None] != target_ranks)) @ weights
            for index in np.argsort(-gains, kind="stable"):
                row = int(candidates[ranks[index]])
                visited.append(row)
                if not self._is_near_duplicate(row, selected):
                    selected.append(row)
                    coverage = np.maximum(coverage, similarities[index])
                    break
        return visited

    def _is_near_duplicate(self, row: int, other_rows: list[int]) -> bool:
        similarities = self._word_sets[other_rows] @ self._word_sets[row].toarray().ravel()
        return bool(np.any(similarities > _MAX_WORD_SET_SIMILARITY))


def _split_ranks(rank_count: int, stratum_count: int) -> list[np.ndarray]:
    """Each stratum gets one rank, and the spare ranks are cut at the quantiles of a truncated exponential."""
    indexes, scale = np.arange(1, stratum_count), (_DECAY_RANKS_PER_ROW - 1) * stratum_count
    quantiles = -scale * np.log1p(indexes / stratum_count * math.expm1((stratum_count - rank_count) / scale))
    return np.split(np.arange(rank_count), indexes + quantiles.astype(int))
