"""Masks where and when an article was published: its dateline, byline, source line and years.

A model that reads them learns outlets and eras. A credit is found by its shape, but "Source: ..." and "Warning: ..."
have one shape, so a segment is removed only if it also consists mostly of names.
"""

import tensorflow as tf

from fnf_tf.tokenization.lexicon import Lexicon
from fnf_tf.tokenization.normalizer import SENTENCE_END

_DASH = r"[\p{Pd}|]"
_WORD = r"[^\s!?]{1,21}"
# A short line that is not a sentence, or a few words before a dash that is not a hyphen inside a word.
_PREFIX = rf"\A(?:[^\n!?]{{0,39}}[^\s.!?] *\r?\n|(?:{_WORD} +){{0,9}}?{_WORD}?(?:\s{_DASH}+|{_DASH}+\s|[—–]|--))\s*"
# A character that does not end a sentence. A full stop inside a word, and "?key=", are parts of a URL.
_INNER = r"(?:[^\n.!?…。！？।۔؟።]|\.[^\s.]|\?\w+=)"
_NOTE = rf"\s*(?:{_DASH}|[(\[]|[^\s:.!?]+(?: [^\s:.!?]+){{0,3}} ?:\s*){_INNER}*"
# Group 1 of each match is kept.
_SUFFIXES = (
    # After a sentence or a line: a note that starts with a dash, a bracket or a label; or a few words.
    rf"(?:({SENTENCE_END})(?:{_NOTE}|\s+{_INNER}{{1,45}})|\n(?:{_NOTE}|{_INNER}{{1,45}}))\.?[)\]]?\z",
    # Such a note after text that does not end a sentence.
    r"()(?:\s\pL+ ?:\s|\s?[—–]|\s--?\s|\s\()[^\n.!?:]{0,80}\z",
)
# The patterns run on this many characters at each end, not on the whole of a long article.
_EDGE_CHARACTERS = 220
# A byline can precede a dateline, and a full stop in a name splits a source line in two.
_MAX_SEGMENTS = 3
_MIN_REMAINING_BYTES = 60
# A segment with more content words than this is content, however many names it has.
_MAX_CONTENT_WORDS = 4
_YEAR = r"\b(?:19|20)\d\d\b"
# Some scrapers join paragraphs with no space between them, which marks all the articles that they collected.
_JOINED_SENTENCES = r"""((?:\pL\pL|[\d)])[.!?]"?)(\pL)"""


def mask_provenance(text: tf.Tensor, lexicon: Lexicon) -> tf.Tensor:
    """Removes credits from both ends of each article, and replaces every year with 2000.

    Args:
        text: String tensor of shape `(batch_size,)`, in NFKC and case-folded.
        lexicon: Tells content words from names.

    Example:
        "cebu - nasunog noong 2024 ang ... bahay. (ana cruz)" becomes "nasunog noong 2000 ang ... bahay.".
    """

    def trim_once(index: tf.Tensor, text: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        for pattern in _SUFFIXES:
            text = _trim_suffix(text, pattern, lexicon)
        return index + 1, _trim_prefix(text, lexicon)

    _, text = tf.while_loop(lambda index, _: index < _MAX_SEGMENTS, trim_once, (0, tf.strings.strip(text)))
    return tf.strings.regex_replace(tf.strings.regex_replace(text, _JOINED_SENTENCES, r"\1 \2"), _YEAR, "2000")


def _trim_suffix(text: tf.Tensor, pattern: str, lexicon: Lexicon) -> tf.Tensor:
    start = tf.maximum(tf.strings.length(text, unit="UTF8_CHAR") - _EDGE_CHARACTERS, 0)
    edge = tf.strings.substr(text, start, tf.fill(tf.shape(start), _EDGE_CHARACTERS), unit="UTF8_CHAR")
    size = tf.strings.length(edge) - tf.strings.length(tf.strings.regex_replace(edge, pattern, r"\1", False))
    end = tf.strings.length(text) - size
    counts = lexicon.count_words(tf.strings.substr(text, end, size))
    is_credit = (counts.content_margin <= 0) & (counts.content <= _MAX_CONTENT_WORDS) & (end >= _MIN_REMAINING_BYTES)
    trimmed = tf.strings.strip(tf.strings.substr(text, tf.zeros_like(end), end))
    return tf.ensure_shape(tf.where(is_credit, trimmed, text), text.shape)


def _trim_prefix(text: tf.Tensor, lexicon: Lexicon) -> tf.Tensor:
    edge, length = tf.strings.substr(text, 0, _EDGE_CHARACTERS, unit="UTF8_CHAR"), tf.strings.length(text)
    size = tf.strings.length(edge) - tf.strings.length(tf.strings.regex_replace(edge, _PREFIX, "", False))
    counts = lexicon.count_words(tf.strings.substr(edge, tf.zeros_like(size), size))
    # Stricter than for a suffix: a name and a verb, or rare words alone, are a headline.
    is_credit = (counts.content_margin < 0) & (counts.names > 0) & (length - size >= _MIN_REMAINING_BYTES)
    return tf.ensure_shape(tf.where(is_credit, tf.strings.substr(text, size, length), text), text.shape)
