"""The AWD-LSTM with a language-model head, and the concat-pooling classifier of Howard and Ruder."""

from typing import Any

import keras
import tensorflow as tf
from keras import ops

from fnf_tf.layers.batch_norm import BatchNorm
from fnf_tf.layers.building import build_layer
from fnf_tf.layers.dropout import INFERENCE, DropoutRng
from fnf_tf.layers.pooling import create_segment_masks, pool_last, pool_mean
from fnf_tf.models.multitask_model import LanguageModel
from fnf_tf.models.weights import CLASS_HEAD


class ConcatPoolingHead(keras.Layer):
    """[last, max, mean] over a segment's tokens, then linear, batch norm, ReLU, linear, batch norm.

    Args:
        units: The size of the hidden layer.
        num_classes: The size of the output.
    """

    def __init__(self, units: int, num_classes: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.units, self.num_classes = units, num_classes

    def build(self, shape: tuple[Any, int]) -> None:
        def create_dense(input_dim: int, units: int, name: str) -> keras.Layer:
            # The batch norm that follows would cancel a bias.
            return build_layer(keras.layers.Dense(units, use_bias=False, name=name, dtype=self.dtype_policy), input_dim)

        self.hidden_dense = create_dense(3 * shape[-1], self.units, "hidden")
        self.hidden_norm = build_layer(BatchNorm(name="hidden_norm"), self.units)
        self.output_dense = create_dense(self.units, self.num_classes, "output")
        self.output_norm = build_layer(BatchNorm(name="output_norm"), self.num_classes)

    def call(self, hidden: tf.Tensor, input_mask: tf.Tensor, max_segments: int, rng: DropoutRng) -> tf.Tensor:
        masks = create_segment_masks(input_mask, max_segments)
        is_present = ops.any(masks, axis=2)
        # An LSTM's outputs are above -1, so an absent segment's maximum stays finite.
        maximum = ops.max(ops.where(masks[..., None], hidden[:, None], -ops.ones((), hidden.dtype)), axis=2)
        last, mean = (pool(hidden, input_mask, max_segments) for pool in (pool_last, pool_mean))
        pooled = ops.concatenate([last, maximum, mean], axis=2)
        features = ops.relu(self.hidden_norm(self.hidden_dense(pooled), is_present, rng=rng))
        return self.output_norm(self.output_dense(features), is_present, rng=rng)


class AwdLstmModel(LanguageModel):
    """Its language-model head is the tied embeddings and a bias."""

    def build(self, _: Any) -> None:
        self.lm_bias = self.add_weight((self.backbone.vocabulary_size,), "zeros", name="lm_bias")
        if self.num_classes:
            sizes = (self.config.classifier_dim, self.num_classes)
            head = ConcatPoolingHead(*sizes, name=CLASS_HEAD, dtype=self.dtype_policy)
            self.class_head = build_layer(head, self.config.hidden_dim)

    def predict_tokens(self, hidden: tf.Tensor) -> tf.Tensor:
        return super().predict_tokens(hidden) + ops.cast(self.lm_bias, "float32")

    def classify(
        self, hidden: tf.Tensor, input_mask: tf.Tensor, max_segments: int = 1, rng: DropoutRng = INFERENCE
    ) -> tf.Tensor:
        return self.class_head(hidden, input_mask, max_segments=max_segments, rng=rng)
