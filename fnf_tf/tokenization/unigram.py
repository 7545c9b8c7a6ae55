"""SentencePiece's Unigram tokenizer as stateless graph ops, for imported XLM-R checkpoints.

tensorflow-text's SentencePiece ops add scores in float32 over the whole text, so their ids differ from Hugging Face's.
"""

import numpy as np
import tensorflow as tf

from fnf_tf.tokenization.character_map import CharacterMap
from fnf_tf.tokenization.lookup import MISSING, KeyIndex
from fnf_tf.tokenization.normalizer import WHITESPACE, lower_characters
from fnf_tf.tokenization.vocabulary import METASPACE, SPECIAL_TOKENS, UNK, Vocabulary

# What an unknown character scores below the rarest token, in SentencePiece.
_UNKNOWN_PENALTY = 10.0
# Bounds the steps of the search. Only a run of one repeated pattern has overlapping tokens for this many characters.
_MAX_SEGMENT_LENGTH = 1024


class Unigram(tf.Module):
    """Maps strings of shape `(batch_size,)` to the ragged int32 ids of each word's likeliest tokens."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        super().__init__()
        self._splits_words, self._unknown_id = vocabulary.add_prefix_space, vocabulary.get_special_id(UNK)
        self._lower_case = vocabulary.lower_case
        self._character_map = CharacterMap(vocabulary.character_map) if vocabulary.character_map else None
        # Row `i` has the code points of token `i`, from its last one.
        codes = np.array([token[::-1] for token in vocabulary.tokens]).view(np.uint32).reshape(len(vocabulary), -1)
        self._max_length = codes.shape[1]
        # A token's key is a weighted sum of its code points, modulo 2 ** 64.
        multipliers = np.random.PCG64(0).random_raw(self._max_length).view(np.int64) | 1
        keys = np.einsum("ij,j->i", codes, multipliers)
        # No text hashes to 0, so special tokens are never found in it.
        keys[[vocabulary.get_special_id(token) for token in SPECIAL_TOKENS]] = 0
        self._multipliers, self._find_token = tf.constant(multipliers), KeyIndex(keys)
        scores = np.array(vocabulary.scores, np.float64)
        scores[self._unknown_id] = scores.min() - _UNKNOWN_PENALTY
        self._scores = tf.constant(np.append(-np.inf, scores))

    def __call__(self, text: tf.Tensor) -> tf.RaggedTensor:
        text = lower_characters(text) if self._lower_case else text
        words = self._split_words(self._character_map(text) if self._character_map else text)
        distinct, occurrences = tf.unique(words.values)
        characters = tf.strings.unicode_decode(distinct, "UTF-8").with_row_splits_dtype(tf.int32)
        word_indexes = characters.value_rowids()
        offsets = tf.range(tf.size(word_indexes)) - tf.gather(characters.row_starts(), word_indexes)
        # NUL would add nothing to a key.
        lattice = self._build_lattice(tf.where(characters.values == 0, -1, characters.values), offsets)
        ends, ids = self._find_best_tokens(lattice)
        word_indexes = tf.gather(word_indexes, ends)
        # A run of unknown characters is one token.
        unknown_words = tf.where(ids == self._unknown_id, word_indexes + 1, 0)
        is_kept = (unknown_words == 0) | (unknown_words != tf.pad(unknown_words, [[1, 0]])[:-1])
        subwords = tf.RaggedTensor.from_value_rowids(
            ids[is_kept], tf.cast(word_indexes[is_kept], tf.int64), tf.size(distinct, tf.int64), validate=False
        )
        return words.with_values(tf.gather(subwords, occurrences)).merge_dims(1, 2)

    def _split_words(self, text: tf.Tensor) -> tf.RaggedTensor:
        if not self._splits_words:
            return tf.RaggedTensor.from_row_lengths(text, tf.ones_like(text, tf.int64), validate=False)
        text = tf.strings.regex_replace(text, f"[{WHITESPACE}]+", " ")
        text = tf.strings.regex_replace(" " + tf.strings.strip(text), f" ?{METASPACE}| ([^ ])", rf" {METASPACE}\1")
        return tf.strings.split(text)

    def _build_lattice(self, codes: tf.Tensor, offsets: tf.Tensor) -> tf.Tensor:
        """Returns ids of shape `(num_characters, max_length)`: at `[i, j]`, the token from character `i - j` to `i`."""
        columns = tf.range(self._max_length)
        sources = tf.maximum(tf.range(tf.size(codes))[:, None] - columns, 0)
        keys = tf.cumsum(tf.gather(tf.cast(codes, tf.int64), sources) * self._multipliers, axis=1)
        in_word = tf.where(columns <= offsets[:, None])
        ids = self._find_token(tf.gather_nd(keys, in_word))
        lattice = tf.tensor_scatter_nd_update(tf.fill(tf.shape(keys), MISSING), in_word, ids)
        return tf.where((lattice == MISSING) & (columns == 0), self._unknown_id, lattice)

    def _find_best_tokens(self, lattice: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Runs Viterbi's algorithm on all segments at once. Returns each token's last character, and its id."""
        count = tf.shape(lattice)[0]
        starts, limits = _find_segments(lattice != MISSING)
        # The longest token comes first, as it wins a tie.
        token_scores = tf.gather(self._scores, tf.reverse(lattice, [1]) + 1)

        def extend_paths(
            positions: tf.Tensor, limits: tf.Tensor, path_scores: tf.Tensor, lengths: tf.Tensor
        ) -> tuple[tf.Tensor, ...]:
            candidates = path_scores + tf.gather(token_scores, positions)
            best_lengths = self._max_length - tf.argmax(candidates, axis=1, output_type=tf.int32)
            lengths = tf.tensor_scatter_nd_update(lengths, positions[:, None], best_lengths)
            path_scores = tf.concat([path_scores[:, 1:], tf.reduce_max(candidates, axis=1, keepdims=True)], 1)
            active = tf.where(positions + 1 < limits)[:, 0]
            return *(tf.gather(values, active) for values in (positions + 1, limits, path_scores)), lengths

        def step_back(positions: tf.Tensor, starts: tf.Tensor, is_end: tf.Tensor) -> tuple[tf.Tensor, ...]:
            is_end = tf.tensor_scatter_nd_update(is_end, positions[:, None], tf.ones_like(positions))
            positions -= tf.gather(lengths, positions)
            active = tf.where(positions >= starts)[:, 0]
            return tf.gather(positions, active), tf.gather(starts, active), is_end

        def has_positions(positions: tf.Tensor, *_: tf.Tensor) -> tf.Tensor:
            return tf.size(positions) > 0

        # A row has the scores of the best paths to the last `max_length` positions of one segment.
        empty_path = np.append(np.full(self._max_length - 1, -np.inf), 0.0)
        path_scores, zeros = tf.tile(empty_path[None], [tf.size(starts), 1]), tf.zeros([count], tf.int32)
        vector, matrix = tf.TensorShape([None]), tf.TensorShape([None, self._max_length])
        *_, lengths = tf.while_loop(
            has_positions, extend_paths, (starts, limits, path_scores, zeros), (vector, vector, matrix, vector)
        )
        *_, is_end = tf.while_loop(has_positions, step_back, (limits - 1, starts, zeros), (vector,) * 3)
        ends = tf.cast(tf.where(is_end > 0)[:, 0], tf.int32)
        return ends, tf.gather_nd(lattice, tf.stack([ends, tf.gather(lengths, ends) - 1], 1))


def _find_segments(has_token: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Cuts the characters wherever no token spans the cut. Returns each segment's start and limit."""
    indexes = tf.range(tf.shape(has_token)[0])
    spans = tf.reduce_max(tf.where(has_token, tf.range(has_token.shape[1]), 0), axis=1)
    # The tokens that start before a character, less those that also end before it, span the cut there.
    started = tf.math.unsorted_segment_sum(tf.ones_like(indexes), indexes - spans, tf.size(indexes))
    is_start = tf.cumsum(started, exclusive=True) == indexes
    offsets = indexes - tf.gather(indexes[is_start], tf.cumsum(tf.cast(is_start, tf.int32)) - 1)
    starts = indexes[offsets % _MAX_SEGMENT_LENGTH == 0]
    return starts, tf.concat([starts, [tf.size(indexes)]], 0)[1:]
