import numpy as np
import pytest

from fnf_tf.evaluation import metrics


def test_per_class_metrics_expose_a_majority_class_predictor():
    labels = np.array([0] * 95 + [1] * 5)
    result = metrics.compute_classification_metrics(labels, np.zeros(100, int), ["real", "fake", "satire"])
    assert (result["accuracy"], result["balanced_accuracy"]) == (0.95, 0.5)
    assert result["precision_by_class"] == {"real": 0.95, "fake": None, "satire": None}
    assert result["recall_by_class"] == {"real": 1.0, "fake": 0.0, "satire": None}
    assert result["accuracy_interval"] == pytest.approx([0.8882, 0.9785], abs=1e-4)


def test_auroc_averages_the_classes_that_are_present():
    probabilities = np.array([[0.6, 0.1, 0.3], [0.2, 0.7, 0.1], [0.3, 0.2, 0.5], [0.1, 0.5, 0.4]])
    assert metrics.compute_auroc(np.array([0, 0, 2, 2]), probabilities) == pytest.approx((3 / 4 + 1) / 2)


def test_paired_comparison_counts_only_discordant_examples():
    first_correct = np.array([True] * 9 + [False] + [True] * 40)
    second_correct = np.array([False] * 9 + [True] + [True] * 40)
    result = metrics.compare_paired_predictions(first_correct, second_correct)
    assert (result["wins"], result["losses"], result["p_value"]) == (9, 1, pytest.approx(2 * (1 + 10) / 2**10))
    low, high = result["difference"]["interval"]
    assert 0 < low < result["difference"]["value"] == 8 / 50 < high < 0.35
    assert metrics.compare_paired_predictions(first_correct, first_correct)["p_value"] == 1
