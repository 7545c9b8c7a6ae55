"""Which words of a training set are ordinary vocabulary, and which are names. It works on case-folded text."""

import collections
import dataclasses
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from fnf_tf.tokenization.normalizer import IDEOGRAPHIC_SCRIPTS, SENTENCE_END, UNSPACED_ALPHABETS, fold_case

_HASH_BUCKETS = 2**31 - 1
# Credits are within this many words of an article's start and end.
_PREFIX_WORDS, _SUFFIX_WORDS = 6, 10
# Outlets are named with rare ordinary words, as in Island Times, so a content word must be this frequent.
_MIN_CONTENT_FREQUENCY, _MIN_CONTENT_COUNT = 2e-5, 2
_SENTENCE_START = rf'((?:\A|{SENTENCE_END}\s+)"?)(\p{{Lu}})'
# A letter, so that it stays with its word, and one that almost no language has.
_START_MARK = "ǂ"
# A word that is nearly always at an article's ends belongs to credits, whatever its case.
_MIN_EDGE_FRACTION, _MIN_EDGE_COUNT = 0.8, 3
_MAX_NAMES = 10_000
# A word in neither list is weak evidence of a name.
_UNKNOWN_WORDS_PER_NAME = 3


class WordCounts(NamedTuple):
    """int32 tensors of shape `(batch_size,)`."""

    content: tf.Tensor
    names: tf.Tensor
    unknown: tf.Tensor

    @property
    def content_margin(self) -> tf.Tensor:
        """Positive if the content words outweigh the others."""
        return _UNKNOWN_WORDS_PER_NAME * (self.content - self.names) - self.unknown


@dataclasses.dataclass(frozen=True)
class Lexicon:
    """Two sorted lists of word hashes.

    Args:
        content_words: Words that are frequent in the body of an article, and are not names.
        names: Words that are often capitalised inside a sentence, or nearly always at an article's ends.
    """

    content_words: Sequence[int] = ()
    names: Sequence[int] = ()

    def __post_init__(self) -> None:
        for name in ("content_words", "names"):
            object.__setattr__(self, name, tuple(sorted(getattr(self, name))))

    @classmethod
    def learn(cls, batches: Iterable[tf.Tensor]) -> "Lexicon":
        """Counts the words in `batches`, string tensors of articles in NFKC and in their original case."""
        total, lower, capitalized, at_edge = (collections.Counter[int]() for _ in range(4))
        for text in batches:
            marked_words, rows = _split_words(tf.strings.regex_replace(text, _SENTENCE_START, rf"\1{_START_MARK}\2"))
            words = tf.strings.regex_replace(marked_words, f"^{_START_MARK}", "")
            hashes, rows = _hash_words(fold_case(words)).numpy(), rows.numpy()
            lengths, positions = np.bincount(rows)[rows], np.arange(len(rows)) - np.searchsorted(rows, rows)
            is_edge = positions < np.minimum(_PREFIX_WORDS, lengths // 4)
            is_edge |= positions >= lengths - np.minimum(_SUFFIX_WORDS, lengths // 4)
            # Capitals do not mark names in a text that has no lower case, nor at the start of a sentence.
            has_capital = tf.strings.regex_full_match(words, r".*\p{Lu}.*").numpy()
            has_capital &= tf.strings.regex_full_match(text, r"(?s).*\p{Ll}.*").numpy()[rows]
            total.update(hashes.tolist())
            lower.update(hashes[~has_capital & ~is_edge].tolist())
            capitalized.update(hashes[has_capital & ~is_edge & (words == marked_words).numpy()].tolist())
            at_edge.update(hashes[is_edge].tolist())
        names = [
            word
            for word, count in total.most_common()
            if 2 * capitalized[word] > lower[word] or at_edge[word] >= max(_MIN_EDGE_COUNT, _MIN_EDGE_FRACTION * count)
        ]
        min_count = max(_MIN_CONTENT_COUNT, _MIN_CONTENT_FREQUENCY * total.total())
        return cls(list({word for word, count in lower.items() if count >= min_count} - set(names)), names[:_MAX_NAMES])

    def count_words(self, segments: tf.Tensor) -> WordCounts:
        """Counts the words of each of `segments`, a case-folded string tensor of shape `(batch_size,)`."""
        words, rows = _split_words(segments)
        hashes = _hash_words(words)
        is_content, is_name = _contains(self.content_words, hashes), _contains(self.names, hashes)
        masks = tf.cast(tf.stack([is_content, is_name, ~is_content & ~is_name], axis=1), tf.int32)
        return WordCounts(*tf.unstack(tf.math.unsorted_segment_sum(masks, rows, tf.size(segments)), 3, axis=1))


def _split_words(text: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Returns the words, and the row of each. A URL is one word, as is each character of a script without spaces."""
    text = tf.strings.regex_replace(text, r"\S*(?:://|www\.)\S*", " URL ")
    text = tf.strings.regex_replace(text, f"[{IDEOGRAPHIC_SCRIPTS}{UNSPACED_ALPHABETS}]", r" \0 ")
    words = tf.raw_ops.StringSplitV2(input=tf.strings.regex_replace(text, r"[^\pL\pM]+", " "), sep="")
    return words.values, words.indices[:, 0]


def _hash_words(words: tf.Tensor) -> tf.Tensor:
    return tf.strings.to_hash_bucket_fast(words, _HASH_BUCKETS)


def _contains(sorted_hashes: Sequence[int], hashes: tf.Tensor) -> tf.Tensor:
    # A binary search needs no table to initialise in a server.
    keys, hashes = tf.constant(np.array([*sorted_hashes, _HASH_BUCKETS], np.int32)), tf.cast(hashes, tf.int32)
    return tf.gather(keys, tf.searchsorted(keys, hashes)) == hashes
