"""The transformer block that BERT and GPT-2 share, and the layers that it is made of."""

import dataclasses
import math
from typing import Any

import keras
import tensorflow as tf
from keras import ops

from fnf_tf.config.models import TransformerConfig
from fnf_tf.layers.attention import compute_attention
from fnf_tf.layers.building import build_layer
from fnf_tf.layers.dropout import DropoutRng
from fnf_tf.layers.frozen import FrozenLinear
from fnf_tf.layers.matmul import Linear

_GELU_SLOPE = 2 * math.sqrt(2 / math.pi)


@dataclasses.dataclass(frozen=True)
class LayerFactory:
    """Creates built layers with one model's initialiser and dtype policy.

    Args:
        config: The model's architecture.
        initializer_class: `RandomNormal` or `TruncatedNormal`.
        dtype_policy: The policy of every layer.
        is_frozen: Whether dense layers are `FrozenLinear`.
    """

    config: TransformerConfig
    initializer_class: type
    dtype_policy: keras.DTypePolicy
    is_frozen: bool = False

    def create_dense(self, input_dim: int, units: int, name: str) -> keras.Layer:
        if self.is_frozen:
            return build_layer(FrozenLinear(units, name=name, dtype=self.dtype_policy), input_dim)
        layer = Linear(units, kernel_initializer=self._create_initializer(), name=name, dtype=self.dtype_policy)
        return build_layer(layer, input_dim)

    def create_embedding(self, input_dim: int, output_dim: int, name: str) -> keras.Layer:
        initializer = self._create_initializer()
        return build_layer(
            keras.layers.Embedding(input_dim, output_dim, initializer, name=name, dtype=self.dtype_policy)
        )

    def create_layer_norm(self, name: str, input_dim: int | None = None) -> keras.Layer:
        layer = keras.layers.LayerNormalization(epsilon=self.config.norm_epsilon, name=name, dtype=self.dtype_policy)
        return build_layer(layer, input_dim or self.config.hidden_dim)

    def _create_initializer(self) -> keras.Initializer:
        # An initialiser instance repeats its draw, so each layer needs its own.
        return self.initializer_class(stddev=self.config.init_scale)


def gelu(values: tf.Tensor, exact: bool) -> tf.Tensor:
    if exact:
        return ops.gelu(values, approximate=False)
    # The tanh approximation, written as a sigmoid: outside XLA, that takes half the passes and no power.
    return values * tf.sigmoid(values * (_GELU_SLOPE + _GELU_SLOPE * 0.044715 * values * values))


class TransformerBlock(keras.Layer):
    """Self-attention, then a feed-forward layer.

    Args:
        factory: Creates the sublayers.
        is_causal: If true, the block is GPT-2's, which normalises before each sublayer. BERT's normalises after.
    """

    def __init__(self, factory: LayerFactory, is_causal: bool, **kwargs: Any) -> None:
        super().__init__(dtype=factory.dtype_policy, **kwargs)
        self.factory, self.config, self.is_causal = factory, factory.config, is_causal

    def build(self, _: Any) -> None:
        factory, hidden_dim = self.factory, self.config.hidden_dim
        attention_dim = self.config.num_heads * self.config.head_dim
        self.attention_norm = factory.create_layer_norm("attention_norm")
        self.query_key_value = factory.create_dense(hidden_dim, 3 * attention_dim, "query_key_value")
        self.attention_output = factory.create_dense(attention_dim, hidden_dim, "attention_output")
        self.feed_forward_norm = factory.create_layer_norm("feed_forward_norm")
        # Stored weights are keyed by these names.
        self.intermediate_dense = factory.create_dense(hidden_dim, self.config.intermediate_dim, "expand")
        self.output_dense = factory.create_dense(self.config.intermediate_dim, hidden_dim, "contract")

    def call(
        self,
        hidden: tf.Tensor,
        attention_bias: tf.Tensor,
        output_positions: tf.Tensor | None,
        head_mask: tf.Tensor | None,
        rng: DropoutRng,
    ) -> tf.Tensor:
        """Runs the block.

        Args:
            hidden: Tensor of shape `(batch_size * sequence_length, hidden_dim)`.
            attention_bias: Tensor of shape `(batch_size, sequence_length, sequence_length)`.
            output_positions: Optional int32 tensor of shape `(batch_size, num_positions)`, the only ones computed.
            head_mask: Optional tensor of shape `(num_heads,)` that multiplies the heads' outputs.
            rng: The forward pass's randomness.

        Returns:
            A tensor shaped like `hidden`, or `(batch_size * num_positions, hidden_dim)`.
        """
        config = self.config

        def apply_dropout(values: tf.Tensor) -> tf.Tensor:
            if output_positions is None:
                return rng.dropout(values, config.dropout)
            index_terms = (output_positions[..., None] * config.hidden_dim, tf.range(config.hidden_dim))
            return rng.create_partial_dropout(config.dropout)(values, index_terms)

        def apply_attention(inputs: tf.Tensor) -> tf.Tensor:
            return apply_dropout(self._compute_attention(inputs, attention_bias, output_positions, head_mask, rng))

        def apply_feed_forward(inputs: tf.Tensor) -> tf.Tensor:
            return apply_dropout(self.output_dense(gelu(self.intermediate_dense(inputs), config.exact_gelu)))

        residual = _gather_positions(hidden, output_positions)
        if self.is_causal:
            hidden = residual + apply_attention(self.attention_norm(hidden))
            return hidden + apply_feed_forward(self.feed_forward_norm(hidden))
        hidden = self.attention_norm(residual + apply_attention(hidden))
        return self.feed_forward_norm(hidden + apply_feed_forward(hidden))

    def _compute_attention(
        self,
        hidden: tf.Tensor,
        attention_bias: tf.Tensor,
        output_positions: tf.Tensor | None,
        head_mask: tf.Tensor | None,
        rng: DropoutRng,
    ) -> tf.Tensor:
        num_heads, head_dim = self.config.num_heads, self.config.head_dim
        batch_size, length, _ = ops.shape(attention_bias)

        def project_inputs(inputs: tf.Tensor, num_positions: int | tf.Tensor, start: int, end: int) -> list[tf.Tensor]:
            """Computes projections `start` to `end` of query, key and value."""
            columns = slice(start * num_heads * head_dim, end * num_heads * head_dim)
            projected = self.query_key_value.compute_columns(inputs, columns)
            shape = (batch_size, num_positions, end - start, num_heads, head_dim)
            return list(tf.unstack(ops.reshape(projected, shape), axis=2))

        if output_positions is None:
            query, key, value = project_inputs(hidden, length, 0, 3)
        else:
            (query,) = project_inputs(_gather_positions(hidden, output_positions), ops.shape(output_positions)[1], 0, 1)
            key, value = project_inputs(hidden, length, 1, 3)
        context = compute_attention(
            query, key, value, attention_bias, output_positions, self.is_causal, self.config.dropout, rng
        )
        if head_mask is not None:
            context = context * ops.cast(head_mask, context.dtype)[:, None]
        return self.attention_output(ops.reshape(context, (-1, num_heads * head_dim)))


def _gather_positions(hidden: tf.Tensor, positions: tf.Tensor | None) -> tf.Tensor:
    if positions is None:
        return hidden
    batch_size = ops.shape(positions)[0]
    row_offsets = ops.arange(batch_size)[:, None] * (ops.shape(hidden)[0] // tf.maximum(batch_size, 1))
    return tf.gather(hidden, ops.reshape(row_offsets + positions, (-1,)))
