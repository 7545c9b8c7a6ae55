"""Builds the transformers model that matches an fnf_tf config, and loads fnf_tf weights into it."""

import torch
import transformers

VERSIONS = f"transformers {transformers.__version__} on torch {torch.__version__}"
_BLOCK_LAYER_NAMES = {
    "gpt2": {
        "attention_norm": "ln_1",
        "query_key_value": "attn.c_attn",
        "attention_output": "attn.c_proj",
        "feed_forward_norm": "ln_2",
        "expand": "mlp.c_fc",
        "contract": "mlp.c_proj",
    },
    "bert": {
        "attention_norm": "attention.output.LayerNorm",
        "query_key_value": "attention.self.query attention.self.key attention.self.value",
        "attention_output": "attention.output.dense",
        "feed_forward_norm": "output.LayerNorm",
        "expand": "intermediate.dense",
        "contract": "output.dense",
    },
}
_OTHER_LAYER_NAMES = {
    "gpt2": {"backbone/tokens": "wte", "backbone/positions": "wpe", "backbone/norm": "ln_f"},
    "bert": {
        "backbone/tokens": "embeddings.word_embeddings",
        "backbone/positions": "embeddings.position_embeddings",
        "backbone/segments": "embeddings.token_type_embeddings",
        "backbone/norm": "embeddings.LayerNorm",
        "pooler": "pooler.dense",
    },
}


def build_language_model(model_config):
    shared = {
        "vocab_size": model_config["vocab_size"],
        "max_position_embeddings": model_config["max_length"],
        "hidden_size": model_config["width"],
        "num_hidden_layers": model_config["layers"],
        "num_attention_heads": model_config["heads"],
        "use_cache": False,
    }
    # PyTorch's fused form of the same tanh GELU.
    activation, epsilon = "gelu" if model_config["exact_gelu"] else "gelu_pytorch_tanh", model_config["norm_epsilon"]
    if model_config["family"] == "bert":
        specific = {
            "intermediate_size": model_config["feed_forward"],
            "hidden_act": activation,
            "layer_norm_eps": epsilon,
        }
        dropouts = dict.fromkeys(("hidden_dropout_prob", "attention_probs_dropout_prob"), model_config["dropout"])
        return transformers.BertForPreTraining(transformers.BertConfig(**shared, **specific, **dropouts))
    specific = {
        "n_inner": model_config["feed_forward"],
        "activation_function": activation,
        "layer_norm_epsilon": epsilon,
    }
    dropouts = dict.fromkeys(("embd_pdrop", "attn_pdrop", "resid_pdrop"), model_config["dropout"])
    config = transformers.GPT2Config(bos_token_id=0, eos_token_id=0, **shared, **specific, **dropouts)
    return transformers.GPT2LMHeadModel(config)


def load_backbone(weights, model_config):
    family, state = model_config["family"], {}
    layers, block_prefix = dict(_OTHER_LAYER_NAMES[family]), "h" if family == "gpt2" else "encoder.layer"
    for index in range(model_config["layers"]):
        for source_name, target_names in _BLOCK_LAYER_NAMES[family].items():
            layers[f"backbone/block_{index}/{source_name}"] = " ".join(
                f"{block_prefix}.{index}.{target}" for target in target_names.split()
            )
    for name, value in weights.items():
        layer, _, kind = name.rpartition("/")
        targets = layers.get(layer, "").split()
        for target, chunk in zip(targets, value.chunk(len(targets), -1) if targets else (), strict=True):
            is_bias, is_linear = kind in ("bias", "beta"), kind == "kernel" and family == "bert"
            state[f"{target}.{'bias' if is_bias else 'weight'}"] = chunk.T if is_linear else chunk
    backbone = build_language_model(model_config).base_model
    backbone.load_state_dict(state)
    return backbone.eval()
