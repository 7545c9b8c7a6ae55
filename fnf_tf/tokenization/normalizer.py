"""Maps the ways of typing one text to a single form, with ops that TensorFlow Serving has.

Every function takes and returns a string tensor of shape `(batch_size,)`, unless it says otherwise.
"""

import tensorflow as tf
import tensorflow_text as tf_text

# Scripts that put no spaces between words, as the inside of an RE2 character class.
IDEOGRAPHIC_SCRIPTS = r"\p{Han}\p{Hiragana}\p{Katakana}"
UNSPACED_ALPHABETS = r"\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
# Unicode's White_Space property, in the same form.
WHITESPACE = r"\p{Z}\t-\r\x85"
SENTENCE_END = r"""[.!?…。！？।۔؟።]["'”’)]*"""

# Soft hyphens, zero-width and direction marks, variation selectors, U+FFFD, and control codes that are not spaces.
_INVISIBLE = r"\p{Cf}\x00-\x08\x0e-\x1f\x7f-\x84\x86-\x9f\x{34f}\x{fe00}-\x{fe0f}\x{fffd}"
# Each rule is a pattern and its replacement. These come before NFKC, which would turn an acute accent into a space and
# a combining mark.
CHARACTER_RULES = (
    (f"[{_INVISIBLE}]+", ""),
    (r"[‘’‚‛‹›′‵´`ʼʻʹ＇]", "'"),
    (r"[“”„‟«»″‶＂]|''", '"'),
)
SEPARATOR_RULES = (
    # One dash replaces a run, since people type a long dash as two hyphens.
    (r"[\p{Pd}−]{2,}|[^\P{Pd}-]|−", "-"),
    (r"[\p{Z}\s\x0b\x85]{2,}|[^\P{Z} ]|[\t-\r\x85]", " "),
)
# Letters that a round trip through upper case changes: "ß" becomes "SS", and Turkish has two letters i.
CASE_RULES = (("ß", "ss"), ("ς", "σ"), (r"ı|i\x{307}", "i"))
_ZERO_WIDTH_SPACE = r"[\x{200b}\x{2060}\x{feff}]"
_ZERO_WIDTH_SEPARATOR = f"([^{IDEOGRAPHIC_SCRIPTS}{UNSPACED_ALPHABETS}]){_ZERO_WIDTH_SPACE}+"
# A text with more bytes than this for each visible space does not separate its words with visible spaces.
_MAX_BYTES_PER_SPACE = 60


def repair_utf8(text: tf.Tensor) -> tf.Tensor:
    """Replaces invalid bytes with U+FFFD: a server's clients can send anything, and one error fails a whole batch."""
    return tf.strings.unicode_transcode(text, "UTF-8", "UTF-8", errors="replace")


def count_visible_characters(text: tf.Tensor) -> tf.Tensor:
    """Returns the int32 number of characters in valid UTF-8 `text`, without spaces and invisible characters."""
    visible = tf.strings.regex_replace(text, rf"[{_INVISIBLE}\p{{Z}}\p{{Cc}}]+", "")
    return tf.strings.length(visible, unit="UTF8_CHAR")


def normalize_text(text: tf.Tensor) -> tf.Tensor:
    """Maps valid UTF-8 to NFKC with plain quotes, hyphens and single spaces. Case and accents are kept."""
    return normalize_separators(normalize_characters(text))


def normalize_characters(text: tf.Tensor) -> tf.Tensor:
    """Maps valid UTF-8 to NFKC with plain quotes and no invisible characters. Line breaks and dashes are kept."""
    return tf_text.normalize_utf8(_apply_rules(text, CHARACTER_RULES), "NFKC")


def normalize_separators(text: tf.Tensor) -> tf.Tensor:
    """Replaces each run of dashes with a hyphen, and each run of whitespace with a space."""
    return tf.strings.strip(_apply_rules(text, SEPARATOR_RULES))


def restore_spaces(text: tf.Tensor) -> tf.Tensor:
    """Makes zero-width spaces visible in a text whose words they separate. In any other text they are padding."""
    # Few texts have any, and a match is far cheaper than the replacements.
    candidates = tf.where(tf.strings.regex_full_match(text, f"(?s).*{_ZERO_WIDTH_SPACE}.*"), text, "")
    length = tf.strings.length(candidates)
    space_bytes = length - tf.strings.length(tf.strings.regex_replace(candidates, r"\p{Zs}+", ""))
    restored = tf.strings.regex_replace(candidates, _ZERO_WIDTH_SEPARATOR, r"\1 ")
    return tf.where(space_bytes * _MAX_BYTES_PER_SPACE < length, restored, text)


def fold_case(text: tf.Tensor) -> tf.Tensor:
    """Maps NFKC text to lower case, so that its upper-case, lower-case and title-case forms are equal."""
    return _apply_rules(tf.strings.lower(text, encoding="utf-8"), CASE_RULES)


def lower_characters(text: tf.Tensor) -> tf.Tensor:
    """Lower-cases each character on its own, as Hugging Face does: a final capital sigma gets no special form."""
    # The op stops reading at NUL, so a noncharacter stands in for it.
    text = tf.strings.lower(_apply_rules(text, (("Σ", "σ"), (r"\x00", "\ufdd1"))), encoding="utf-8")
    return tf.strings.regex_replace(text, "\ufdd1", "\0")


def _apply_rules(text: tf.Tensor, rules: tuple[tuple[str, str], ...]) -> tf.Tensor:
    for pattern, replacement in rules:
        text = tf.strings.regex_replace(text, pattern, replacement)
    return text
