"""Pretraining: next tokens for GPT-2 and the AWD-LSTM, masked tokens and next sentences for BERT."""

from typing import Any

import keras
import numpy as np
import tensorflow as tf

from fnf_tf.config.training import PretrainTrainingConfig
from fnf_tf.data.corpus.google_records import GoogleRecords
from fnf_tf.data.pipelines.batches import Batches, Features
from fnf_tf.data.pipelines.sentence_pairs import create_pair_batches
from fnf_tf.data.pipelines.token_stream import create_stream_batches
from fnf_tf.data.pipelines.tokens import Tokenized
from fnf_tf.layers.dropout import DropoutRng
from fnf_tf.models.losses import WeightedSums, compute_lm_losses, compute_weighted_sum, sum_cross_entropy
from fnf_tf.models.multitask_model import LanguageModel
from fnf_tf.tokenization.vocabulary import SEP, Vocabulary
from fnf_tf.training.tasks.base import Task

# Evaluation carries no state between rows, so an LSTM gets rows this many times as long.
_EVALUATION_LENGTH_FACTOR = 4


def initialize_unigram_bias(model: LanguageModel, token_ids: np.ndarray) -> None:
    """Left to learn the frequencies with its layers, a small BERT makes all its hidden states alike, and stalls."""
    if hasattr(model, "lm_bias") and not model.lm_bias.numpy().any():
        counts = np.bincount(token_ids, minlength=model.backbone.vocabulary_size) + 1
        model.lm_bias.assign(np.log(counts / counts.mean()))


class PretrainingTask[Data](Task[Data]):
    def initialize_weights(self, train: Data) -> None:
        if self.training_config.unigram_bias and isinstance(train, Tokenized):
            initialize_unigram_bias(self.model, train.ids)


class NextTokenTask(PretrainingTask[Tokenized]):
    """Predicts each next token of the concatenated documents."""

    def create_batches(self, data: Tokenized, training: bool) -> Batches:
        size, length = self.training_config.batch_size, self.training_config.sequence_length
        return create_stream_batches(data, self.vocabulary.get_special_id(SEP), size, length, training=training)

    def compute_losses(self, batch: Features, rng: DropoutRng) -> WeightedSums:
        return compute_lm_losses(self.model, self.model.encode(batch, rng), batch)


class StatefulNextTokenTask(NextTokenTask):
    """Truncated backpropagation through time: each row starts from the state that it ended the last step with."""

    def __init__(self, model: Any, vocabulary: Vocabulary, training_config: PretrainTrainingConfig) -> None:
        super().__init__(model, vocabulary, training_config)
        shape = (training_config.batch_size, model.backbone.state_size)
        self._carried_state = keras.Variable("zeros", shape, "float32", trainable=False, name="carried_state")
        self.state = [self._carried_state]

    def create_batches(self, data: Tokenized, training: bool) -> Batches:
        size, length = self.training_config.batch_size, self.training_config.sequence_length
        if not training:
            size, length = max(1, size // _EVALUATION_LENGTH_FACTOR), length * _EVALUATION_LENGTH_FACTOR
        separator = self.vocabulary.get_special_id(SEP)
        return create_stream_batches(data, separator, size, length, training=training, contiguous=training)

    def compute_losses(self, batch: Features, rng: DropoutRng) -> WeightedSums:
        if not rng.training:
            return super().compute_losses(batch, rng)
        # All zero for a padding row, whose index is past the batch's end.
        row_selector = tf.one_hot(batch["row_indexes"], self.training_config.batch_size)
        state = tf.matmul(row_selector, self._carried_state.value) * batch["continues"][:, None]
        encoding = self.model.encode({**batch, "state": state}, rng)
        rng.updates[self._carried_state.path] = tf.matmul(row_selector, encoding.state, transpose_a=True)
        return compute_lm_losses(self.model, encoding, batch)


class SentencePairTask(PretrainingTask[Tokenized | GoogleRecords]):
    """BERT's two objectives: masked tokens, and whether the second segment follows the first."""

    training_config: PretrainTrainingConfig

    def create_batches(self, data: Tokenized | GoogleRecords, training: bool) -> Batches:
        if isinstance(data, GoogleRecords):
            return data.create_batches(self.training_config.batch_size, training)
        return create_pair_batches(data, self.vocabulary, self.training_config)

    def compute_losses(self, batch: Features, rng: DropoutRng) -> WeightedSums:
        masked_positions = batch["masked_lm_positions"]
        encoding = self.model.encode(batch, rng, [tf.zeros_like(masked_positions[:, :1]), masked_positions])
        logits = self.model.predict_next_sentence(encoding.hidden)
        labels, weights = batch["next_sentence_labels"], batch["next_sentence_weights"]
        sums = compute_lm_losses(self.model, encoding, batch)
        sums["next_sentence_loss"] = sum_cross_entropy(logits, labels, weights)
        if not rng.training:
            sums["next_sentence_accuracy"] = compute_weighted_sum(tf.argmax(logits, 1, tf.int32) == labels, weights)
        return sums
