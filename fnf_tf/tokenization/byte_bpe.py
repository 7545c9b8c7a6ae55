"""OpenAI's byte-level BPE as stateless graph ops, for imported GPT-2 and RoBERTa checkpoints."""

import numpy as np
import tensorflow as tf
import tensorflow_text as tf_text

from fnf_tf.tokenization.lookup import MISSING, KeyIndex
from fnf_tf.tokenization.normalizer import WHITESPACE, lower_characters
from fnf_tf.tokenization.vocabulary import Vocabulary

# GPT-2's pattern needs a look-ahead, which RE2 lacks, to separate a run of spaces from its last one. A byte that valid
# UTF-8 never holds would break RE2, so the boundary is marked by a noncharacter, which Unicode keeps for internal use.
_BOUNDARY = "\ufdd0"
# Another replaces NUL, at which the splitting op stops reading.
_NUL = "\ufdd1"
_LAST_SPACE = rf"([{WHITESPACE}])([^{WHITESPACE}])"
_WORD = rf"'(?:[stmd]|re|ve|ll)| ?\pL+| ?\pN+| ?[^{WHITESPACE}\pL\pN{_BOUNDARY}]+|[{WHITESPACE}]+"
_NO_MERGE = np.iinfo(np.int32).max


def list_byte_symbols() -> list[str]:
    """The printable character that represents each byte in GPT-2's vocabulary."""
    printable = {*range(33, 127), *range(161, 173), *range(174, 256)}
    substitutes = iter(range(256, 512))
    return [chr(byte if byte in printable else next(substitutes)) for byte in range(256)]


class ByteBpe(tf.Module):
    """Maps a string tensor of shape `(batch_size,)` to ragged int32 token ids, by the merges of `vocabulary`."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        super().__init__()
        ids, self._size = vocabulary.ids, len(vocabulary)
        pairs = [merge.split(" ") for merge in vocabulary.merges]
        self._find_rank = KeyIndex(np.array([ids[left] * self._size + ids[right] for left, right in pairs], np.int64))
        self._lower_case, self._add_prefix_space = vocabulary.lower_case, vocabulary.add_prefix_space
        self._merged_ids = tf.constant([ids[left + right] for left, right in pairs] + [0], tf.int32)
        self._byte_ids = tf.constant([ids[symbol] for symbol in list_byte_symbols()], tf.int32)

    def __call__(self, text: tf.Tensor) -> tf.RaggedTensor:
        text = lower_characters(text) if self._lower_case else text
        text = tf.strings.regex_replace(tf.strings.regex_replace(text, f"[{_BOUNDARY}{_NUL}]", "\ufffd"), r"\x00", _NUL)
        if self._add_prefix_space:
            text = tf.strings.regex_replace(text, r"\A[^ ]", r" \0")
        marked = tf.strings.regex_replace(text, _LAST_SPACE, rf"{_BOUNDARY}\1\2")
        words = tf_text.regex_split(marked, f"{_WORD}|{_BOUNDARY}", _WORD)
        distinct, occurrences = tf.unique(words.flat_values)
        distinct = tf.strings.regex_replace(distinct, _NUL, "\0")
        byte_values = tf.io.decode_raw(tf.strings.reduce_join(distinct), tf.uint8)
        word_indexes = tf.repeat(tf.range(tf.size(distinct)), tf.strings.length(distinct))
        ids, word_indexes = self._merge_pairs(
            tf.gather(self._byte_ids, tf.cast(byte_values, tf.int32)), word_indexes, tf.size(distinct)
        )
        subwords = tf.RaggedTensor.from_value_rowids(
            ids, tf.cast(word_indexes, tf.int64), tf.size(distinct, tf.int64), validate=False
        )
        return words.with_flat_values(tf.gather(subwords, occurrences)).merge_dims(1, 2)

    def _merge_pairs(self, ids: tf.Tensor, words: tf.Tensor, word_count: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Merges the best-ranked pair of every word at once, until no word has one."""

        def merge_once(ids: tf.Tensor, words: tf.Tensor, _: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
            index = tf.range(tf.size(ids))
            keys = tf.cast(ids, tf.int64) * self._size + tf.cast(_shift_values(ids, -1, 0), tf.int64)
            ranks = self._find_rank(keys)
            known = (ranks != MISSING) & (words == _shift_values(words, -1, -1))
            ranks = tf.where(known, ranks, _NO_MERGE)
            best = known & (ranks == tf.gather(tf.math.unsorted_segment_min(ranks, words, word_count), words))
            # In a run such as "aaaa" the pairs overlap, and every other one merges, from the left.
            runs = tf.cumsum(tf.cast(~(best & _shift_values(best, 1, False)), tf.int32))
            run_starts = tf.gather(tf.math.unsorted_segment_min(index, runs, tf.size(ids) + 1), runs)
            merging = best & ((index - run_starts) % 2 == 0)
            ids = tf.where(merging, tf.gather(self._merged_ids, tf.where(merging, ranks, 0)), ids)
            kept = ~_shift_values(merging, 1, False)
            return tf.boolean_mask(ids, kept), tf.boolean_mask(words, kept), tf.reduce_any(merging)

        vector = tf.TensorShape([None])
        ids, words, _ = tf.while_loop(
            lambda _ids, _words, merged: merged,
            merge_once,
            (ids, words, tf.size(ids) > 0),
            shape_invariants=(vector, vector, tf.TensorShape([])),
        )
        return ids, words


def _shift_values(values: tf.Tensor, offset: int, fill: int | bool) -> tf.Tensor:
    return tf.concat([[fill], values[:-1]] if offset > 0 else [values[1:], [fill]], 0)
