"""The default number of rows that a replica takes in one forward and backward pass."""

import math

from fnf_tf.config.models import TransformerConfig
from fnf_tf.models.multitask_model import LanguageModel
from fnf_tf.training.cluster import Cluster

# Where the device's memory is unknown. On a CPU, small micro-batches stay in the cache.
_MICRO_BATCH_TOKENS = {"CPU": 2048, "GPU": 8192, "TPU": 16384}
# A wide model's activations would take a gigabyte at that size.
_MAX_CPU_HIDDEN_VALUES = 1024 * 768
# The rest is for the error of the estimate, and for fragmentation.
_USABLE_MEMORY_FRACTION = 0.6
# A float32 weight, its two moments, its gradient and their sum over micro-batches.
_BYTES_PER_WEIGHT = 20


def get_default_micro_batch_size(cluster: Cluster, model: LanguageModel, sequence_length: int) -> int:
    """Returns a number of rows of `sequence_length` tokens for the transformer `model`."""
    token_count = _MICRO_BATCH_TOKENS[cluster.device]
    if cluster.device == "CPU":
        token_count = min(token_count, _MAX_CPU_HIDDEN_VALUES // model.config.hidden_dim)
    elif cluster.memory_bytes:
        weight_bytes = _BYTES_PER_WEIGHT * sum(math.prod(variable.shape) for variable in model.weights)
        free_bytes = int(_USABLE_MEMORY_FRACTION * cluster.memory_bytes) - weight_bytes
        token_count = free_bytes // estimate_token_bytes(model, sequence_length, cluster.bfloat16)
    return max(1, token_count // sequence_length)


def estimate_token_bytes(model: LanguageModel, sequence_length: int, bfloat16: bool) -> int:
    """Estimates the memory that a training pass holds for each token: its activations, and its LM logits."""
    config: TransformerConfig = model.config
    value_bytes, vocabulary_size = 2 if bfloat16 else 4, model.backbone.vocabulary_size
    # Attention scores, normalisation and logits are float32 at either precision.
    attention_bytes = config.num_heads * sequence_length * (4 + value_bytes)
    dense_bytes = (8 * value_bytes + 8) * config.hidden_dim + 2 * value_bytes * config.intermediate_dim
    predicted_tokens = getattr(config, "lm_vocabulary_size", 0) or vocabulary_size
    # A masked model predicts at a sixth of the positions or fewer, unless --mask_rate is raised.
    logit_bytes = (4 + value_bytes) * predicted_tokens // (1 if model.backbone.is_causal else 4)
    return int(config.num_layers * (attention_bytes + dense_bytes) + logit_bytes)
