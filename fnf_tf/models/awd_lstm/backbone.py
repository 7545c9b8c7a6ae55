"""The AWD-LSTM of Merity et al."""

from collections.abc import Mapping
from typing import Any

import keras
import tensorflow as tf
from keras import ops

from fnf_tf.layers.building import build_layer
from fnf_tf.layers.dropout import INFERENCE, DropoutRng
from fnf_tf.layers.lstm import Lstm
from fnf_tf.models.awd_lstm.config import AwdLstmConfig
from fnf_tf.models.backbone import Encoding, TokenBackbone


@keras.saving.register_keras_serializable("fnf_tf")
class AwdLstmBackbone(TokenBackbone):
    """Stacked LSTMs with five kinds of dropout. It also takes an initial `state` of shape `(batch_size, state_size)`.

    Args:
        vocabulary_size: The number of tokens.
        **kwargs: Fields of `AwdLstmConfig`, and the arguments of `keras.Model`.

    Example:
        >>> AwdLstmBackbone(8192, hidden_dim=96, lstm_dim=128)(np.ones((2, 16), "int32"))  # (2, 16, 96)
    """

    config_class = AwdLstmConfig
    config: AwdLstmConfig

    def build(self, _: Any) -> None:
        config, dtype = self.config, self.dtype_policy
        initializer = keras.initializers.RandomUniform(-config.init_scale, config.init_scale)
        self.token_embedding = build_layer(
            keras.layers.Embedding(self.vocabulary_size, config.hidden_dim, initializer, name="tokens", dtype=dtype)
        )
        # The last layer is as wide as the embeddings, which are tied to the output.
        dims = [config.hidden_dim, *[config.lstm_dim] * (config.num_layers - 1), config.hidden_dim]
        rate = config.weight_dropout * config.dropout_scale
        self.lstms = [
            build_layer(Lstm(dims[index + 1], rate, name=f"lstm_{index}", dtype=dtype), dims[index])
            for index in range(config.num_layers)
        ]
        self.output_dim, self.state_size = config.hidden_dim, 2 * sum(dims[1:])

    def get_layer_groups(self) -> list[list[keras.Layer]]:
        return [[self.token_embedding], *([lstm] for lstm in self.lstms)]

    def encode(
        self,
        features: Mapping[str, tf.Tensor],
        rng: DropoutRng = INFERENCE,
        output_positions: tf.Tensor | None = None,
    ) -> Encoding:
        config, input_ids = self.config, features["input_ids"]

        def apply_locked_dropout(values: tf.Tensor, rate: float) -> tf.Tensor:
            return rng.dropout(values, rate * config.dropout_scale, row_shape=(1, values.shape[-1]))

        hidden = self.token_embedding(input_ids)
        if rng.training:
            ones = ops.ones((self.vocabulary_size, 1), hidden.dtype)
            hidden *= tf.gather(rng.drop_weights(ones, config.embedding_dropout * config.dropout_scale), input_ids)
        states = [None] * config.num_layers
        if "state" in features:
            states = tf.split(features["state"], [2 * lstm.units for lstm in self.lstms], axis=1)
        for index, lstm in enumerate(self.lstms):
            hidden = apply_locked_dropout(hidden, config.layer_dropout if index else config.input_dropout)
            hidden, states[index] = lstm(hidden, features["input_mask"], states[index], rng=rng)
        dropped = apply_locked_dropout(hidden, config.output_dropout)
        activation_loss = self._compute_activation_loss(hidden, dropped) if rng.training else None
        return Encoding(dropped, activation_loss, ops.cast(ops.concatenate(states, axis=1), "float32"))

    def _compute_activation_loss(self, hidden: tf.Tensor, dropped: tf.Tensor) -> tf.Tensor:
        """AR keeps the activations small, and TAR keeps them smooth over time."""
        ar = ops.mean(ops.square(ops.cast(dropped, "float32")), axis=2)
        tar = ops.mean(ops.square(ops.cast(hidden[:, 1:] - hidden[:, :-1], "float32")), axis=2)
        return self.config.activation_penalty * ar + self.config.temporal_penalty * ops.pad(tar, ((0, 0), (0, 1)))
