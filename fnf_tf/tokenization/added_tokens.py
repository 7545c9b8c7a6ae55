"""Tokens that were added to an imported tokenizer, which take precedence over its other rules."""

from collections.abc import Callable

import tensorflow as tf

from fnf_tf.tokenization.lookup import KeyIndex
from fnf_tf.tokenization.normalizer import lower_characters
from fnf_tf.tokenization.vocabulary import Vocabulary

# A noncharacter, which Unicode keeps for internal use.
_SEPARATOR = "\ufdd2"


class AddedTokenSplitter(tf.Module):
    """Finds the `added_tokens` of `vocabulary` in strings, and passes the text between them to `tokenize`."""

    def __init__(self, vocabulary: Vocabulary, tokenize: Callable[[tf.Tensor], tf.RaggedTensor]) -> None:
        super().__init__()
        self._tokenize, self._lower_case = tokenize, vocabulary.lower_case
        tokens = self._fold_case(tf.constant(vocabulary.added_tokens))
        self._find_token = KeyIndex(_hash_strings(tokens).numpy())
        self._ids = tf.constant([vocabulary.ids[token] for token in vocabulary.added_tokens])
        # The first alternative that matches wins.
        by_length = sorted(map(bytes.decode, tokens.numpy()), key=len, reverse=True)
        self._pattern = "|".join("".join(rf"\x{{{ord(character):x}}}" for character in token) for token in by_length)

    def __call__(self, text: tf.Tensor) -> tf.RaggedTensor:
        text = tf.strings.regex_replace(self._fold_case(text), _SEPARATOR, "\ufffd")
        parts = tf.strings.split(
            tf.strings.regex_replace(text, self._pattern, rf"{_SEPARATOR}\0{_SEPARATOR}"), _SEPARATOR
        )
        is_added = tf.ragged.range(parts.row_lengths()).values % 2 == 1
        added_ids = tf.RaggedTensor.from_row_lengths(
            tf.gather(self._ids, self._find_token(_hash_strings(parts.values[is_added]))),
            tf.cast(is_added, tf.int64),
            validate=False,
        )
        ids = tf.concat([added_ids, self._tokenize(tf.where(is_added, "", parts.values))], axis=1)
        return parts.with_values(ids).merge_dims(1, 2)

    def _fold_case(self, text: tf.Tensor) -> tf.Tensor:
        return lower_characters(text) if self._lower_case else text


def _hash_strings(text: tf.Tensor) -> tf.Tensor:
    return tf.strings.to_hash_bucket_fast(text, tf.int64.max)
