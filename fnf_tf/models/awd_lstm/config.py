"""The AWD-LSTM's architecture settings. An option with no help text has that of an earlier family."""

from dataclasses import dataclass

from fnf_tf.config.models import ModelConfig
from fnf_tf.config.options import option


@dataclass(frozen=True)
class AwdLstmConfig(ModelConfig):
    family: str = option("awd_lstm", "", fixed=True)
    hidden_dim: int = option(400, "", least=1, fixed=True, key="width")
    num_layers: int = option(3, "", least=1, fixed=True, key="layers")
    lstm_dim: int = option(1150, "Units in an LSTM layer.", least=1, fixed=True, key="hidden_size")
    classifier_dim: int = option(50, "Hidden units of the AWD-LSTM's or Siamese classifier.", least=1, key="head_units")
    init_scale: float = option(0.1, "")
    embedding_dropout: float = option(0.1, "AWD-LSTM: fraction of the embedding's rows to drop.", below=1)
    input_dropout: float = option(0.3, "AWD-LSTM: dropout on the embedded tokens.", below=1)
    layer_dropout: float = option(0.3, "AWD-LSTM: dropout between layers.", below=1)
    output_dropout: float = option(0.4, "AWD-LSTM: dropout on the last layer's output.", below=1)
    weight_dropout: float = option(0.5, "AWD-LSTM: DropConnect on the recurrent weights.", below=1)
    dropout_scale: float = option(1.0, "AWD-LSTM: multiplies all five dropout rates.", most=1)
    activation_penalty: float = option(2.0, "AWD-LSTM: weight of activation regularisation (AR).")
    temporal_penalty: float = option(1.0, "AWD-LSTM: weight of temporal activation regularisation (TAR).")
