"""Google's sentence pairs for BERT, `[CLS] A [SEP] B [SEP]`, drawn afresh for every batch."""

import numpy as np
import tensorflow as tf

from fnf_tf.config.training import PretrainTrainingConfig
from fnf_tf.data.pipelines.batches import Batches, Features, draw_integers, draw_permutation, split_seed
from fnf_tf.data.pipelines.masking import Masker
from fnf_tf.data.pipelines.tokens import Tokenized
from fnf_tf.tokenization.vocabulary import CLS, PAD, SEP, Vocabulary
from fnf_tf.tokenization.windows import Frame, pack_windows


def create_pair_batches(text: Tokenized, vocabulary: Vocabulary, training_config: PretrainTrainingConfig) -> Batches:
    """An epoch has one pair for every `sequence_length` tokens of each document."""
    pairs, masker = SentencePairs(text, vocabulary, training_config), Masker(training_config.masking, vocabulary)
    first_sentences = tf.constant(_find_chunk_starts(text, pairs.capacity))
    row_count = len(first_sentences)

    def build_batch(first: tf.Tensor, seed: tf.Tensor) -> Features:
        pair_seed, mask_seed = split_seed(seed, 2)
        return masker(pairs(first, pair_seed), mask_seed)

    return Batches.from_plan(
        row_count,
        training_config.batch_size,
        lambda seed: tf.gather(first_sentences, draw_permutation(row_count, seed)),
        build_batch,
    )


def _find_chunk_starts(text: Tokenized, capacity: int) -> np.ndarray:
    """The first sentence of each document, and the first after every further `capacity` tokens of it."""
    document_starts = np.repeat(text.sentence_offsets[text.document_offsets[:-1]], text.sentence_counts)
    chunks = document_starts + (text.sentence_offsets[:-1] - document_starts) // capacity
    return np.flatnonzero(np.diff(chunks, prepend=-1)).astype(np.int32)


class SentencePairs:
    """Draws pairs of sentence runs, of which half are consecutive.

    Args:
        text: The tokenized documents.
        vocabulary: Their vocabulary.
        training_config: Gives `sequence_length` and `short_sequence_rate`.
    """

    def __init__(self, text: Tokenized, vocabulary: Vocabulary, training_config: PretrainTrainingConfig) -> None:
        self._ids = tf.constant(text.ids)
        self._sentence_offsets, self._document_offsets = (
            tf.constant(text.sentence_offsets),
            tf.constant(text.document_offsets),
        )
        self._documents = len(text.sentence_counts)
        self._vocabulary, self._training_config = vocabulary, training_config
        self.capacity = training_config.sequence_length - 3

    def __call__(self, first: tf.Tensor, seed: tf.Tensor) -> Features:
        """Makes a pair whose A begins at each of the sentences `first`."""
        seeds, shape = iter(split_seed(seed, 7)), tf.shape(first)
        is_short = tf.random.stateless_uniform(shape, next(seeds)) < self._training_config.short_sequence_rate
        target = tf.where(
            is_short, tf.random.stateless_uniform(shape, next(seeds), 2, self.capacity + 1, tf.int32), self.capacity
        )
        document = tf.searchsorted(self._document_offsets, first, side="right") - 1
        end = self._find_run_end(document, first, target)
        middle = first + 1 + draw_integers(end - first - 1, next(seeds))
        is_random = (end == first + 1) | (tf.random.stateless_uniform(shape, next(seeds)) < 0.5)

        other = (document + 1 + draw_integers(tf.fill(shape, self._documents - 1), next(seeds))) % self._documents
        other_start, other_end = tf.gather(self._document_offsets, other), tf.gather(self._document_offsets, other + 1)
        other_first = other_start + draw_integers(other_end - other_start, next(seeds))
        a_length = tf.gather(self._sentence_offsets, middle) - tf.gather(self._sentence_offsets, first)
        b_first = tf.where(is_random, other_first, middle)
        b_end = tf.where(is_random, self._find_run_end(other, other_first, target - a_length), end)

        starts = tf.gather(self._sentence_offsets, tf.stack([first, b_first], axis=1))
        lengths = tf.gather(self._sentence_offsets, tf.stack([middle, b_end], axis=1)) - starts
        return {
            **self._pack_pair(*self._truncate_pair(starts, lengths, next(seeds))),
            "next_sentence_labels": tf.cast(is_random, tf.int32),
            "next_sentence_weights": tf.ones(shape),
        }

    def _find_run_end(self, document: tf.Tensor, first: tf.Tensor, tokens: tf.Tensor) -> tf.Tensor:
        """Where a run of at least one sentence ends: once it has `tokens`, or with its document."""
        reached = tf.searchsorted(self._sentence_offsets, tf.gather(self._sentence_offsets, first) + tokens)
        return tf.clip_by_value(reached, first + 1, tf.gather(self._document_offsets, document + 1))

    def _truncate_pair(self, starts: tf.Tensor, lengths: tf.Tensor, seed: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """The outcome of taking a token at a time from the longer segment, at a random end, until the pair fits."""
        a_kept = tf.minimum(lengths[:, 0], tf.maximum((self.capacity + 1) // 2, self.capacity - lengths[:, 1]))
        kept = tf.stack([a_kept, tf.minimum(lengths[:, 1], self.capacity - a_kept)], axis=1)
        from_front = tf.random.stateless_binomial(tf.shape(kept), seed, tf.cast(lengths - kept, tf.float32), 0.5)
        return starts + from_front, kept

    def _pack_pair(self, starts: tf.Tensor, lengths: tf.Tensor) -> Features:
        special_id, frame = (
            self._vocabulary.get_special_id,
            Frame(None, *map(self._vocabulary.get_special_id, (SEP, PAD))),
        )
        ids, segments = pack_windows(self._ids, starts, lengths, frame, self._training_config.sequence_length - 1)
        segments = tf.pad(segments, [[0, 0], [1, 0]], constant_values=1)
        return {
            "input_ids": tf.pad(ids, [[0, 0], [1, 0]], constant_values=special_id(CLS)),
            "input_mask": tf.cast(segments > 0, tf.int32),
            "segment_ids": tf.cast(segments == 2, tf.int32),
        }
