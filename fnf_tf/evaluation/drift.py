"""Tests whether unlabelled articles differ from a detector's held-out rows by more than their class mix explains."""

import collections
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import scipy.optimize

from fnf_tf.config.constants import UNCERTAIN
from fnf_tf.evaluation.drift_reference import Columns, DriftReference, tabulate_predictions, tabulate_word_counts
from fnf_tf.evaluation.hashed_vocabulary import split_words
from fnf_tf.inference.predictions import Prediction

# The probability that sampling noise alone exceeds the limit of any signal.
_FALSE_POSITIVE_RATE = 0.02
# Above this limit, even a large shift would go undetected.
_MAX_CONCLUSIVE_LIMIT = 0.4
# Rows that were scored before an update cannot be scored again. One update moves their scores by about this shift.
_SHIFT_PER_UPDATE = 0.05
_DECILES = np.linspace(0.1, 0.9, 9)
# The predicted labels decide the class mix. The other features only settle the mix of sources within a class.
_LABEL_WEIGHT, _SUM_WEIGHT = 5.0, 100.0
_MAX_LISTED_WORDS = 15


class _Signal(NamedTuple):
    column: str
    # Which shifts count: 1 for higher values, -1 for lower. Higher confidence or fewer new words need no action.
    directions: tuple[int, ...]
    depends_on_scores: bool = False


_SIGNALS = {
    "scores": _Signal("confidence", (-1,), depends_on_scores=True),
    "abstentions": _Signal("is_uncertain", (1,), depends_on_scores=True),
    "lengths": _Signal("word_count", (1, -1)),
    "new_vocabulary": _Signal("new_word_fraction", (1,)),
}


def detect_drift(
    reference: DriftReference, texts: Sequence[str], predictions: Sequence[Prediction], min_shift: float
) -> dict[str, Any]:
    """Compares articles with the reference.

    Args:
        reference: The detector's reference statistics.
        texts: Distinct articles.
        predictions: The detector's predictions for them.
        min_shift: The smallest shift that counts as drift, however many articles there are.

    Returns:
        The result of `compare_columns`; the fraction of each of the `verdicts`; and the `new_words` that most articles
        have, with their article counts.
    """
    columns, article_counts = tabulate_articles(reference, texts, predictions)
    verdict_counts = collections.Counter(row.verdict for row in predictions)
    return {
        **compare_columns(reference, columns, min_shift),
        "verdicts": {name: verdict_counts[name] / len(texts) for name in (*predictions[0].probabilities, UNCERTAIN)},
        "new_words": {word: count for word, count in article_counts.most_common(_MAX_LISTED_WORDS) if count > 1},
    }


def tabulate_articles(
    reference: DriftReference, texts: Sequence[str], predictions: Sequence[Prediction]
) -> tuple[Columns, collections.Counter[str]]:
    """Returns the columns that `compare_columns` takes, and the number of `texts` that have each new word."""
    word_counts, new_word_counts, article_counts = [], [], collections.Counter[str]()
    for words in map(split_words, texts):
        new_words = reference.vocabulary.list_new_words(words)
        word_counts.append(len(words))
        new_word_counts.append(len(new_words))
        article_counts.update(dict.fromkeys(new_words, 1))
    columns = {**tabulate_predictions(predictions), **tabulate_word_counts(word_counts, new_word_counts)}
    return columns, article_counts


def compare_columns(reference: DriftReference, columns: Columns, min_shift: float) -> dict[str, Any]:
    """Runs a two-sample Kolmogorov-Smirnov test on each signal, against the reference at the articles' class mix.

    Args:
        reference: The detector's reference statistics.
        columns: The articles, from `tabulate_articles`.
        min_shift: The lowest `limit` of a signal.

    Returns:
        `drift` and `conclusive`; the counts `articles` and `reference_rows`; `signals`, each with its `shift`, its
        `limit`, its `direction`, whether it `changed`, and its `observed` and `expected` median (or rate, for
        abstentions); and the `observed` and `expected` rate of each of the abstention `reasons`.
    """
    observed, expected = ({**table, "is_uncertain": table["reason"] != ""} for table in (columns, reference.columns))
    article_count, weights = len(columns["reason"]), _fit_row_weights(observed, expected, reference.strata)
    limit = max(min_shift, _compute_critical_value(article_count, weights))
    allowance = _SHIFT_PER_UPDATE * float(weights @ np.sqrt(reference.update_counts))
    signals = {}
    for name, (column, directions, depends_on_scores) in _SIGNALS.items():
        values, reference_values = observed[column].astype(float), expected[column].astype(float)
        shifts = {sign: _compute_shift(sign * values, sign * reference_values, weights) for sign in directions}
        direction = max(shifts, key=shifts.__getitem__)
        signal_limit = limit + allowance * depends_on_scores
        signals[name] = {
            "changed": shifts[direction] > signal_limit,
            "shift": shifts[direction],
            "limit": signal_limit,
            "direction": "higher" if direction > 0 else "lower",
            "observed": _summarize_values(observed[column], np.ones(article_count)),
            "expected": _summarize_values(expected[column], weights),
        }
    has_drift = any(signal["changed"] for signal in signals.values())
    return {
        "drift": has_drift,
        "conclusive": has_drift or limit <= max(min_shift, _MAX_CONCLUSIVE_LIMIT),
        "articles": article_count,
        "reference_rows": len(weights),
        "signals": signals,
        "reasons": {
            reason: {"observed": count / article_count, "expected": float(weights @ (expected["reason"] == reason))}
            for reason, count in collections.Counter(filter(None, observed["reason"].tolist())).most_common()
        },
    }


def _fit_row_weights(observed: Columns, expected: Columns, strata: np.ndarray) -> np.ndarray:
    """Returns weights for the reference rows, equal within a stratum, whose mixture is closest to `observed`."""
    class_indexes = np.union1d(observed["predicted"], expected["predicted"])
    boundaries = {
        signal: np.unique(np.quantile(expected[signal.column].astype(float), _DECILES)) for signal in _SIGNALS.values()
    }

    def compute_features(table: Columns) -> np.ndarray:
        return np.column_stack(
            [
                *(table[signal.column][:, None] > values for signal, values in boundaries.items()),
                _LABEL_WEIGHT * (table["predicted"][:, None] == class_indexes),
                np.full(len(table["predicted"]), _SUM_WEIGHT),
            ]
        )

    features, sizes = compute_features(expected), np.bincount(strata)
    means = np.stack([features[strata == stratum].mean(axis=0) for stratum in range(len(sizes))], axis=1)
    # Slack variables absorb a difference in the harmless direction, which must not pull the mixture elsewhere.
    signs = np.concatenate([np.full(len(values), -sum(signal.directions)) for signal, values in boundaries.items()])
    slack = np.eye(len(means), len(signs)) * signs
    mixture = scipy.optimize.nnls(np.hstack([means, slack]), compute_features(observed).mean(axis=0))[0][: len(sizes)]
    return (mixture / mixture.sum() / sizes)[strata]


def _compute_critical_value(article_count: int, weights: np.ndarray) -> float:
    """The asymptotic one-sided bound, with a Bonferroni correction. `1 / sum(weights**2)` is an effective row count."""
    test_count = sum(len(signal.directions) for signal in _SIGNALS.values())
    return math.sqrt(math.log(test_count / _FALSE_POSITIVE_RATE) / 2 * (1 / article_count + weights @ weights))


def _compute_shift(values: np.ndarray, reference_values: np.ndarray, weights: np.ndarray) -> float:
    """Returns the most by which the fraction of `values` above a threshold exceeds the weighted reference's."""
    order = np.argsort(reference_values)
    observed_cdf = np.searchsorted(np.sort(values), reference_values[order], side="right") / len(values)
    return max(0.0, float(np.max(np.cumsum(weights[order]) - observed_cdf)))


def _summarize_values(values: np.ndarray, weights: np.ndarray) -> float:
    if values.dtype == bool:
        return float(np.average(values, weights=weights))
    return float(np.quantile(values, 0.5, weights=weights, method="inverted_cdf"))
