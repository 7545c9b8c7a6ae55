"""The encoder that both twins of the Siamese network share."""

from collections.abc import Mapping
from typing import Any

import keras
import tensorflow as tf

from fnf_tf.layers.building import build_layer
from fnf_tf.layers.dropout import INFERENCE, DropoutRng
from fnf_tf.layers.lstm import Lstm
from fnf_tf.models.backbone import Encoding, TokenBackbone
from fnf_tf.models.siamese.config import SiameseConfig


@keras.saving.register_keras_serializable("fnf_tf")
class SiameseBackbone(TokenBackbone):
    """An embedding and one LSTM.

    Args:
        vocabulary_size: The number of tokens.
        **kwargs: Fields of `SiameseConfig`, and the arguments of `keras.Model`.

    Example:
        >>> SiameseBackbone(8192, embedding_dim=64, lstm_dim=96)(np.ones((2, 16), "int32"))  # (2, 16, 96)
    """

    config_class = SiameseConfig
    config: SiameseConfig

    def build(self, _: Any) -> None:
        config, dtype, initializer = self.config, self.dtype_policy, keras.initializers.RandomNormal(stddev=0.3)
        self.token_embedding = build_layer(
            keras.layers.Embedding(self.vocabulary_size, config.embedding_dim, initializer, name="tokens", dtype=dtype)
        )
        # Only the last state is read, and with the usual initialisation it would depend on the last few tokens alone.
        self.lstm = build_layer(
            Lstm(config.lstm_dim, max_timescale=100, name="lstm", dtype=dtype), config.embedding_dim
        )
        self.output_dim = config.lstm_dim

    def encode(
        self,
        features: Mapping[str, tf.Tensor],
        rng: DropoutRng = INFERENCE,
        output_positions: tf.Tensor | None = None,
    ) -> Encoding:
        embedded = rng.dropout(self.token_embedding(features["input_ids"]), self.config.dropout)
        return Encoding(self.lstm(embedded, features["input_mask"])[0])
