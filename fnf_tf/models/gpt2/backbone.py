"""GPT-2's backbone."""

import keras

from fnf_tf.models.gpt2.config import Gpt2Config
from fnf_tf.models.transformer_backbone import TransformerBackbone
from fnf_tf.tokenization.vocabulary import CLS


@keras.saving.register_keras_serializable("fnf_tf")
class Gpt2Backbone(TransformerBackbone):
    """A causal, pre-norm transformer. [CLS] follows the text, at the one position that attends to all of it.

    Args:
        vocabulary_size: The number of tokens.
        **kwargs: Fields of `Gpt2Config`, and the arguments of `keras.Model`.

    Example:
        >>> Gpt2Backbone(8192, hidden_dim=128, num_layers=4, num_heads=4)(np.ones((2, 16), "int32"))  # (2, 16, 128)
    """

    config_class = Gpt2Config
    initializer_class = keras.initializers.RandomNormal
    end_token = CLS
