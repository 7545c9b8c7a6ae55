import numpy as np
import pytest
import scipy.special

from fnf_tf.config.verdicts import VerdictOptions
from fnf_tf.exporting.calibration import HeldOutLogits, fit_calibration, fit_scales_and_biases, is_better_than_chance
from fnf_tf.models.calibration import Calibration


def draw_labels(logits, generator):
    return (logits + generator.gumbel(size=logits.shape)).argmax(axis=1)


def test_an_overconfident_model_is_scaled_down():
    generator = np.random.default_rng(0)
    logits = generator.normal(0, 2, (3000, 3))
    scales, _ = fit_scales_and_biases(5 * logits[:, None], draw_labels(logits, generator))
    assert scales == pytest.approx([0.2], rel=0.1)


@pytest.mark.parametrize("informative", [0, 1])
def test_an_uninformative_branch_gets_no_weight(informative):
    generator = np.random.default_rng(0)
    logits = generator.normal(0, 2, (3000, 2, 2))
    scales, _ = fit_scales_and_biases(logits, draw_labels(logits[:, informative], generator))
    assert scales[informative] == pytest.approx(1, rel=0.15) and scales[1 - informative] < 0.12


def test_a_few_rows_with_no_error_do_not_make_a_model_certain():
    labels = np.arange(6) % 2
    (scale,), _ = fit_scales_and_biases(4.0 * np.eye(2)[labels][:, None], labels)
    assert scipy.special.expit(4 * scale) < 0.98


@pytest.mark.parametrize("rare_label", [0, 1])
def test_a_model_that_leans_to_the_common_class_is_calibrated_for_both(rare_label):
    generator = np.random.default_rng(0)

    def draw_logits(labels):
        scores = generator.normal(np.where(labels == rare_label, 3, 0)) - 4
        return scores[:, None, None] * np.eye(2)[rare_label]

    labels = np.where(np.arange(2000) < 100, rare_label, 1 - rare_label)
    held_out = HeldOutLogits(draw_logits(labels), labels, np.zeros(2000, bool))
    calibration = fit_calibration(Calibration(), [held_out], ("real", "fake"), VerdictOptions())
    for label in (0, 1):
        logits = draw_logits(np.full(5000, label))[:, 0] * calibration.scales + calibration.biases
        verdict_rates = np.mean(scipy.special.softmax(logits, axis=1) >= calibration.min_confidences, axis=0)
        assert verdict_rates[label] > 0.4 and verdict_rates[1 - label] < 0.05


@pytest.mark.parametrize("class_sizes", [(30, 30), (190, 10), (20, 20, 20)])
def test_random_guesses_rarely_pass_for_skill(class_sizes):
    generator, labels = np.random.default_rng(0), np.repeat(range(len(class_sizes)), class_sizes)
    passes = [is_better_than_chance(labels, generator.permutation(labels), len(class_sizes)) for _ in range(500)]
    assert np.mean(passes) < 0.02
    assert is_better_than_chance(labels, labels, len(class_sizes))
    assert not is_better_than_chance(labels, 0 * labels, len(class_sizes))


def test_four_correct_rows_do_not_show_skill():
    assert not is_better_than_chance(np.array([0, 0, 1, 1]), np.array([0, 0, 1, 1]), 2)
