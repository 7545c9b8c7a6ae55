"""Cleaned strings to the rows that a token model reads, and to its logits for whole articles."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from fnf_tf.data.pipelines.batches import Features, draw_integers
from fnf_tf.tokenization.tokenizer import Tokenizer
from fnf_tf.tokenization.vocabulary import Vocabulary
from fnf_tf.tokenization.windows import Frame, cut_windows, pack_windows

# Memory is that of a chunk, however long the articles are. Chunks run in parallel to keep the cores busy.
_MIN_WINDOWS_PER_CHUNK, _MIN_TOKENS_PER_CHUNK, _PARALLEL_CHUNKS = 8, 1024, 2

# Maps rows of one window each, and whether each is its article's first, to class logits and one more score a row.
type ChunkScorer = Callable[[Features, tf.Tensor], tuple[tf.Tensor, tf.Tensor]]


class WindowEncoder:
    """Tokenizes texts and cuts them into windows.

    Args:
        vocabulary: The model's vocabulary.
        frame: The special tokens around each window.
        sequence_length: The length of a row, with those tokens.
    """

    def __init__(self, vocabulary: Vocabulary, frame: Frame, sequence_length: int) -> None:
        self.vocabulary, self.frame, self.sequence_length = vocabulary, frame, sequence_length
        self.tokenizer = Tokenizer(vocabulary)

    def encode_windows(self, text: tf.Tensor, seed: tf.Tensor | None = None) -> Features:
        """Returns `input_ids` and `input_mask` for each text's first window, or for a random one given a `seed`."""
        tokens = self.tokenizer(text)
        starts, totals = (tf.cast(values, tf.int32)[:, None] for values in (tokens.row_starts(), tokens.row_lengths()))
        lengths = tf.minimum(totals, self.sequence_length - self.frame.size)
        if seed is not None:
            starts += draw_integers(totals - lengths + 1, seed)
        # One more id gives a batch of empty texts something to index.
        token_ids = tf.pad(tokens.flat_values, [[0, 1]])
        input_ids, input_mask = pack_windows(token_ids, starts, lengths, self.frame, self.sequence_length)
        return {"input_ids": input_ids, "input_mask": input_mask}

    def score_articles(
        self, text: tf.Tensor, num_classes: int, score_chunk: ChunkScorer
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """Scores every window of each text.

        Returns:
            The mean of each text's window logits, weighted by length, of shape `(batch_size, num_classes)`; and the
            sum of its windows' other scores, of shape `(batch_size,)`.
        """
        tokens = self.tokenizer(text)
        article_lengths, article_starts = tokens.row_lengths(), tf.cast(tokens.row_starts(), tf.int32)
        windows = cut_windows(article_lengths, self.sequence_length - self.frame.size)
        # Windows of similar length share a chunk, so that little of the work is padding.
        order = tf.argsort(windows.lengths, direction="DESCENDING", stable=True)

        def add_chunk(start: tf.Tensor, logit_sums: tf.Tensor, score_sums: tf.Tensor) -> tuple[tf.Tensor, ...]:
            row_length = windows.lengths[order[start]] + self.frame.size
            end = start + tf.maximum(_MIN_WINDOWS_PER_CHUNK, _MIN_TOKENS_PER_CHUNK // tf.maximum(row_length, 1))
            indexes = order[start:end, None]
            articles, starts, lengths = (tf.gather(values, indexes) for values in windows)
            input_ids, input_mask = pack_windows(tokens.flat_values, starts, lengths, self.frame, row_length)
            is_first = (starts == tf.gather(article_starts, articles))[:, 0]
            logits, scores = score_chunk({"input_ids": input_ids, "input_mask": input_mask}, is_first)
            weights = tf.cast(lengths, tf.float32) / tf.cast(tf.gather(article_lengths, articles), tf.float32)
            return (
                end,
                tf.tensor_scatter_nd_add(logit_sums, articles, logits * weights),
                tf.tensor_scatter_nd_add(score_sums, articles, scores),
            )

        _, logits, scores = tf.while_loop(
            lambda start, *_: start < tf.size(order),
            add_chunk,
            (0, tf.zeros([tf.size(text), num_classes]), tf.zeros(tf.shape(text))),
            parallel_iterations=_PARALLEL_CHUNKS,
        )
        return logits, scores

    def classify_articles(self, text: tf.Tensor, model: Any) -> tf.Tensor:
        """Returns the logits of `score_articles` for a `TokenModel`."""

        def score_chunk(features: Features, is_first: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            input_mask = features["input_mask"]
            hidden = model.encode(features, output_positions=[model.find_class_positions(input_mask)]).hidden
            return model.classify(hidden, input_mask)[:, 0], tf.zeros(tf.shape(is_first))

        return self.score_articles(text, model.num_classes, score_chunk)[0]

    def embed_articles(self, text: tf.Tensor, backbone: Any) -> tf.Tensor:
        """Returns each text's pooled states, averaged as logits are, so a linear head on them gives its logits."""

        def embed_chunk(features: Features, is_first: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            input_mask = features["input_mask"]
            hidden = backbone.encode(features, output_positions=backbone.find_pooled_positions(input_mask, 1)).hidden
            return backbone.pool_segments(hidden, input_mask, 1)[:, 0], tf.zeros(tf.shape(is_first))

        return self.score_articles(text, backbone.output_dim, embed_chunk)[0]
