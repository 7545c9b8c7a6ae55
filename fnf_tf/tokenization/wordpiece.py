"""WordPiece, with this project's normalization or with BERT's."""

import tensorflow as tf
import tensorflow_text as tf_text

from fnf_tf.tokenization.normalizer import lower_characters, normalize_text
from fnf_tf.tokenization.vocabulary import CONTINUATION, UNK, Vocabulary

# Thai and Burmese put no spaces between words, so a word can be as long as a document.
MAX_WORD_BYTES = 2**30
_BERT_MAX_WORD_LENGTH = 100
_BERT_REMOVES = r"[\p{Cf}\p{Co}\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\x{fffd}]"
_BERT_PUNCTUATION = r"\p{P}!-/:-@\[-`{-~"
_BERT_IDEOGRAPHS = r"\x{3400}-\x{4dbf}\x{4e00}-\x{9fff}\x{f900}-\x{faff}\x{20000}-\x{2fa1f}"


class WordPiece(tf.Module):
    """Maps a string tensor of shape `(batch_size,)` to ragged int32 ids, by a vocabulary of kind `wordpiece`."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        super().__init__()
        self._wordpiece = _create_wordpiece(vocabulary)
        self._outside_alphabet = create_unseen_character_pattern(vocabulary)

    def __call__(self, text: tf.Tensor) -> tf.RaggedTensor:
        # On its own, an unseen character costs one [UNK] and not its whole word.
        return self._wordpiece.tokenize(tf.strings.regex_replace(normalize_text(text), self._outside_alphabet, r" \0 "))


class BertWordPiece(tf.Module):
    """Maps a string tensor of shape `(batch_size,)` to ragged int32 ids, by a vocabulary of kind `bert`."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        super().__init__()
        self._lower_case, self._strip_accents = vocabulary.lower_case, vocabulary.strip_accents
        self._wordpiece = _create_wordpiece(vocabulary, no_pretokenization=True)
        self._isolated = f"[{_BERT_PUNCTUATION}{_BERT_IDEOGRAPHS if vocabulary.split_ideographs else ''}]"

    def __call__(self, text: tf.Tensor) -> tf.RaggedTensor:
        text = tf.strings.regex_replace(text, _BERT_REMOVES, "")
        if self._strip_accents:
            text = tf.strings.regex_replace(tf_text.normalize_utf8(text, "NFD"), r"\p{Mn}", "")
        if self._lower_case:
            text = lower_characters(text)
        text = tf.strings.regex_replace(tf.strings.regex_replace(text, r"[^\P{Z} ]", " "), self._isolated, r" \0 ")
        words = tf.strings.split(text)
        # BERT does not tokenize a longer word. No vocabulary has NUL, so that becomes [UNK].
        is_too_long = tf.strings.length(words.values, unit="UTF8_CHAR") > _BERT_MAX_WORD_LENGTH
        return words.with_values(self._wordpiece.tokenize(tf.where(is_too_long, "\0", words.values))).merge_dims(1, 2)


def create_unseen_character_pattern(vocabulary: Vocabulary) -> str:
    alphabet = "".join(rf"\x{{{ord(token):x}}}" for token in vocabulary.tokens if len(token) == 1)
    return f"[^ {alphabet}]"


def _create_wordpiece(vocabulary: Vocabulary, no_pretokenization: bool = False) -> tf_text.FastWordpieceTokenizer:
    return tf_text.FastWordpieceTokenizer(
        list(vocabulary.tokens),
        suffix_indicator=CONTINUATION,
        max_bytes_per_word=MAX_WORD_BYTES,
        token_out_type=tf.int32,
        unknown_token=vocabulary.tokens[vocabulary.get_special_id(UNK)],
        no_pretokenization=no_pretokenization,
    )
