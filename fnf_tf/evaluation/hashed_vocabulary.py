"""A set of words as a bitmap of their hashes: it answers membership queries, and holds no text."""

import dataclasses
import unicodedata
import zlib
from collections.abc import Iterable, Sequence

import numpy as np
import regex

from fnf_tf.config.constants import MAX_ARTICLE_BYTES
from fnf_tf.tokenization.normalizer import IDEOGRAPHIC_SCRIPTS, UNSPACED_ALPHABETS

# With 50,000 words, 5% of the unknown words collide with a known one, in the reference and in new articles alike.
_NUM_BUCKETS = 2**20
_UNSPACED = IDEOGRAPHIC_SCRIPTS + UNSPACED_ALPHABETS
# In a script without spaces, each pair of adjacent graphemes stands for a word.
_WORD = regex.compile(
    rf"([[\p{{L}}\p{{M}}]--[{_UNSPACED}]]+) | (?=((?:(?=[{_UNSPACED}])\X){{2}}))\X", regex.VERBOSE | regex.V1
)


def split_words(text: str) -> list[str]:
    """Returns the case-folded words of `text`, without numbers and punctuation."""
    folded = unicodedata.normalize("NFKC", text[:MAX_ARTICLE_BYTES]).casefold()
    return [word or grapheme_pair for word, grapheme_pair in _WORD.findall(folded)]


def hash_words(words: Sequence[str]) -> np.ndarray:
    """Returns each word's bucket index."""
    return np.fromiter((zlib.crc32(word.encode()) % _NUM_BUCKETS for word in words), np.int32, len(words))


def count_documents(texts: Iterable[str]) -> np.ndarray:
    """Returns the number of `texts` that have a word in each bucket."""
    counts = np.zeros(_NUM_BUCKETS, np.int32)
    for text in texts:
        counts[np.unique(hash_words(split_words(text)))] += 1
    return counts


@dataclasses.dataclass(frozen=True)
class HashedVocabulary:
    """The words of some texts.

    Args:
        bitmap: Whether each bucket holds a word. Empty by default.
    """

    bitmap: np.ndarray = dataclasses.field(default_factory=lambda: np.zeros(_NUM_BUCKETS, bool))

    def list_new_words(self, words: Sequence[str]) -> list[str]:
        """Returns the `words` that are not in the vocabulary, with their repetitions."""
        return [word for word, is_known in zip(words, self.bitmap[hash_words(words)], strict=True) if not is_known]
