import dataclasses

import keras
import numpy as np
import pytest
import tensorflow as tf

from fnf_tf.layers.dropout import DropoutRng
from fnf_tf.models.awd_lstm.config import AwdLstmConfig
from tests.support import create_model, randomize_weights

DROPOUTS = ("embedding_dropout", "input_dropout", "layer_dropout", "output_dropout", "weight_dropout")
CONFIG = AwdLstmConfig(hidden_dim=8, lstm_dim=12, **dict.fromkeys(DROPOUTS, 0.0))
IDS = tf.constant(np.random.default_rng(0).integers(0, 30, (3, 6)), tf.int32)


def run_backbone(model, ids=IDS, training=True, **inputs):
    rng = DropoutRng(tf.constant(1), tf.range(3)) if training else DropoutRng()
    return model.encode({"input_ids": ids, "input_mask": tf.ones_like(ids), **inputs}, rng)


def test_without_dropout_outputs_and_gradients_equal_keras():
    model = randomize_weights(create_model(CONFIG, 30))
    lstms = model.backbone.lstms
    reference = keras.Sequential(
        [keras.Input((6, 8)), *(keras.layers.LSTM(lstm.units, return_sequences=True) for lstm in lstms)]
    )
    reference.set_weights([value for lstm in lstms for value in lstm.get_weights()])
    with tf.GradientTape(persistent=True) as tape:
        actual, expected = run_backbone(model).hidden, reference(model.backbone.token_embedding(IDS))
    np.testing.assert_allclose(actual, expected, atol=1e-6)
    actual_gradients = tape.gradient(actual, [variable for lstm in lstms for variable in lstm.weights])
    for left, right in zip(actual_gradients, tape.gradient(expected, reference.weights), strict=True):
        np.testing.assert_allclose(left, right, atol=1e-5)


def test_dropconnect_keeps_the_weights_and_passes_gradients_to_those_it_kept():
    model = create_model(dataclasses.replace(CONFIG, weight_dropout=0.5), 30)
    kernels = [lstm.recurrent_kernel for lstm in model.backbone.lstms]
    before = [kernel.numpy() for kernel in kernels]
    with tf.GradientTape() as tape:
        hidden = run_backbone(model).hidden
    for kernel, stored, gradient in zip(kernels, before, tape.gradient(hidden, kernels), strict=True):
        assert (kernel.numpy() == stored).all() and 0.4 < np.mean(gradient != 0) < 0.6


@pytest.mark.parametrize("name", DROPOUTS)
def test_each_dropout_acts_in_training_only(name):
    plain, dropping = (
        randomize_weights(create_model(config, 30)) for config in (CONFIG, dataclasses.replace(CONFIG, **{name: 0.5}))
    )
    expected = run_backbone(plain).hidden.numpy()
    assert (run_backbone(dropping, training=False).hidden.numpy() == expected).all()
    assert np.abs(run_backbone(dropping).hidden - expected).max() > 1e-4


def test_activation_masks_are_constant_over_time():
    zero = run_backbone(create_model(dataclasses.replace(CONFIG, output_dropout=0.5), 30)).hidden.numpy() == 0
    assert (zero == zero[:, :1]).all() and (zero[0] != zero[1]).any()


def test_carried_state_continues_the_text():
    model = randomize_weights(create_model(CONFIG, 30))
    second_half = run_backbone(model, IDS[:, 3:], state=run_backbone(model, IDS[:, :3]).state)
    np.testing.assert_allclose(second_half.hidden, run_backbone(model).hidden[:, 3:], atol=1e-6)


def test_the_activation_loss_is_ar_plus_tar():
    hidden, activation_loss, _ = run_backbone(randomize_weights(create_model(CONFIG, 30)))
    expected = 2 * np.mean(hidden[:, :-1] ** 2, axis=2) + np.mean(np.diff(hidden, axis=1) ** 2, axis=2)
    np.testing.assert_allclose(activation_loss[:, :-1], expected, atol=1e-7)


def test_trainings_gradients_equal_tensorflows_across_windows_and_from_a_state():
    model = randomize_weights(create_model(CONFIG, 30))
    state, mask = tf.random.stateless_normal([3, model.backbone.state_size], [0, 0]), [[1, 1, 2, 2, 2, 0]] * 3
    sources, gradients = [state, *(variable for lstm in model.backbone.lstms for variable in lstm.weights)], []
    for training in (False, True):
        with tf.GradientTape() as tape:
            tape.watch(state)
            encoding = run_backbone(model, training=training, state=state, input_mask=tf.constant(mask))
            loss = tf.reduce_sum(tf.sin(encoding.hidden)) + tf.reduce_sum(encoding.state**2)
        gradients.append(tape.gradient(loss, sources))
    for left, right in zip(*gradients, strict=True):
        np.testing.assert_allclose(left, right, atol=1e-5)
