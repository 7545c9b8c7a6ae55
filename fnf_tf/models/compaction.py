"""Makes a large pretrained transformer small enough to finetune and serve on a laptop."""

import dataclasses
import re

import numpy as np

from fnf_tf.config.models import TransformerConfig
from fnf_tf.models.bert.config import BertConfig
from fnf_tf.models.storage import StoredModel

_BLOCK_KEY = re.compile(r"backbone/block_(\d+)/")
_TOKENS = "backbone/tokens"
_LM_BIAS = "lm_bias"
# Bounds the float32 temporaries of quantisation.
_ROWS_PER_CHUNK = 8192


def keep_first_layers(model: StoredModel, num_layers: int) -> StoredModel:
    """Drops the blocks above the first `num_layers`."""
    assert isinstance(model.config, TransformerConfig)
    weights = {name: value for name, value in model.weights.items() if (_get_block_index(name) or 0) < num_layers}
    return dataclasses.replace(model, config=dataclasses.replace(model.config, num_layers=num_layers), weights=weights)


def freeze_layers(model: StoredModel, frozen_layers: int) -> StoredModel:
    """Freezes the embeddings and the first `frozen_layers` blocks, whose kernels become int8."""
    assert isinstance(model.config, TransformerConfig)
    weights = dict(model.weights)
    for name in model.weights:
        if name.endswith("/kernel") and _get_block_index(name) in range(frozen_layers):
            layer, columns = name.removesuffix("/kernel"), weights.pop(name).T
            quantized, scales = _quantize_rows(columns, np.arange(len(columns)))
            weights |= {f"{layer}/quantized": quantized.T, f"{layer}/scales": scales.T}
    config = dataclasses.replace(model.config, frozen_layers=frozen_layers)
    return dataclasses.replace(model, config=config, weights=weights)


def freeze_all_layers(model: StoredModel) -> StoredModel:
    assert isinstance(model.config, TransformerConfig)
    return freeze_layers(model, model.config.num_layers)


def compact_embeddings(model: StoredModel, predicted_ids: np.ndarray) -> StoredModel:
    """Quantises the token table, and limits the LM head to `predicted_ids`, which move to the vocabulary's start.

    Every token stays in the vocabulary, so unseen words are read as before.
    """
    assert model.vocabulary and isinstance(model.config, BertConfig)
    is_predicted = np.isin(np.arange(model.vocabulary_size), predicted_ids)
    order = np.argsort(~is_predicted, kind="stable")
    weights = dict(model.weights)
    quantized, scales = _quantize_rows(weights.pop(f"{_TOKENS}/embeddings"), order)
    weights |= {f"{_TOKENS}/quantized": quantized, f"{_TOKENS}/scales": scales}
    weights[_LM_BIAS] = weights[_LM_BIAS][order]
    config = dataclasses.replace(model.config, quantized_embeddings=True, lm_vocabulary_size=int(is_predicted.sum()))
    return dataclasses.replace(model, config=config, vocabulary=model.vocabulary.reorder(order), weights=weights)


def is_compact(model: StoredModel) -> bool:
    return isinstance(model.config, BertConfig) and model.config.quantized_embeddings


def expand_model(model: StoredModel) -> StoredModel:
    """Returns the same model with float32 weights that can all train, and an LM head over every token."""
    if not isinstance(model.config, TransformerConfig):
        return model
    config, weights = dataclasses.replace(model.config, frozen_layers=0), dict(model.weights)
    for layer in (name.removesuffix("/quantized") for name in model.weights if name.endswith("/quantized")):
        name = f"{layer}/embeddings" if layer == _TOKENS else f"{layer}/kernel"
        weights[name] = weights.pop(f"{layer}/quantized") * weights.pop(f"{layer}/scales")
    if isinstance(config, BertConfig):
        config = dataclasses.replace(config, quantized_embeddings=False, lm_vocabulary_size=0)
    return dataclasses.replace(model, config=config, weights=weights)


def _get_block_index(name: str) -> int | None:
    match = _BLOCK_KEY.match(name)
    return int(match[1]) if match else None


def _quantize_rows(table: np.ndarray, order: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Returns `table[order]` in int8, and each row's scale."""
    quantized, scales = np.empty(table.shape, np.int8), np.empty((len(table), 1), np.float32)
    for start in range(0, len(table), _ROWS_PER_CHUNK):
        chunk = slice(start, start + _ROWS_PER_CHUNK)
        rows = table[order[chunk]]
        scales[chunk] = np.maximum(np.abs(rows).max(axis=1, keepdims=True), 1e-12) / 127
        quantized[chunk] = np.rint(rows / scales[chunk])
    return quantized, scales
