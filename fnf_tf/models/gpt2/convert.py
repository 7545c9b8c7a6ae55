"""Converts a Hugging Face GPT-2."""

from typing import Any

from fnf_tf.models.gpt2.config import Gpt2Config
from fnf_tf.models.huggingface.settings import is_exact_gelu
from fnf_tf.models.huggingface.tensors import CheckpointTensors
from fnf_tf.models.storage import StoredModel
from fnf_tf.tokenization.vocabulary import Vocabulary

# A block's layers, with their names in transformers.
DENSE_LAYERS = {
    "query_key_value": "attn.c_attn",
    "attention_output": "attn.c_proj",
    "expand": "mlp.c_fc",
    "contract": "mlp.c_proj",
}
NORM_LAYERS = {"attention_norm": "ln_1", "feed_forward_norm": "ln_2"}


class Gpt2Converter:
    """Checks a checkpoint's config when it is created, which is before the weights are downloaded.

    Args:
        source: The checkpoint's name in messages.
        settings: Its parsed config.json.
    """

    is_causal = True

    def __init__(self, source: str, settings: dict[str, Any]) -> None:
        self._config = Gpt2Config(
            hidden_dim=settings["n_embd"],
            num_layers=settings["n_layer"],
            num_heads=settings["n_head"],
            intermediate_dim=settings.get("n_inner") or 4 * settings["n_embd"],
            max_length=settings["n_positions"],
            exact_gelu=is_exact_gelu(source, settings.get("activation_function", "gelu_new")),
            norm_epsilon=settings.get("layer_norm_epsilon", 1e-5),
        )

    def convert(self, tensors: CheckpointTensors, vocabulary: Vocabulary) -> StoredModel:
        embeddings = tensors.pop_tensor("wte.weight", "lm_head.weight")
        weights = {
            "backbone/tokens/embeddings": tensors.select_token_rows(embeddings, len(vocabulary)),
            "backbone/positions/embeddings": tensors.pop_tensor("wpe.weight"),
            **tensors.pop_layer_norm("backbone/norm", "ln_f"),
        }
        for index in range(self._config.num_layers):
            for target, source in DENSE_LAYERS.items():
                weights |= tensors.pop_dense(f"backbone/block_{index}/{target}", f"h.{index}.{source}", transpose=False)
            for target, source in NORM_LAYERS.items():
                weights |= tensors.pop_layer_norm(f"backbone/block_{index}/{target}", f"h.{index}.{source}")
        return StoredModel(self._config, vocabulary, weights)
