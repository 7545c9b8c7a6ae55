"""Evaluates a detector on labelled articles."""

import collections
from collections.abc import Sequence
from typing import Any

import numpy as np

from fnf_tf.data.io.articles import Article
from fnf_tf.data.labelled.dataset import LabelledSet
from fnf_tf.data.labelled.labels import clean_label
from fnf_tf.evaluation import metrics
from fnf_tf.evaluation.outcomes import Outcomes, PredictFunction
from fnf_tf.evaluation.robustness import run_stress_tests
from fnf_tf.evaluation.thresholds import compute_threshold_metrics
from fnf_tf.utils.display import format_excerpt

_MAX_LISTED_ERRORS = 10
EXCERPT_LENGTH = 160


def evaluate_detector(
    predict: PredictFunction,
    data: LabelledSet,
    is_leaked: np.ndarray,
    stress_articles: int,
    positive_class: str | None = None,
    prevalence: float = 0.0,
) -> dict[str, Any]:
    """Computes the metrics that `fnf evaluate` reports.

    Args:
        predict: The detector, such as `Detector.predict`.
        data: The labelled articles.
        is_leaked: Whether each article has a duplicate in the detector's training data.
        stress_articles: The maximum number of articles to run the stress tests on.
        positive_class: The class that `prevalence` refers to. If None, it refers to each class in turn.
        prevalence: The class's fraction of the articles in use, or 0 if it is not given.
    """
    examples = data.to_examples()
    predictions = predict(examples.texts)
    outcomes = Outcomes(predictions, examples.labels, data.classes)
    return {
        "classes": list(data.classes),
        **metrics.compute_classification_metrics(outcomes.labels, outcomes.predicted, data.classes),
        **metrics.compute_detailed_metrics(outcomes.labels, outcomes.probabilities, data.classes),
        "leaked_duplicates": int(is_leaked.sum()),
        "accuracy_without_leaks": metrics.compute_proportion(outcomes.is_correct[~is_leaked]),
        "verdicts": outcomes.compute_verdict_metrics(),
        **compute_threshold_metrics(outcomes, positive_class, prevalence),
        "groups": _compute_group_metrics(data.articles, outcomes),
        "confident_errors": _list_confident_errors(data.articles, outcomes),
        "stress": run_stress_tests(predict, examples, predictions, data.classes, stress_articles),
    }


def _compute_group_metrics(articles: Sequence[Article], outcomes: Outcomes) -> dict[str, Any]:
    rows_by_group = collections.defaultdict(list)
    for row, article in enumerate(articles):
        rows_by_group[clean_label(article.group)].append(row)
    if rows_by_group.keys() == {""}:
        return {}
    return {
        group: {
            "accuracy": metrics.compute_proportion(outcomes.is_correct[rows]),
            "coverage": metrics.compute_proportion(outcomes.has_verdict[rows]),
            "verdicts": {name: float(np.mean(outcomes.verdicts[rows] == name)) for name in outcomes.classes},
        }
        for group, rows in sorted(rows_by_group.items(), key=lambda item: -len(item[1]))
    }


def _list_confident_errors(articles: Sequence[Article], outcomes: Outcomes) -> list[dict[str, Any]]:
    confidence, error_rows = outcomes.probabilities.max(axis=1), np.flatnonzero(~outcomes.is_correct)
    return [
        {
            "id": articles[row].id,
            "label": articles[row].label,
            "predicted": outcomes.classes[outcomes.predicted[row]],
            "verdict": str(outcomes.verdicts[row]),
            "probability": float(confidence[row]),
            "opening": format_excerpt(articles[row].text, EXCERPT_LENGTH),
        }
        for row in error_rows[np.argsort(-confidence[error_rows], kind="stable")][:_MAX_LISTED_ERRORS]
    ]
