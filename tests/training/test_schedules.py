import pytest

from fnf_tf.config.training import FinetuneTrainingConfig
from fnf_tf.training.schedules import Schedule


def create_schedule(num_groups=1, **training_config):
    return Schedule(
        FinetuneTrainingConfig(epochs=5, learning_rate=1.0, **training_config),
        steps_per_epoch=20,
        num_groups=num_groups,
    )


@pytest.mark.parametrize(
    ("name", "rates"),
    [
        ("linear", {0: 0.1, 9: 1, 10: 1, 55: 0.5, 99: 1 / 90}),
        ("cosine", {4: 0.5, 10: 1, 40: 0.75, 55: 0.5}),
        ("slanted", {0: 1 / 32, 10: 1, 55: 16.5 / 32}),
        ("constant", {4: 0.5, 99: 1}),
    ],
)
def test_the_learning_rate_follows_its_schedule(name, rates):
    assert {
        step: create_schedule(schedule=name).compute_step_settings(step).rates[0] for step in rates
    } == pytest.approx(rates)


def test_ulmfit_unfreezes_from_the_top_with_rates_that_fall_by_group():
    ulmfit = create_schedule(
        5, schedule="slanted", gradual_unfreezing=True, layer_rate_ratio=2.6, beta_1=0.8, beta_1_dip=0.1
    )
    assert [ulmfit.compute_step_settings(20 * epoch).frozen_groups for epoch in range(5)] == [4, 3, 2, 0, 0]
    assert ulmfit.compute_step_settings(10).rates == pytest.approx([2.6**-depth for depth in (4, 3, 2, 1, 0)])
    assert [ulmfit.compute_step_settings(step).beta_1 for step in (0, 10, 99)] == pytest.approx(
        [0.8, 0.7, 0.8], abs=0.002
    )


def test_the_lm_weight_decays():
    decaying = create_schedule(lm_weight=0.2, lm_weight_decay_to=0.5)
    assert [decaying.compute_step_settings(step).lm_weight for step in (0, 99)] == pytest.approx([0.2, 0.1])
