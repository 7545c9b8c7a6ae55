import dataclasses
import random

import keras_hub
import numpy as np
import pytest
import tensorflow as tf

from fnf_tf import experiments
from fnf_tf.layers import attention
from fnf_tf.layers.dropout import INFERENCE, DropoutRng
from fnf_tf.models.bert.config import BertConfig
from fnf_tf.models.gpt2.config import Gpt2Config
from tests.support import SAMPLE, create_model, randomize_weights

SIZES = {"hidden_dim": 24, "num_layers": 2, "num_heads": 3, "intermediate_dim": 40, "max_length": 16}
CONFIG = Gpt2Config(**SIZES)
IDS = np.random.default_rng(0).integers(5, 50, (2, 12)).astype(np.int32)
INPUTS = {"input_ids": IDS, "input_mask": (np.arange(12) < [[12], [7]]).astype(np.int32)}


def test_gpt2_matches_keras_hub():
    model = randomize_weights(create_model(CONFIG, 50))
    reference = keras_hub.models.GPT2Backbone(50, 2, 3, 24, 40, max_sequence_length=16)
    backbone = model.backbone
    weights = [*backbone.token_embedding.get_weights(), *backbone.position_embedding.get_weights()]
    for block in backbone.blocks:
        kernels, biases = (np.split(value, 3, axis=-1) for value in block.query_key_value.get_weights())
        weights += [value for pair in zip(kernels, biases, strict=True) for value in pair]
        for name in ("attention_output", "attention_norm", "intermediate_dense", "output_dense", "feed_forward_norm"):
            weights += getattr(block, name).get_weights()
    weights += backbone.norm.get_weights()
    reference.set_weights(
        [value.reshape(target.shape) for value, target in zip(weights, reference.weights, strict=True)]
    )
    is_token = INPUTS["input_mask"] > 0
    inputs = {"token_ids": IDS, "padding_mask": is_token}
    expected = reference(inputs)
    np.testing.assert_allclose(backbone(inputs)[is_token], expected[is_token], atol=1e-4)
    expected_logits = reference.token_embedding(expected, reverse=True)
    np.testing.assert_allclose(model(INPUTS)["lm_logits"][is_token], expected_logits[is_token], atol=1e-4)


def test_masked_heads_have_no_effect():
    full, masked = (randomize_weights(create_model(dataclasses.replace(CONFIG, active_heads=n), 50)) for n in (0, 1))
    expected = masked(INPUTS)["lm_logits"]
    assert np.abs(full(INPUTS)["lm_logits"] - expected).max() > 0.01
    by_input = full({**INPUTS, "head_mask": np.array([[1, 0, 0]] * 2, np.float32)})["lm_logits"]
    np.testing.assert_allclose(by_input, expected, atol=1e-5)
    for block in full.backbone.blocks:
        block.attention_output.kernel.assign(block.attention_output.kernel * (np.arange(24) < 8)[:, None])
    np.testing.assert_allclose(full(INPUTS)["lm_logits"], expected, atol=1e-5)


@pytest.mark.parametrize("family", ["gpt2", "bert", "awd_lstm", "siamese"])
def test_padding_and_neighbouring_segments_change_nothing(family):
    config = experiments.finetune_config(f"{family}_tiny", data=SAMPLE).model
    model = randomize_weights(create_model(config, 50, num_classes=3))

    def classify_row(input_ids, input_mask, max_segments=1):
        inputs = {"input_ids": tf.constant([input_ids]), "input_mask": tf.constant([input_mask])}
        return model.classify(model.encode(inputs).hidden, inputs["input_mask"], max_segments)[0]

    packed = classify_row([5, 6, 7, 8, 9, 10, 11, 40, 41], [1, 1, 1, 2, 2, 2, 2, 0, 0], max_segments=2)
    separate = np.concatenate([classify_row([5, 6, 7], [1] * 3), classify_row([8, 9, 10, 11], [1] * 4)])
    np.testing.assert_allclose(packed, separate, atol=1e-5)
    assert np.abs(separate[0] - separate[1]).max() > 1e-4


def test_building_a_model_is_seeded_and_leaves_the_global_generators_alone():
    def draw_values(build):
        random.seed(1)
        np.random.seed(1)
        return build(), random.random(), np.random.random()

    model, *actual = draw_values(lambda: create_model(CONFIG, 50))
    assert actual == list(draw_values(lambda: None)[1:])
    np.testing.assert_array_equal(model.weights[0], create_model(CONFIG, 50).weights[0])


def compute_outputs_and_gradients(model, positions, **options):
    input_ids = tf.constant(np.random.default_rng(1).integers(5, 50, (2, 12)), tf.int32)
    inputs = {"input_ids": input_ids, "input_mask": tf.constant([[1] * 5 + [2] * 7, [1] * 9 + [0] * 3])}
    with tf.GradientTape() as tape:
        hidden = tf.gather(model.encode(inputs, **options).hidden, positions, batch_dims=1)
        loss = tf.reduce_sum(tf.sin(hidden))
    return [hidden, *map(tf.convert_to_tensor, tape.gradient(loss, model.backbone.weights))]


@pytest.mark.parametrize("config_class", [Gpt2Config, BertConfig])
@pytest.mark.parametrize("dropout", [0.0, 0.3])
def test_skipped_computation_changes_neither_outputs_nor_gradients(config_class, dropout, monkeypatch):
    def create_rng():
        return DropoutRng(tf.constant(1), tf.range(2))

    model = randomize_weights(create_model(config_class(**SIZES, dropout=dropout), 50))
    positions = tf.constant([[0, 11, 6, 0], [8, 3, 3, 0]])
    expected = compute_outputs_and_gradients(model, positions, rng=create_rng() if dropout else INFERENCE)
    monkeypatch.setattr(attention, "_MIN_SPLIT_LENGTH", 4)
    output_positions = [positions[:, :1], positions[:, 1:]]
    actual = compute_outputs_and_gradients(model, positions, rng=create_rng(), output_positions=output_positions)
    for actual_value, expected_value in zip(actual, expected, strict=True):
        np.testing.assert_allclose(actual_value, expected_value, atol=1e-4, rtol=1e-4)
