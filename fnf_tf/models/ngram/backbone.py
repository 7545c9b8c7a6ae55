"""TF-IDF features of hashed n-grams."""

from typing import Any, NamedTuple

import keras
import tensorflow as tf

from fnf_tf.models.backbone import Backbone
from fnf_tf.models.ngram.config import NgramConfig
from fnf_tf.tokenization.normalizer import normalize_text

# Hashes stay below this prime, so that no product overflows an int64.
_PRIME = 2**31 - 1
_MULTIPLIER = 1_540_483_477
_PUNCTUATION = r"[\p{P}\p{S}]"
_START, _END = "^", "$"
# "PATAY ang 12, ani Cruz." has the shape "\x01 a 0, a Aa.".
_SHAPES = ((r"\p{Lu}{2,}", "\x01"), (r"\p{Lu}", "A"), (r"[\p{Ll}\p{Lo}\p{M}]+", "a"), (r"\p{N}+", "0"))
_MAX_SHAPE_NGRAM = 6
# There are far fewer shapes than words, so they get this many times fewer buckets.
_SHAPE_BUCKET_RATIO = 8


class SparseFeatures(NamedTuple):
    """Three vectors, with an entry for each distinct feature of each text, in no order."""

    rows: tf.Tensor
    features: tf.Tensor
    values: tf.Tensor


@keras.saving.register_keras_serializable("fnf_tf")
class NgramBackbone(Backbone):
    """Maps a string tensor of shape `(batch_size,)` to a sparse tensor of shape `(batch_size, output_dim)`.

    Args:
        vocabulary_size: Unused, since n-grams are hashed.
        **kwargs: Fields of `NgramConfig`, and the arguments of `keras.Model`.

    Example:
        >>> NgramBackbone(buckets=1024)(tf.constant(["Magandang umaga"]))  # (1, 2048)
    """

    config_class = NgramConfig
    config: NgramConfig
    weight_prefix = ""

    def __init__(self, vocabulary_size: int = 0, **kwargs: Any) -> None:
        super().__init__(vocabulary_size, **{**kwargs, "dtype": "float32"})
        self.supports_jit = False

    def build(self, _: Any) -> None:
        self._shape_buckets = -(-self.config.buckets // _SHAPE_BUCKET_RATIO) if self.config.style_features else 0
        self.output_dim = 2 * self.config.buckets + self._shape_buckets
        self.idf = self.add_weight((self.output_dim,), "ones", trainable=False, name="idf")

    def create_inputs(self) -> keras.KerasTensor:
        return keras.Input((), dtype="string", name="text")

    def call(self, text: tf.Tensor) -> tf.SparseTensor:
        rows, features, values = self.compute_tf_idf(text)
        shape = [tf.size(text, tf.int64), self.output_dim]
        return tf.sparse.reorder(tf.SparseTensor(tf.stack([rows, features], axis=1), values, shape))

    def compute_output_spec(self, text: keras.KerasTensor) -> keras.KerasTensor:
        return keras.KerasTensor((text.shape[0], self.output_dim), sparse=True)

    def compute_tf_idf(self, text: tf.Tensor) -> SparseFeatures:
        rows, features, counts = self.count_ngrams(text)
        values = (1 + tf.math.log(tf.cast(counts, tf.float32))) * tf.gather(self.idf.value, features)
        # Characters, words and shapes each get unit norm, or the many character n-grams would outweigh the rest.
        groups = 3 * rows + features // self.config.buckets
        norms = tf.sqrt(tf.math.unsorted_segment_sum(values**2, groups, 3 * tf.size(text)))
        return SparseFeatures(rows, features, tf.math.divide_no_nan(values, tf.gather(norms, groups)))

    def count_ngrams(self, text: tf.Tensor) -> SparseFeatures:
        config, buckets, text = self.config, self.config.buckets, normalize_text(text)
        text = _START + text + _END if config.style_features else text
        characters = tf.strings.unicode_decode(text, "UTF-8")
        words = tf.strings.split(tf.strings.regex_replace(text, _PUNCTUATION, r" \0 "))
        words = words.with_flat_values(tf.strings.to_hash_bucket_fast(words.flat_values, _PRIME))
        keys = [
            *self._hash_ngrams(characters, 2, config.max_char_ngram, 0, buckets),
            *self._hash_ngrams(words, 1, config.max_word_ngram, buckets, buckets),
        ]
        if config.style_features:
            for pattern, shape in _SHAPES:
                text = tf.strings.regex_replace(text, pattern, shape)
            shapes = tf.strings.unicode_decode(text, "UTF-8")
            keys += self._hash_ngrams(shapes, 2, _MAX_SHAPE_NGRAM, 2 * buckets, self._shape_buckets)
        distinct, _, counts = tf.unique_with_counts(tf.concat(keys, 0))
        return SparseFeatures(distinct // self.output_dim, distinct % self.output_dim, counts)

    def _hash_ngrams(
        self, symbols: tf.RaggedTensor, min_length: int, max_length: int, offset: int, buckets: int
    ) -> list[tf.Tensor]:
        """Computes a rolling hash over all the texts at once. A key holds the text's index and the feature's."""
        values, rows = tf.cast(symbols.flat_values, tf.int64), symbols.value_rowids()
        hashes, keys = tf.ones_like(values), []
        for length in range(1, max_length + 1):
            last_values, last_rows = values[length - 1 :], rows[length - 1 :]
            ngram_count = tf.size(last_values)
            hashes = (hashes[:ngram_count] + last_values) * _MULTIPLIER % _PRIME
            if length >= min_length:
                features = last_rows * self.output_dim + offset + hashes % buckets
                keys.append(tf.boolean_mask(features, rows[:ngram_count] == last_rows))
        return keys
