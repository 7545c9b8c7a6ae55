"""Tells a single claim from an article. Writing style cannot vouch for one sentence."""

import tensorflow as tf

from fnf_tf.tokenization.normalizer import IDEOGRAPHIC_SCRIPTS, UNSPACED_ALPHABETS

MAX_CLAIM_WORDS = 35
# A longer text with no sentence boundary is an article without punctuation, such as a transcript.
MAX_SENTENCE_WORDS = 60

_MAX_CHARACTERS = 2000
# In a script without spaces, a run of a typical word's length counts as a word.
_UNSPACED_WORD = rf"[{IDEOGRAPHIC_SCRIPTS}]{{1,2}}|[{UNSPACED_ALPHABETS}]{{1,5}}"
# A full stop after up to three letters is more often an abbreviation, as in "Sen. Cruz".
_SENTENCE_BOUNDARY = r"""(?s).*(?:(?:[\pL\pM\d]{4}|["')])\.["')]*\s|[!?]["')]*\s|[。।۔؟።]).*\pL.*"""


def is_single_claim(text: tf.Tensor) -> tf.Tensor:
    """Whether each text has at most `MAX_CLAIM_WORDS` words, or is one sentence of at most `MAX_SENTENCE_WORDS`.

    Args:
        text: Cleaned string tensor of shape `(batch_size,)`.
    """
    prefix = tf.strings.substr(text, 0, _MAX_CHARACTERS, unit="UTF8_CHAR")
    spaced = tf.strings.regex_replace(prefix, _UNSPACED_WORD, r" \0 ")
    # One byte remains of each word that has a letter or a digit.
    word_count = tf.strings.length(tf.strings.regex_replace(spaced, r"[^\pL\pN]*[\pL\pN]\S*[^\pL\pN]*", "w"))
    word_count = tf.where(tf.strings.regex_full_match(prefix, r"[^\pL\pN]*"), 0, word_count)
    has_boundary = tf.strings.regex_full_match(prefix, _SENTENCE_BOUNDARY)
    return word_count <= tf.where(has_boundary, MAX_CLAIM_WORDS, MAX_SENTENCE_WORDS)
