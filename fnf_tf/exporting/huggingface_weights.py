"""A transformer's config and weights under the names that transformers gives them."""

from typing import Any, NamedTuple

import numpy as np

from fnf_tf.config.models import TransformerConfig
from fnf_tf.models.bert.config import BertConfig
from fnf_tf.models.gpt2.convert import DENSE_LAYERS, NORM_LAYERS
from fnf_tf.models.huggingface.encoder_layouts import LAYOUTS
from fnf_tf.models.storage import StoredModel
from fnf_tf.models.weights import CLASS_HEAD, Weights

CLASSIFIER_MODULE = "modeling_classifier"
# The output layer of transformers' own classifier for each model type.
_STOCK_CLASS_LAYERS = {"bert": "classifier", "electra": "classifier.out_proj", "gpt2": "score"}
_CLASS_PREFIXES = {"bert": "Bert", "electra": "Electra", "gpt2": "GPT2"}


class Checkpoint(NamedTuple):
    """The content of config.json and model.safetensors."""

    settings: dict[str, Any]
    tensors: Weights


def convert_model(model: StoredModel) -> Checkpoint:
    """Converts a float32 BERT or GPT-2. Untrained heads are left out, so that transformers reports them as missing."""
    config = model.config
    assert isinstance(config, TransformerConfig)
    weights = _fold_head_mask(model.weights, config)
    if isinstance(config, BertConfig):
        checkpoint = _convert_encoder(config, weights, model.missing_heads)
    else:
        checkpoint = _convert_gpt2(config, weights)
    if model.classes:
        _add_class_head(checkpoint, config, weights, model.classes)
    return checkpoint


def _fold_head_mask(weights: Weights, config: TransformerConfig) -> Weights:
    """transformers has no head mask, so the output weights of the masked heads become zero."""
    if not config.active_heads:
        return weights
    is_active = np.arange(config.hidden_dim)[:, None] < config.active_heads * config.head_dim
    return {
        name: value * is_active if name.endswith("attention_output/kernel") else value
        for name, value in weights.items()
    }


def _convert_encoder(config: BertConfig, weights: Weights, missing_heads: tuple[str, ...]) -> Checkpoint:
    """RoBERTa, XLM-R and DistilBERT are written as the BERT that they were imported to."""
    model_type = "electra" if config.embedding_dim else "bert"
    layout = LAYOUTS[model_type]
    backbone = {
        "embeddings.word_embeddings.weight": weights["backbone/tokens/embeddings"],
        "embeddings.position_embeddings.weight": weights["backbone/positions/embeddings"],
        "embeddings.token_type_embeddings.weight": weights["backbone/segments/embeddings"],
        **_convert_norm(weights, "backbone/norm", "embeddings.LayerNorm"),
    }
    for index in range(config.num_layers):
        source, target = f"backbone/block_{index}", f"{layout.block}.{index}"
        for name, layers in layout.dense_layers.items():
            backbone |= _convert_dense(weights, f"{source}/{name}", *(f"{target}.{layer}" for layer in layers))
        for name, layer in layout.norm_layers.items():
            backbone |= _convert_norm(weights, f"{source}/{name}", f"{target}.{layer}")
    if config.embedding_dim:
        backbone |= _convert_dense(weights, "backbone/embedding_projection", "embeddings_project")
    tensors, task = {f"{model_type}.{name}": value for name, value in backbone.items()}, "Model"
    if "lm_head" not in missing_heads:
        tensors |= _convert_dense(weights, "lm_transform", layout.lm_transform)
        tensors |= _convert_norm(weights, "lm_norm", layout.lm_norm)
        tensors[layout.lm_bias], task = weights["lm_bias"], "ForMaskedLM"
    for head, layer in {"pooler": "bert.pooler.dense", "next_sentence": "cls.seq_relationship"}.items():
        if model_type == "bert" and head not in missing_heads:
            tensors |= _convert_dense(weights, head, layer)
    settings = {
        "model_type": model_type,
        "architectures": [_CLASS_PREFIXES[model_type] + task],
        "hidden_size": config.hidden_dim,
        **({"embedding_size": config.embedding_dim} if config.embedding_dim else {}),
        "num_hidden_layers": config.num_layers,
        "num_attention_heads": config.num_heads,
        "intermediate_size": config.intermediate_dim,
        "max_position_embeddings": config.max_length,
        "hidden_act": _get_activation(config),
        "layer_norm_eps": config.norm_epsilon,
        **dict.fromkeys(("hidden_dropout_prob", "attention_probs_dropout_prob"), config.dropout),
    }
    return Checkpoint(settings, tensors)


def _convert_gpt2(config: TransformerConfig, weights: Weights) -> Checkpoint:
    tensors = {
        "transformer.wte.weight": weights["backbone/tokens/embeddings"],
        "transformer.wpe.weight": weights["backbone/positions/embeddings"],
        **_convert_norm(weights, "backbone/norm", "transformer.ln_f"),
    }
    for index in range(config.num_layers):
        source, target = f"backbone/block_{index}", f"transformer.h.{index}"
        for name, layer in DENSE_LAYERS.items():
            tensors |= _convert_dense(weights, f"{source}/{name}", f"{target}.{layer}", transpose=False)
        for name, layer in NORM_LAYERS.items():
            tensors |= _convert_norm(weights, f"{source}/{name}", f"{target}.{layer}")
    settings = {
        "model_type": "gpt2",
        "architectures": ["GPT2LMHeadModel"],
        "n_embd": config.hidden_dim,
        "n_layer": config.num_layers,
        "n_head": config.num_heads,
        "n_inner": config.intermediate_dim,
        "n_positions": config.max_length,
        "activation_function": _get_activation(config),
        "layer_norm_epsilon": config.norm_epsilon,
        **dict.fromkeys(("embd_pdrop", "attn_pdrop", "resid_pdrop"), config.dropout),
    }
    return Checkpoint(settings, tensors)


def _add_class_head(
    checkpoint: Checkpoint, config: TransformerConfig, weights: Weights, classes: tuple[str, ...]
) -> None:
    settings, tensors = checkpoint
    model_type, has_pooler = settings["model_type"], isinstance(config, BertConfig) and config.use_pooler
    class_name = f"{_CLASS_PREFIXES[model_type]}ForSequenceClassification"
    settings["architectures"] = [class_name]
    settings["id2label"] = dict(enumerate(classes))
    settings["label2id"] = {name: index for index, name in enumerate(classes)}
    if model_type == "bert" and has_pooler and not config.mean_pooling:
        tensors |= _convert_dense(weights, "pooler", "bert.pooler.dense")
        tensors |= _convert_dense(weights, CLASS_HEAD, "classifier")
        return
    settings |= {
        "auto_map": {"AutoModelForSequenceClassification": f"{CLASSIFIER_MODULE}.{class_name}"},
        "class_pooling": "mean" if config.mean_pooling else "last" if model_type == "gpt2" else "first",
        "class_transform": "layer_norm" if model_type == "gpt2" else "tanh" if has_pooler else "none",
        "classifier_dropout": config.dropout,
    }
    tensors |= _convert_dense(weights, CLASS_HEAD, "class_head.output")
    if model_type == "gpt2":
        tensors |= _convert_norm(weights, f"{CLASS_HEAD}_norm", "class_head.transform.0")
    elif has_pooler:
        tensors |= _convert_dense(weights, "pooler", "class_head.transform.0")
    # Without trust_remote_code, transformers would classify with a random head of its own. A wrong shape stops it.
    tensors[f"{_STOCK_CLASS_LAYERS[model_type]}.weight"] = np.zeros((1, 1), np.float32)


def _get_activation(config: TransformerConfig) -> str:
    return "gelu" if config.exact_gelu else "gelu_new"


def _convert_norm(weights: Weights, source: str, target: str) -> Weights:
    return {f"{target}.weight": weights[f"{source}/gamma"], f"{target}.bias": weights[f"{source}/beta"]}


def _convert_dense(weights: Weights, source: str, *targets: str, transpose: bool = True) -> Weights:
    """Splits the outputs of the layer `source` among the layers `targets`."""
    kernels, biases = (np.split(weights[f"{source}/{name}"], len(targets), axis=-1) for name in ("kernel", "bias"))
    tensors: Weights = {}
    for target, kernel, bias in zip(targets, kernels, biases, strict=True):
        tensors |= {f"{target}.weight": kernel.T if transpose else kernel, f"{target}.bias": bias}
    return tensors
