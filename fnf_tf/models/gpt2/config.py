"""GPT-2's architecture settings."""

from dataclasses import dataclass

from fnf_tf.config.models import TransformerConfig
from fnf_tf.config.options import option


@dataclass(frozen=True)
class Gpt2Config(TransformerConfig):
    family: str = option("gpt2", "The model family; the config sets it.", fixed=True)
