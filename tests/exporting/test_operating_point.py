import numpy as np
import pytest

from fnf_tf.exporting.operating_point import apply_prevalence, count_required_rows, fit_thresholds
from fnf_tf.exporting.raw_scores import RawScores
from fnf_tf.exporting.verdicts import compute_verdicts
from fnf_tf.models.calibration import Calibration

CLASSES = ("real", "fake")


def create_scores(log_odds):
    count = len(log_odds)
    logits = np.stack([np.zeros(count), log_odds], axis=1)[:, None].astype(np.float32)
    return RawScores(logits, np.full(count, 500), np.zeros(count, bool), *np.ones((2, count), np.float32))


def predict_verdicts(log_odds, calibration):
    outputs = compute_verdicts(create_scores(log_odds), np.zeros(len(log_odds), bool), calibration, CLASSES)
    return outputs["verdict"].numpy().astype(str)


def test_the_false_positive_rate_holds_on_average_and_under_its_bound():
    rng, rates = np.random.default_rng(0), []
    for _ in range(200):
        scores = create_scores(rng.normal(size=59))
        calibration, guarantees = fit_thresholds(Calibration(), scores, np.zeros(59, int), CLASSES, [1], 0.05)
        rates.append(np.mean(predict_verdicts(rng.normal(size=1000), calibration) == "fake"))
    assert np.mean(rates) == pytest.approx(0.05, abs=0.005)
    assert 0.9 < np.mean(np.less(rates, guarantees["fake"]["upper_bound"])) < 0.99


@pytest.mark.parametrize(("rate", "expected"), [(0.02, 49), (0.01, 99), (0.03, 33), (0.1, 9)])
def test_the_required_rows(rate, expected):
    assert count_required_rows(rate) == expected


@pytest.mark.parametrize("prevalence", [0.02, 0.98])
def test_a_prevalence_only_withdraws_verdicts(prevalence):
    log_odds, calibration = np.linspace(-8, 8, 161), Calibration(min_confidences=(0.85, 0.9))
    before = predict_verdicts(log_odds, calibration)
    after = predict_verdicts(log_odds, apply_prevalence(calibration, 2, 1, prevalence))
    assert set(after[after != before]) == {"uncertain"} and set(after) == {"real", "fake", "uncertain"}
