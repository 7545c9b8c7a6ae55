"""The architecture settings that several model families share. Each family's own are in its directory."""

from dataclasses import dataclass

from fnf_tf.config.options import Options, option
from fnf_tf.utils.errors import UserError


@dataclass(frozen=True)
class ModelConfig(Options):
    """Base class of a family's architecture settings. Subclasses set the default of `family`."""

    family: str = option("", "The model family; the config sets it.", fixed=True)


@dataclass(frozen=True)
class TransformerConfig(ModelConfig):
    hidden_dim: int = option(192, "Size of the token embeddings and hidden states.", least=1, fixed=True, key="width")
    num_layers: int = option(4, "Transformer blocks or LSTM layers.", least=1, fixed=True, key="layers")
    num_heads: int = option(3, "Attention heads in each block.", least=1, fixed=True, key="heads")
    head_dim: int = option(0, "Size of each attention head; 0 means width / heads.", fixed=True, key="head_size")
    intermediate_dim: int = option(768, "Inner size of a feed-forward layer.", least=1, fixed=True, key="feed_forward")
    max_length: int = option(256, "Positions that a transformer has embeddings for.", least=8, fixed=True)
    exact_gelu: bool = option(False, "Use the exact GELU, not its tanh approximation.", fixed=True)
    norm_epsilon: float = option(1e-5, "LayerNorm's epsilon.", fixed=True)
    dropout: float = option(0.1, "Dropout rate of a transformer or the Siamese LSTM.", below=1)
    token_dropout: float = option(0.0, "Fraction of a transformer's input tokens to zero in training.", below=1)
    init_scale: float = option(0.02, "Scale of a transformer's initial weights, or of an AWD-LSTM's embeddings.")
    mean_pooling: bool = option(False, "Classify a window by the mean of its positions, not by its [CLS] alone.")
    active_heads: int = option(0, "Mask all but this many attention heads in each block; 0 keeps all.")
    frozen_layers: int = option(0, "Bottom blocks that are frozen in int8; see --trained_layers.", fixed=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.head_dim:
            if self.hidden_dim % self.num_heads:
                raise UserError(
                    f"--width={self.hidden_dim} is not divisible by --heads={self.num_heads}. Pass --head_size."
                )
            object.__setattr__(self, "head_dim", self.hidden_dim // self.num_heads)
        if self.active_heads > self.num_heads:
            raise UserError(f"--active_heads={self.active_heads} exceeds the model's {self.num_heads} heads. Lower it.")
