"""BERT's backbone."""

import keras

from fnf_tf.layers.building import build_layer
from fnf_tf.layers.frozen import QuantizedEmbedding
from fnf_tf.models.bert.config import BertConfig
from fnf_tf.models.transformer_backbone import TransformerBackbone
from fnf_tf.tokenization.vocabulary import CLS, SEP


@keras.saving.register_keras_serializable("fnf_tf")
class BertBackbone(TransformerBackbone):
    """A bidirectional, post-norm transformer with segment embeddings.

    Args:
        vocabulary_size: The number of tokens.
        **kwargs: Fields of `BertConfig`, and the arguments of `keras.Model`.

    Example:
        >>> BertBackbone(8192, hidden_dim=128, num_layers=2, num_heads=2)(np.ones((2, 16), "int32"))  # (2, 16, 128)
    """

    config_class = BertConfig
    config: BertConfig
    initializer_class = keras.initializers.TruncatedNormal
    start_token, end_token = CLS, SEP
    is_causal = False

    @property
    def embedding_dim(self) -> int:
        return self.config.embedding_dim or self.config.hidden_dim

    def create_token_embedding(self) -> keras.Layer:
        if not self.config.quantized_embeddings:
            return super().create_token_embedding()
        sizes = (self.vocabulary_size, self.embedding_dim)
        return build_layer(QuantizedEmbedding(*sizes, name="tokens", dtype=self.dtype_policy))

    def get_frozen_layers(self) -> list[keras.Layer]:
        return super().get_frozen_layers() or [self.token_embedding] * self.config.quantized_embeddings
