"""Pools the hidden states of the segments that are packed into a row.

`input_mask` has shape `(batch_size, sequence_length)`. It numbers each row's segments from 1, and is 0 on padding.
"""

import tensorflow as tf
from keras import ops


def create_segment_masks(input_mask: tf.Tensor, max_segments: int) -> tf.Tensor:
    """Returns a boolean tensor of shape `(batch_size, max_segments, sequence_length)`."""
    return input_mask[:, None, :] == ops.arange(1, max_segments + 1)[None, :, None]


def find_segment_boundaries(input_mask: tf.Tensor, max_segments: int, *, last: bool) -> tf.Tensor:
    """Returns each segment's first or `last` position, of shape `(batch_size, max_segments)`."""
    length = ops.shape(input_mask)[1]
    masks, positions = create_segment_masks(input_mask, max_segments), ops.arange(length)
    if last:
        return ops.max(ops.where(masks, positions, 0), axis=2)
    return ops.min(ops.where(masks, positions, length - 1), axis=2)


def pool_last(hidden: tf.Tensor, input_mask: tf.Tensor, max_segments: int) -> tf.Tensor:
    """Returns each segment's last hidden state, of shape `(batch_size, max_segments, hidden_dim)`."""
    return tf.gather(hidden, find_segment_boundaries(input_mask, max_segments, last=True), batch_dims=1)


def pool_mean(hidden: tf.Tensor, input_mask: tf.Tensor, max_segments: int) -> tf.Tensor:
    """Returns each segment's mean hidden state, of shape `(batch_size, max_segments, hidden_dim)`."""
    masks = ops.cast(create_segment_masks(input_mask, max_segments), hidden.dtype)
    return tf.matmul(masks, hidden) / ops.maximum(ops.sum(masks, axis=2, keepdims=True), 1)
