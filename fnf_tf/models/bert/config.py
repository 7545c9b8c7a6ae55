"""BERT's architecture settings."""

from dataclasses import dataclass

from fnf_tf.config.models import TransformerConfig
from fnf_tf.config.options import option


@dataclass(frozen=True)
class BertConfig(TransformerConfig):
    family: str = option("bert", "The model family; the config sets it.", fixed=True)
    embedding_dim: int = option(0, "BERT: size of the embeddings, if they are projected to --width.", fixed=True)
    use_pooler: bool = option(True, "BERT: put the pooler under the class head. Without it, the head is linear.")
    quantized_embeddings: bool = option(False, "BERT: the token table is frozen in int8; see --compact.", fixed=True)
    lm_vocabulary_size: int = option(0, "BERT: the LM head predicts the first N tokens; see --compact.", fixed=True)
