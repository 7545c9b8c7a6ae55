"""Cuts articles into windows that a model can read, and packs windows into rows. Training and serving share this."""

from typing import NamedTuple

import tensorflow as tf


class Frame(NamedTuple):
    """The token ids that a model expects before and after each window, and as padding."""

    start_id: int | None
    end_id: int | None
    padding_id: int

    @property
    def size(self) -> int:
        return (self.start_id is not None) + (self.end_id is not None)


class Windows(NamedTuple):
    """int32 vectors with an entry for each window. `starts` index the concatenated tokens of all the articles."""

    articles: tf.Tensor
    starts: tf.Tensor
    lengths: tf.Tensor


def cut_windows(article_lengths: tf.Tensor, size: int) -> Windows:
    """Covers each article with windows of `size` tokens, and a last one with the remainder."""
    lengths = tf.cast(article_lengths, tf.int32)
    counts = (lengths + size - 1) // size
    articles = tf.repeat(tf.range(tf.size(lengths)), counts)
    offsets = size * (tf.range(tf.size(articles)) - tf.gather(tf.cumsum(counts, exclusive=True), articles))
    starts = tf.gather(tf.cumsum(lengths, exclusive=True), articles) + offsets
    return Windows(articles, starts, tf.minimum(tf.gather(lengths, articles) - offsets, size))


def pack_windows(
    token_ids: tf.Tensor, starts: tf.Tensor, lengths: tf.Tensor, frame: Frame, sequence_length: int | tf.Tensor
) -> tuple[tf.Tensor, tf.Tensor]:
    """Adds special tokens to windows, and concatenates them into rows.

    Args:
        token_ids: The int32 vector that `starts` index.
        starts: Tensor of shape `(batch_size, max_segments)`.
        lengths: Tensor of the same shape. A row's unused segments come last, and have length 0.
        frame: The special tokens.
        sequence_length: The length of a row.

    Returns:
        `input_ids` and `input_mask`, of shape `(batch_size, sequence_length)`. The mask numbers each row's segments
        from 1, and is 0 on padding.
    """
    sizes = tf.where(lengths > 0, lengths + frame.size, 0)
    ends = tf.cumsum(sizes, axis=1)
    columns = tf.range(sequence_length)[None]
    is_token = columns < ends[:, -1:]
    segments = tf.where(is_token, tf.reduce_sum(tf.cast(columns[..., None] >= ends[:, None], tf.int32), axis=2), 0)

    def gather_by_segment(values: tf.Tensor) -> tf.Tensor:
        return tf.gather(values, segments, batch_dims=1)

    offsets = columns - gather_by_segment(ends - sizes) - int(frame.start_id is not None)
    input_ids = tf.gather(token_ids, tf.clip_by_value(gather_by_segment(starts) + offsets, 0, tf.size(token_ids) - 1))
    if frame.start_id is not None:
        input_ids = tf.where(offsets < 0, frame.start_id, input_ids)
    if frame.end_id is not None:
        input_ids = tf.where(offsets >= gather_by_segment(lengths), frame.end_id, input_ids)
    return tf.where(is_token, input_ids, frame.padding_id), tf.where(is_token, segments + 1, 0)
