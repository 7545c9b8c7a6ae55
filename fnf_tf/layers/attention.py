"""Scaled dot-product attention that computes only the scores it needs."""

import tensorflow as tf
from keras import ops

from fnf_tf.layers.dropout import DropoutRng
from fnf_tf.layers.matmul import matmul

# From this length on, causal attention is halved. Shorter rows, or more parts, cost more to compile than they save.
_MIN_SPLIT_LENGTH = 256


def compute_attention(
    query: tf.Tensor,
    key: tf.Tensor,
    value: tf.Tensor,
    attention_bias: tf.Tensor,
    query_positions: tf.Tensor | None,
    is_causal: bool,
    dropout: float,
    rng: DropoutRng,
) -> tf.Tensor:
    """Computes multi-head attention.

    Args:
        query: Tensor of shape `(batch_size, num_queries, num_heads, head_dim)`.
        key: Tensor of shape `(batch_size, sequence_length, num_heads, head_dim)`.
        value: Tensor of the same shape as `key`.
        attention_bias: Added to the scores. Shape `(batch_size, sequence_length, sequence_length)`.
        query_positions: int32 tensor of shape `(batch_size, num_queries)`, or None if every position has a query.
        is_causal: Whether `attention_bias` masks every later position.
        dropout: The rate of dropout on the attention weights.
        rng: The forward pass's randomness.

    Returns:
        A tensor of the same shape as `query`.
    """
    query, key, value = (ops.swapaxes(tensor, 1, 2) for tensor in (query * query.shape[-1] ** -0.5, key, value))
    if query_positions is not None:
        attention_bias = tf.gather(attention_bias, query_positions, batch_dims=1)
    attention_bias = attention_bias[:, None]
    _, num_heads, length, _ = ops.shape(key)
    apply_dropout = rng.create_partial_dropout(dropout)

    def attend_slice(queries: slice, keys: slice) -> tf.Tensor:
        scores = matmul(query[:, :, queries], ops.swapaxes(key[:, :, keys], 2, 3))
        scores = ops.cast(scores, "float32") + ops.cast(attention_bias[:, :, queries, keys], "float32")
        if not rng.training:
            return matmul(ops.cast(tf.nn.softmax(scores), value.dtype), value[:, :, keys])
        # The softmax divides after the matmul, where there is less to divide, and to differentiate.
        attention_weights = tf.exp(scores - tf.stop_gradient(tf.reduce_max(scores, axis=-1, keepdims=True)))
        positions = (tf.range(length)[None] if query_positions is None else query_positions)[:, None, queries, None]
        index_terms = (positions * length, tf.range(num_heads)[:, None, None] * length * length, tf.range(length)[keys])
        context = matmul(apply_dropout(ops.cast(attention_weights, value.dtype), index_terms), value[:, :, keys])
        return context / ops.cast(tf.reduce_sum(attention_weights, axis=-1, keepdims=True), value.dtype)

    if is_causal and query_positions is None and (key.shape[2] or _MIN_SPLIT_LENGTH) >= _MIN_SPLIT_LENGTH:
        # The first half of the queries does not attend to the second half of the keys.
        first, second = slice(length // 2), slice(length // 2, None)
        context = tf.concat([attend_slice(first, first), attend_slice(second, slice(None))], axis=2)
    else:
        context = attend_slice(slice(None), slice(None))
    return ops.swapaxes(context, 1, 2)
