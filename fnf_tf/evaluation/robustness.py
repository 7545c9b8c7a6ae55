"""Runs the stress tests on a sample of labelled articles."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from fnf_tf.data.labelled.examples import Examples
from fnf_tf.evaluation.metrics import compute_proportion
from fnf_tf.evaluation.outcomes import Outcomes, PredictFunction
from fnf_tf.evaluation.stress import STRESS_TESTS, Perturbation, apply_perturbation
from fnf_tf.inference.predictions import Prediction

# Longer articles make the sample smaller, since scoring time grows with length.
_MAX_MEAN_CHARACTERS = 4000


def run_stress_tests(
    predict: PredictFunction,
    examples: Examples,
    predictions: Sequence[Prediction],
    classes: Sequence[str],
    max_articles: int,
) -> dict[str, Any]:
    """Scores each perturbation of a class-balanced sample, and compares it with its baseline.

    Args:
        predict: The detector under test.
        examples: The articles and their true class indices.
        predictions: The detector's predictions for the unperturbed `examples`.
        classes: Class names, by index.
        max_articles: The maximum sample size. 0 runs no test.

    Returns:
        For each test, the proportions `labels_changed`, `opposite_verdicts` (the verdict went from one class to
        another) and `uncertain`, overall and with the suffix `_by_class`; `accuracy`; the `expected` result; and
        `articles_changed`, the number of articles whose text differs from the baseline.
    """
    if not max_articles:
        return {}
    rows = _sample_rows(examples, max_articles)
    texts, labels = [examples.texts[row] for row in rows], examples.labels[rows]
    cache = {examples.texts[row]: predictions[row] for row in rows}

    def score_perturbation(perturbation: Perturbation) -> tuple[list[str], Outcomes]:
        perturbed = apply_perturbation(texts, perturbation)
        if unscored := [text for text in dict.fromkeys(perturbed) if text not in cache]:
            cache.update(zip(unscored, predict(unscored), strict=True))
        return perturbed, Outcomes([cache[text] for text in perturbed], labels, classes)

    results = {}
    for name, test in STRESS_TESTS.items():
        baseline_texts, before = score_perturbation(test.baseline)
        perturbed_texts, after = score_perturbation(test.perturbation)
        results[name] = {
            "expected": "uncertain" if test.expects_uncertain else "same_label",
            "articles_changed": sum(map(str.__ne__, baseline_texts, perturbed_texts)),
            "accuracy": compute_proportion(after.is_correct),
            **_compare_outcomes(before, after),
        }
    return results


def _sample_rows(examples: Examples, max_articles: int) -> np.ndarray:
    """Draws from each class in turn, so that a rare class is exhausted before a common one fills the sample."""
    rows = np.random.default_rng(0).permutation(len(examples.texts))
    rank_in_class = np.empty(len(rows), int)
    for label in np.unique(examples.labels):
        in_class = examples.labels[rows] == label
        rank_in_class[in_class] = np.arange(in_class.sum())
    rows = rows[np.argsort(rank_in_class, kind="stable")][:max_articles]
    character_counts = np.cumsum([len(examples.texts[row]) for row in rows])
    return np.sort(rows[: 1 + np.searchsorted(character_counts, max_articles * _MAX_MEAN_CHARACTERS)])


def _compare_outcomes(before: Outcomes, after: Outcomes) -> dict[str, Any]:
    masks: Mapping[str, np.ndarray] = {
        "labels_changed": after.predicted != before.predicted,
        "opposite_verdicts": before.has_verdict & after.has_verdict & (after.verdicts != before.verdicts),
        "uncertain": ~after.has_verdict,
    }
    return {
        **{name: compute_proportion(mask) for name, mask in masks.items()},
        **{f"{name}_by_class": after.compute_proportion_by_class(mask) for name, mask in masks.items()},
    }
