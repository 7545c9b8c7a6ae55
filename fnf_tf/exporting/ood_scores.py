"""Two out-of-distribution scores. Each is near 0, or below, for text that is unlike the training data."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from fnf_tf.data.pipelines.batches import Features
from fnf_tf.models.multitask_model import LanguageModel
from fnf_tf.tokenization.vocabulary import MASK, Vocabulary

# Enough of a text to identify its language.
_PREFIX_CHARACTERS = 4000
# The language-model head costs as much as all the layers under it, so it runs on this many words of an article.
_MAX_TARGET_WORDS = 48
# BERT can predict only what is masked, and needs the rest as context.
_MASK_INTERVAL = 3
# If a smaller fraction of the tokens start a word, the script has no spaces, and every token counts as a word.
_MIN_WORD_START_FRACTION = 0.2


def split_prefix_words(text: tf.Tensor) -> tf.RaggedTensor:
    """Returns the first words of each cleaned text, in lower case."""
    prefix = tf.strings.substr(text, 0, _PREFIX_CHARACTERS, unit="UTF8_CHAR")
    return tf.strings.split(tf.strings.lower(prefix, encoding="utf-8"))


def compute_common_fraction(text: tf.Tensor, common_words: Sequence[str]) -> tf.Tensor:
    """Returns the fraction of each text's words that are `common_words`.

    This detects another language, even one that the training articles quote and so the language model knows.
    """
    words = split_prefix_words(text)
    is_common = tf.reduce_any(words.flat_values[:, None] == tf.constant(common_words, tf.string), axis=1)
    return tf.math.unsorted_segment_mean(tf.cast(is_common, tf.float32), words.value_rowids(), tf.size(text))


class Targets(NamedTuple):
    """Tensors of shape `(batch_size, max_targets)`: the positions of the words to predict, and which are in use."""

    positions: tf.Tensor
    is_used: tf.Tensor


class ContextGain:
    """How much better the language model predicts words than their frequencies do, in nats per word.

    Its plain loss would flag every article with rare names. This flags shuffled words and gibberish.

    Args:
        model: The language model.
        vocabulary: Its vocabulary.
        token_counts: Each token's count in the training text.
    """

    def __init__(self, model: LanguageModel, vocabulary: Vocabulary, token_counts: np.ndarray) -> None:
        self._model, self._vocabulary, self._is_causal = model, vocabulary, model.backbone.is_causal
        self._unigram_losses = np.log((token_counts + 1).sum() / (token_counts + 1)).astype(np.float32)
        # The rest of a word is easy to predict, wherever the word is.
        starts_word = vocabulary.starts_word
        self._is_target = starts_word | (
            token_counts[starts_word].sum() < _MIN_WORD_START_FRACTION * token_counts.sum()
        )
        special_ids = [token_id for token_id in model.backbone.create_frame(vocabulary) if token_id is not None]
        self._is_target[special_ids] = False

    def select_targets(self, features: Features) -> Targets:
        """Takes rows of one window each."""
        length = tf.shape(features["input_ids"])[1]
        is_target = tf.gather(self._is_target, features["input_ids"]) & (features["input_mask"] > 0)
        is_target &= tf.range(length) > 0
        if not self._is_causal:
            is_target &= tf.cumsum(tf.cast(is_target, tf.int32), axis=1) % _MASK_INTERVAL == 0
        # Ties go to the lower index, so these are the first targets.
        is_used, positions = tf.math.top_k(tf.cast(is_target, tf.int32), tf.minimum(_MAX_TARGET_WORDS, length))
        return Targets(positions, is_used > 0)

    def get_output_positions(self, targets: Targets) -> list[tf.Tensor]:
        """Returns the positions that `compute_gain` reads in `hidden`. BERT needs a pass of its own."""
        return [tf.maximum(targets.positions - 1, 0)] if self._is_causal else []

    def compute_gain(self, features: Features, hidden: tf.Tensor, targets: Targets) -> tf.Tensor:
        """Returns a tensor of shape `(batch_size,)`."""
        input_ids, rows = features["input_ids"], tf.where(targets.is_used)[:, 0]
        indexes = tf.stack([rows, tf.cast(tf.boolean_mask(*targets), tf.int64)], axis=1)
        target_ids = tf.gather_nd(input_ids, indexes)
        if self._is_causal:
            indexes -= [0, 1]
        else:
            mask_ids = tf.fill(tf.shape(rows), self._vocabulary.get_special_id(MASK))
            masked = {**features, "input_ids": tf.tensor_scatter_nd_update(input_ids, indexes, mask_ids)}
            hidden = self._model.encode(masked, output_positions=[targets.positions]).hidden
        logits = self._model.predict_tokens(tf.gather_nd(hidden, indexes))
        # This is twice as fast as the op for cross-entropy, which also computes a gradient.
        log_probabilities = tf.gather(tf.nn.log_softmax(logits), target_ids, batch_dims=1)
        gains = tf.gather(self._unigram_losses, target_ids) + log_probabilities
        return tf.math.unsorted_segment_mean(gains, rows, tf.shape(input_ids)[0])
