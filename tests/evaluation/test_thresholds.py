import json

import numpy as np
import pytest

from fnf_tf import Prediction, workflows
from fnf_tf.config.evaluation import EvaluateConfig
from fnf_tf.evaluation.outcomes import Outcomes
from fnf_tf.evaluation.thresholds import compute_precision_at_prevalence, compute_threshold_metrics
from fnf_tf.inference.detector import Detector
from fnf_tf.utils.errors import UserError
from tests.support import read_sample_rows, write_table


def create_outcomes(probabilities, labels, classes):
    predictions = []
    for row in probabilities:
        label, is_uncertain = classes[np.argmax(row)], max(row) < 0.9
        verdict, reason = ("uncertain", "low_confidence") if is_uncertain else (label, None)
        predictions.append(Prediction(verdict, reason, label, dict(zip(classes, row, strict=True))))
    return Outcomes(predictions, np.array(labels), classes)


def get_point(result, class_name, threshold):
    (point,) = (point for point in result["thresholds"][class_name] if point["threshold"] == threshold)
    return {key: value["value"] if isinstance(value, dict) else value for key, value in point.items()}


def test_the_curve_and_the_table_match_values_computed_by_hand():
    scores, labels = [0.96, 0.85, 0.75, 0.6, 0.2, 0.05, 0.05], [1, 0, 1, 1, 0, 0, 0]
    result = compute_threshold_metrics(
        create_outcomes([(1 - score, score) for score in scores], labels, ("real", "fake")), "fake", 0.02
    )
    assert get_point(result, "fake", 0.7) == {
        "threshold": 0.7,
        "flagged": 3,
        "precision": 2 / 3,
        "recall": 2 / 3,
        "false_positive_rate": 1 / 4,
        "precision_at_prevalence": pytest.approx(0.02 * 2 / 3 / (0.02 * 2 / 3 + 0.98 / 4)),
    }
    assert get_point(result, "fake", None)["recall"] == 1 / 3
    assert get_point(result, "fake", 0.99)["precision_at_prevalence"] is None
    assert "precision_at_prevalence" not in get_point(result, "real", 0.5)
    curve = result["precision_recall"]["fake"]
    assert curve["average_precision"] == pytest.approx((1 + 2 / 3 + 3 / 4) / 3)
    assert (0.6, 3 / 4, 1) in zip(curve["threshold"], curve["precision"], curve["recall"], strict=True)
    assert curve["precision_at_prevalence"][curve["threshold"].index(0.6)] == pytest.approx(0.02 / (0.02 + 0.98 / 4))
    json.dumps(result, allow_nan=False)


def test_without_a_positive_class_each_class_is_scored_against_the_rest():
    probabilities = [(0.95, 0.05, 0), (0.6, 0.4, 0), (0.05, 0.95, 0), (0.2, 0.2, 0.6)]
    result = compute_threshold_metrics(create_outcomes(probabilities, [0, 1, 1, 0], ("a", "b", "c")), None, 0.5)
    assert get_point(result, "a", 0.5)["precision_at_prevalence"] == 0.5
    assert get_point(result, "b", 0.5)["precision_at_prevalence"] == 1
    # No row is of class c, so only its false positive rate is known.
    absent = get_point(result, "c", 0.5)
    assert (absent["false_positive_rate"], absent["precision"], absent["precision_at_prevalence"]) == (0.25, None, None)
    assert list(result["precision_recall"]) == ["a", "b"]


def test_the_interval_stays_wide_when_a_small_sample_has_no_false_positive():
    is_positive = np.arange(100) < 50
    estimate = compute_precision_at_prevalence(is_positive, is_positive, 0.02)
    # The false positive rate may be 4.9%, at which 29% of the flagged articles are positive.
    assert estimate["value"] == 1 and estimate["interval"] == [pytest.approx(0.29, abs=0.03), 1]


def test_evaluate_reports_the_precision_of_the_detectors_positive_class(detector, tmp_path, monkeypatch):
    monkeypatch.setattr(Detector, "load", lambda _: detector)
    monkeypatch.setattr("fnf_tf.evaluation.metrics._NUM_RESAMPLES", 2)
    rows = sorted(read_sample_rows())
    settings = {"data": write_table(tmp_path / "a.csv", rows[:4] + rows[-4:]), "output_dir": tmp_path}
    result = workflows.evaluate(EvaluateConfig(**settings, prevalence=0.02, stress_articles=0))
    report = (tmp_path / "report.html").read_text()
    assert result["positive_class"] == "fake" and "Precision at 2% prevalence" in report
    assert "probability of fake" in report and "probability of real" not in report
    with pytest.raises(UserError, match="--accusing_class=satire is not a class. Choose from"):
        workflows.evaluate(EvaluateConfig(**settings, positive_class="satire"))
