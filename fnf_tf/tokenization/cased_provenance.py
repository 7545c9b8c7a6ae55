"""The provenance rules of preprocessing version 2, which tell names by their capitals.

A model must be scored, and an unfinished run resumed, on the text that it was trained on.
"""

import tensorflow as tf

from fnf_tf.tokenization.normalizer import SENTENCE_END, repair_utf8

_DASH = r"[\p{Pd}|]"
_NAME = r"[^\s\p{Ll}\"“][^\s!?]{0,20}"
# Short lines of their own, or a few names before a dash that stands apart. "de" and "at" may join the names.
_SHORT_LINES = r"(?:\s*[^\n]{0,39}[^\s.!?] *\r?\n){0,2}"
_DATELINE = rf"\s*{_NAME}(?: +(?:{_NAME}|\p{{Ll}}{{1,3}})){{0,9}}?(?:\s{_DASH}+|{_DASH}+\s|[—–]|--)"
_PREFIX = rf"\A{_SHORT_LINES}(?:{_DATELINE})?\s*"
# After a sentence: a few words, or a longer note that a dash, a bracket or a label leads. A label may stand anywhere.
_NOTE = rf"\s*(?:{_DASH}|[(\[]|[^\s:.]+(?: [^\s:.]+){{0,3}} ?:).{{0,120}}"
_SUFFIX = rf"(?s)(?:({SENTENCE_END}|\n)(?:{_NOTE}|\s.{{0,45}})|\s(?:\p{{Lu}}\pL+ ?: |[—–]|--)[^.!?]{{0,80}})\s*\z"
# No suffix is longer than this, so the pattern need not run over the whole of a long article.
_TAIL_CHARACTERS = 220
# What is left must be at least this long, or the text stays as it is.
_MIN_REMAINING_BYTES = 60
_YEAR = r"\b(?:19|20)\d\d\b"
# Some scrapers join paragraphs with nothing between them, which marks all that they collected.
_JOINED_SENTENCES = r"""([\p{Ll}\d)][.!?]["”]?)(“?\p{Lu})"""


def mask_cased_provenance(text: tf.Tensor) -> tf.Tensor:
    """Example: "CEBU - Nasunog noong 2024 ang ... bahay. (Ana Cruz)" becomes "Nasunog noong 2000 ang ... bahay."."""
    text = tf.strings.regex_replace(repair_utf8(text), _JOINED_SENTENCES, r"\1 \2")
    return tf.strings.regex_replace(_trim_edges(tf.strings.strip(text)), _YEAR, "2000")


def _trim_edges(text: tf.Tensor) -> tf.Tensor:
    length = tf.strings.length(text, unit="UTF8_CHAR")
    cut = tf.maximum(length - _TAIL_CHARACTERS, 0)
    body = tf.strings.substr(text, tf.zeros_like(cut), cut, unit="UTF8_CHAR")
    tail = tf.strings.substr(text, cut, length - cut, unit="UTF8_CHAR")
    text = _keep_if_too_short(body + tf.strings.regex_replace(tail, _SUFFIX, r"\1", replace_global=False), text)
    return _keep_if_too_short(tf.strings.regex_replace(text, _PREFIX, "", replace_global=False), text)


def _keep_if_too_short(trimmed: tf.Tensor, original: tf.Tensor) -> tf.Tensor:
    return tf.where(tf.strings.length(trimmed) >= _MIN_REMAINING_BYTES, trimmed, original)
