"""Detects pages that a bot generated from a template, in one pass and constant memory."""

import zlib

import numpy as np
import regex

# A template's variables are mostly names and numbers.
_NAMES_AND_NUMBERS = regex.compile(r"(?:[\p{Lu}\p{N}][\p{L}\p{M}\p{N}]*[^\p{L}\p{N}]*)+")
# In a script without spaces, a word is a short run of letters.
_WORD = regex.compile(r"[\p{L}\p{M}]{1,12}|#")
_PHRASE_WORDS = 4
_COUNTER_COUNT = 2**24
# A phrase is boilerplate once this many recent pages have had it.
_MIN_BOILERPLATE_PAGES = 3
_MAX_BOILERPLATE_FRACTION = 0.6
# Counts are halved whenever this many phrases have been added, so that chance collisions stay rare.
_DECAY_INTERVAL = _COUNTER_COUNT // 4


def compute_phrase_hashes(text: str) -> np.ndarray:
    """Returns the distinct hashes of the four-word phrases in `text`, with names and numbers masked."""
    words = _WORD.findall(_NAMES_AND_NUMBERS.sub(" # ", text))
    phrases = (
        " ".join(words[start : start + _PHRASE_WORDS]) for start in range(max(1, len(words) - _PHRASE_WORDS + 1))
    )
    return np.unique(np.fromiter((zlib.crc32(phrase.encode()) for phrase in phrases), np.uint32) % _COUNTER_COUNT)


class BotPageFilter:
    """Counts phrases over recent pages. The first few pages of each template are not detected."""

    def __init__(self) -> None:
        self._counts, self._added_count = np.zeros(_COUNTER_COUNT, np.uint8), 0

    def is_generated(self, phrases: np.ndarray) -> bool:
        """Adds a page's `compute_phrase_hashes`, and returns whether most of them are boilerplate."""
        counts = self._counts[phrases]
        self._counts[phrases] = np.minimum(counts, 254) + 1
        self._added_count += len(phrases)
        if self._added_count > _DECAY_INTERVAL:
            self._counts //= 2
            self._added_count = 0
        return bool(np.mean(counts >= _MIN_BOILERPLATE_PAGES) > _MAX_BOILERPLATE_FRACTION)
