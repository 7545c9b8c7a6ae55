"""The Siamese LSTM's architecture settings. An option with no help text has that of an earlier family."""

from dataclasses import dataclass

from fnf_tf.config.models import ModelConfig
from fnf_tf.config.options import option


@dataclass(frozen=True)
class SiameseConfig(ModelConfig):
    family: str = option("siamese", "", fixed=True)
    embedding_dim: int = option(300, "", least=1, key="width")
    lstm_dim: int = option(512, "", least=1, key="hidden_size")
    classifier_dim: int = option(512, "", least=1, key="head_units")
    dropout: float = option(0.0, "", below=1)
    support_size: int = option(64, "Siamese: training windows per class that an article is compared with.", least=1)
