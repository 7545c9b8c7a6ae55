"""Converts a Hugging Face BERT, RoBERTa, XLM-R, DistilBERT or ELECTRA."""

from typing import Any

import numpy as np

from fnf_tf.models.bert.config import BertConfig
from fnf_tf.models.huggingface.encoder_layouts import LAYOUTS
from fnf_tf.models.huggingface.settings import is_exact_gelu
from fnf_tf.models.huggingface.tensors import CheckpointTensors
from fnf_tf.models.storage import StoredModel
from fnf_tf.models.weights import Weights
from fnf_tf.tokenization.vocabulary import Vocabulary

_SEGMENT_COUNT = 2


class BertConverter:
    """Checks a checkpoint's config when it is created, which is before the weights are downloaded.

    Args:
        source: The checkpoint's name in messages.
        settings: Its parsed config.json.
    """

    is_causal = False

    def __init__(self, source: str, settings: dict[str, Any]) -> None:
        self._layout = layout = LAYOUTS[settings["model_type"]]
        settings = settings | {name: settings[key] for key, name in layout.renamed_settings.items() if key in settings}
        self._first_position = settings.get("pad_token_id", 1) + 1 if layout.offsets_positions else 0
        self._has_segments = settings["model_type"] != "distilbert" and settings.get("type_vocab_size") != 0
        hidden_dim = settings["hidden_size"]
        embedding_dim = settings.get("embedding_size", 128) if settings["model_type"] == "electra" else hidden_dim
        self._config = BertConfig(
            hidden_dim=hidden_dim,
            embedding_dim=0 if embedding_dim == hidden_dim else embedding_dim,
            num_layers=settings["num_hidden_layers"],
            num_heads=settings["num_attention_heads"],
            intermediate_dim=settings["intermediate_size"],
            max_length=settings["max_position_embeddings"] - self._first_position,
            exact_gelu=is_exact_gelu(source, settings.get("hidden_act", "gelu")),
            norm_epsilon=settings.get("layer_norm_eps", 1e-12),
        )

    def convert(self, tensors: CheckpointTensors, vocabulary: Vocabulary) -> StoredModel:
        layout, weights = self._layout, self._convert_embeddings(tensors, len(vocabulary))
        for index in range(self._config.num_layers):
            target, source = f"backbone/block_{index}", f"{layout.block}.{index}"
            for name, layers in layout.dense_layers.items():
                weights |= tensors.pop_dense(f"{target}/{name}", *(f"{source}.{layer}" for layer in layers))
            for name, layer in layout.norm_layers.items():
                weights |= tensors.pop_layer_norm(f"{target}/{name}", f"{source}.{layer}")
        heads = self._convert_heads(tensors, len(vocabulary))
        missing_heads = {
            name: head for name, head in self._initialize_heads(len(vocabulary)).items() if name not in heads
        }
        for head in (heads | missing_heads).values():
            weights |= head
        return StoredModel(self._config, vocabulary, weights, missing_heads=tuple(missing_heads))

    def _convert_embeddings(self, tensors: CheckpointTensors, token_count: int) -> Weights:
        tokens = tensors.pop_tensor("embeddings.word_embeddings.weight", f"{self._layout.lm_decoder}.weight")
        positions = tensors.pop_tensor("embeddings.position_embeddings.weight")
        segments = np.zeros_like(positions[:1])
        if self._has_segments:
            segments = tensors.pop_tensor("embeddings.token_type_embeddings.weight")
        weights = {
            "backbone/tokens/embeddings": tensors.select_token_rows(tokens, token_count),
            "backbone/positions/embeddings": positions[self._first_position :],
            # A model with one segment embedding adds it to both segments.
            "backbone/segments/embeddings": segments.take(range(_SEGMENT_COUNT), axis=0, mode="clip"),
            **tensors.pop_layer_norm("backbone/norm", "embeddings.LayerNorm"),
        }
        if self._config.embedding_dim:
            weights |= tensors.pop_dense("backbone/embedding_projection", "embeddings_project")
        return weights

    def _convert_heads(self, tensors: CheckpointTensors, token_count: int) -> dict[str, Weights]:
        layout, layers = self._layout, {"pooler": "pooler.dense", "next_sentence": "cls.seq_relationship"}
        heads = {name: tensors.pop_dense(name, layer) for name, layer in layers.items() if tensors.has_layer(layer)}
        if tensors.has_layer(layout.lm_transform):
            bias = tensors.pop_tensor(f"{layout.lm_decoder}.bias", layout.lm_bias)
            heads["lm_head"] = {
                **tensors.pop_dense("lm_transform", layout.lm_transform),
                **tensors.pop_layer_norm("lm_norm", layout.lm_norm),
                "lm_bias": tensors.select_token_rows(bias, token_count),
            }
        return heads

    def _initialize_heads(self, token_count: int) -> dict[str, Weights]:
        """The seed is fixed, so that every import of a checkpoint has the same weights."""
        config, random = self._config, np.random.default_rng(0)
        embedding_dim = config.embedding_dim or config.hidden_dim

        def initialize_dense(name: str, units: int) -> Weights:
            kernel = random.normal(0, config.init_scale, (config.hidden_dim, units))
            return {f"{name}/kernel": kernel.astype(np.float32), f"{name}/bias": np.zeros(units, np.float32)}

        return {
            "pooler": initialize_dense("pooler", config.hidden_dim),
            "next_sentence": initialize_dense("next_sentence", 2),
            "lm_head": {
                **initialize_dense("lm_transform", embedding_dim),
                "lm_norm/gamma": np.ones(embedding_dim, np.float32),
                "lm_norm/beta": np.zeros(embedding_dim, np.float32),
                "lm_bias": np.zeros(token_count, np.float32),
            },
        }
