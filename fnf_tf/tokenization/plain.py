"""Sentences and fingerprints of Python strings. Neither affects a verdict, so neither has to be in the graph."""

import unicodedata

import regex

# A full stop counts only before a space and something that is not lower case, and not after an initial or "Dr".
_SENTENCE_END = regex.compile(
    r"""
    (?<=[.!?]["'”’)]?) (?<!\b\p{Lu}\p{Ll}{0,2}\.) \p{Zs}+ (?=\P{Ll})
    | (?<=[\p{Sentence_Terminal}--[.!?]]) (?![\p{Sentence_Terminal}\p{Pe}\p{Pf}]) \p{Zs}*
    """,
    regex.VERBOSE | regex.V1,
)
_NOT_WORD = regex.compile(r"[^\p{L}\p{M}\p{N}]+")
_VISIBLE = regex.compile(r"[^\p{Z}\p{Cc}\p{Cf}\ufffd]")


def split_sentences(text: str) -> list[str]:
    """Splits `text` at line breaks, and after any script's sentence terminators."""
    return [sentence for line in text.splitlines() for sentence in _SENTENCE_END.split(line) if sentence.strip()]


def compute_fingerprint(text: str) -> str:
    """Returns the case-folded letters and digits of `text`, so that spacing and punctuation do not count."""
    return _NOT_WORD.sub("", unicodedata.normalize("NFKC", text).casefold()) or text.strip()


def is_blank(text: str) -> bool:
    """Returns whether `text` has no visible character."""
    return not _VISIBLE.search(text)
