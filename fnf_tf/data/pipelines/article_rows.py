"""Arranges labelled articles in rows: packed, cropped or sampled. Validation is always packed."""

from typing import NamedTuple

import numpy as np
import tensorflow as tf

from fnf_tf.data.pipelines.batches import Batches, Features, draw_integers, draw_permutation, split_seed
from fnf_tf.data.pipelines.tokens import Tokenized
from fnf_tf.tokenization.windows import Frame, cut_windows, pack_windows

# A packed segment occupies at least this many positions, which bounds the segments in a row.
_MIN_SEGMENT_SIZE = 32


class Segments(NamedTuple):
    """Tensors of shape `(batch_size, max_segments)`: a segment's article, its offset and length, and its weight."""

    articles: tf.Tensor
    offsets: tf.Tensor
    lengths: tf.Tensor
    weights: tf.Tensor


class ArticleRows:
    """In each layout, the weights of an article's segments sum to its own, however long it is.

    Args:
        articles: The tokenized articles, one sentence each.
        labels: Their class indexes.
        frame: The special tokens around each segment.
        sequence_length: The length of a row.
        weights: The articles' weights; 1 for each if None.
    """

    def __init__(
        self,
        articles: Tokenized,
        labels: np.ndarray,
        frame: Frame,
        sequence_length: int,
        weights: np.ndarray | None = None,
    ) -> None:
        self.article_count, self.capacity = len(labels), sequence_length - frame.size
        self._weights = tf.ones(self.article_count) if weights is None else tf.constant(weights)
        self._frame, self._sequence_length = frame, sequence_length
        self._ids, self._labels = tf.constant(articles.ids), tf.constant(labels, tf.int32)
        self._starts = tf.constant(articles.sentence_offsets[:-1])
        self._lengths = tf.constant(articles.sentence_lengths)

    def create_packed_batches(self, batch_size: int) -> Batches:
        """The windows that the export would score, with short ones sharing a row: almost no padding."""
        articles, starts, lengths = cut_windows(self._lengths, self.capacity)
        windows = self._weight_by_length(articles, starts - tf.gather(self._starts, articles), lengths)
        sizes = np.clip(lengths + self._frame.size, _MIN_SEGMENT_SIZE, self._sequence_length)
        indexes = _pack_bins(sizes, self._sequence_length)
        rows = Segments(*(tf.gather(tf.pad(field, [[0, 1]]), indexes) for field in windows))

        def plan_epoch(seed: tf.Tensor) -> Segments:
            order = draw_permutation(len(indexes), seed)
            return Segments(*(tf.gather(field, order) for field in rows))

        return Batches.from_plan(len(indexes), batch_size, plan_epoch, lambda rows, _: self.create_features(rows))

    def create_cropped_batches(self, batch_size: int) -> Batches:
        """Shuffled articles, concatenated and cut where rows end: new crops in every epoch, which hide lengths."""
        sizes = tf.maximum(self._lengths + self._frame.size, _MIN_SEGMENT_SIZE)
        # A row covers `capacity` positions, which leaves room for the special tokens of the segment that its end cuts.
        row_count = -(-int(tf.reduce_sum(sizes)) // self.capacity)
        max_segments = (self.capacity - 1) // _MIN_SEGMENT_SIZE + 2

        def plan_epoch(seed: tf.Tensor) -> Segments:
            article_seed, row_seed = split_seed(seed, 2)
            order = draw_permutation(self.article_count, article_seed)
            starts = tf.cumsum(tf.gather(sizes, order), exclusive=True)
            ends = starts + tf.gather(self._lengths, order)
            row_starts = draw_permutation(row_count, row_seed) * self.capacity
            indexes = tf.searchsorted(ends, row_starts, side="right")[:, None] + tf.range(max_segments)
            exists, indexes = indexes < self.article_count, tf.minimum(indexes, self.article_count - 1)
            start = tf.maximum(tf.gather(starts, indexes), row_starts[:, None])
            end = tf.minimum(tf.gather(ends, indexes), row_starts[:, None] + self.capacity)
            lengths = tf.where(exists, tf.maximum(end - start, 0), 0)
            return self._weight_by_length(tf.gather(order, indexes), start - tf.gather(starts, indexes), lengths)

        return Batches.from_plan(row_count, batch_size, plan_epoch, lambda rows, _: self.create_features(rows))

    def create_sampled_batches(self, batch_size: int) -> Batches:
        """A row for each article, with a random window of it."""
        return Batches.from_plan(
            self.article_count,
            batch_size,
            lambda seed: draw_permutation(self.article_count, seed),
            lambda articles, seed: self.create_features(self.draw_windows(articles, seed)),
        )

    def draw_windows(self, articles: tf.Tensor, seed: tf.Tensor) -> Segments:
        article_lengths = tf.gather(self._lengths, articles[:, None])
        lengths = tf.minimum(article_lengths, self.capacity)
        offsets = draw_integers(article_lengths - lengths + 1, seed)
        return Segments(articles[:, None], offsets, lengths, tf.cast(lengths > 0, tf.float32))

    def create_features(self, segments: Segments) -> Features:
        starts = tf.gather(self._starts, segments.articles) + segments.offsets
        input_ids, input_mask = pack_windows(self._ids, starts, segments.lengths, self._frame, self._sequence_length)
        return {
            "input_ids": input_ids,
            "input_mask": input_mask,
            "articles": segments.articles,
            "labels": tf.gather(self._labels, segments.articles),
            "class_weights": segments.weights * tf.gather(self._weights, segments.articles),
        }

    def _weight_by_length(self, articles: tf.Tensor, offsets: tf.Tensor, lengths: tf.Tensor) -> Segments:
        totals = tf.cast(tf.gather(self._lengths, articles), tf.float32)
        return Segments(articles, offsets, lengths, tf.math.divide_no_nan(tf.cast(lengths, tf.float32), totals))


def _pack_bins(sizes: np.ndarray, capacity: int) -> np.ndarray:
    """Best-fit decreasing. Returns each bin's indexes into `sizes`, padded with `len(sizes)`."""
    bins: list[list[int]] = []
    by_free_space: list[list[list[int]]] = [[] for _ in range(capacity + 1)]
    for index in np.argsort(-sizes, kind="stable").tolist():
        free_space = next((space for space in range(sizes[index], capacity) if by_free_space[space]), capacity)
        if free_space == capacity:
            bins.append([])
        indexes = bins[-1] if free_space == capacity else by_free_space[free_space].pop()
        indexes.append(index)
        by_free_space[free_space - sizes[index]].append(indexes)
    max_count = max(map(len, bins))
    return np.array([indexes + [len(sizes)] * (max_count - len(indexes)) for indexes in bins], np.int32)


def add_next_token_targets(features: Features, frame: Frame) -> Features:
    """Adds `next_token_ids` and `next_token_weights`: each next token of the text, inside one segment."""

    def shift_left(values: tf.Tensor, offset: int) -> tf.Tensor:
        return tf.pad(values[:, offset:], [[0, 0], [0, offset]])

    input_mask = features["input_mask"]
    # The token that ends a segment is not text, so there is nothing to learn from predicting it.
    has_target = (input_mask > 0) & (input_mask == shift_left(input_mask, 1 if frame.end_id is None else 2))
    return {
        **features,
        "next_token_ids": shift_left(features["input_ids"], 1),
        "next_token_weights": tf.cast(has_target, tf.float32),
    }
