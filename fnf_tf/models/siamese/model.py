"""The Siamese network's similarity head."""

from typing import Any

import keras
import tensorflow as tf
from keras import ops

from fnf_tf.layers.building import build_layer
from fnf_tf.layers.dropout import INFERENCE, DropoutRng
from fnf_tf.layers.pooling import pool_last
from fnf_tf.models.multitask_model import TokenModel


class SiameseModel(TokenModel):
    """Classifies a segment by its mean similarity to `support`, the stored embeddings of examples of each class."""

    def build(self, _: Any) -> None:
        config, dtype, units = self.config, self.dtype_policy, self.config.classifier_dim
        self.projection = build_layer(
            keras.layers.Dense(units, "relu", name="projection", dtype=dtype), config.lstm_dim
        )
        # Distance is initialised as evidence against a match, so that training need not first find the signs.
        initializer = keras.initializers.Constant(-(units**-0.5))
        self.match = build_layer(
            keras.layers.Dense(1, kernel_initializer=initializer, name="match", dtype=dtype), units
        )
        shape = (self.num_classes, config.support_size, units)
        self.support = self.add_weight(shape, _initialize_support, trainable=False, name="support")

    def embed_segments(self, hidden: tf.Tensor, input_mask: tf.Tensor, max_segments: int = 1) -> tf.Tensor:
        """Returns a tensor of shape `(batch_size, max_segments, classifier_dim)`."""
        return self.projection(pool_last(hidden, input_mask, max_segments))

    def compute_match_logits(self, left: tf.Tensor, right: tf.Tensor) -> tf.Tensor:
        """Returns the logit that two embeddings share a class."""
        return ops.cast(self.match(ops.abs(left - right))[..., 0], "float32")

    def classify(
        self, hidden: tf.Tensor, input_mask: tf.Tensor, max_segments: int = 1, rng: DropoutRng = INFERENCE
    ) -> tf.Tensor:
        embeddings = self.embed_segments(hidden, input_mask, max_segments)[:, :, None, None]
        match_logits = self.compute_match_logits(embeddings, ops.cast(self.support, embeddings.dtype))
        # The softmax of these is each class's fraction of the total similarity.
        return ops.logsumexp(ops.log_sigmoid(match_logits), axis=3)


def _initialize_support(shape: tuple[int, int, int], dtype: str) -> tf.Tensor:
    """One random prototype for each class, so that `fit` can train the model with a class loss."""
    return ops.broadcast_to(keras.initializers.RandomUniform(0, 1)((shape[0], 1, shape[2]), dtype), shape)
