"""How transformers names the layers of each encoder that is a variant of BERT."""

import dataclasses
from collections.abc import Mapping


@dataclasses.dataclass(frozen=True)
class EncoderLayout:
    """The defaults are BERT's.

    Args:
        block: The prefix of a block's layers, before its index.
        dense_layers: For each dense layer of a block, the layers whose outputs it concatenates.
        norm_layers: The layer norms of a block.
        lm_transform: The dense layer of the LM head.
        lm_norm: Its layer norm.
        lm_decoder: Its output layer, which is tied to the token embeddings.
        lm_bias: Another name of that layer's bias.
        renamed_settings: BERT's name for each setting that config.json names differently.
        offsets_positions: Whether positions are numbered from the padding id plus one.
    """

    block: str = "encoder.layer"
    dense_layers: Mapping[str, tuple[str, ...]] = dataclasses.field(
        default_factory=lambda: {
            "query_key_value": ("attention.self.query", "attention.self.key", "attention.self.value"),
            "attention_output": ("attention.output.dense",),
            "expand": ("intermediate.dense",),
            "contract": ("output.dense",),
        }
    )
    norm_layers: Mapping[str, str] = dataclasses.field(
        default_factory=lambda: {
            "attention_norm": "attention.output.LayerNorm",
            "feed_forward_norm": "output.LayerNorm",
        }
    )
    lm_transform: str = "cls.predictions.transform.dense"
    lm_norm: str = "cls.predictions.transform.LayerNorm"
    lm_decoder: str = "cls.predictions.decoder"
    lm_bias: str = "cls.predictions.bias"
    renamed_settings: Mapping[str, str] = dataclasses.field(default_factory=dict)
    offsets_positions: bool = False


_ROBERTA = EncoderLayout(
    lm_transform="lm_head.dense",
    lm_norm="lm_head.layer_norm",
    lm_decoder="lm_head.decoder",
    lm_bias="lm_head.bias",
    offsets_positions=True,
)
LAYOUTS = {
    "bert": EncoderLayout(),
    "roberta": _ROBERTA,
    "xlm-roberta": _ROBERTA,
    "camembert": _ROBERTA,
    "distilbert": EncoderLayout(
        block="transformer.layer",
        dense_layers={
            "query_key_value": ("attention.q_lin", "attention.k_lin", "attention.v_lin"),
            "attention_output": ("attention.out_lin",),
            "expand": ("ffn.lin1",),
            "contract": ("ffn.lin2",),
        },
        norm_layers={"attention_norm": "sa_layer_norm", "feed_forward_norm": "output_layer_norm"},
        lm_transform="vocab_transform",
        lm_norm="vocab_layer_norm",
        lm_decoder="vocab_projector",
        lm_bias="vocab_projector.bias",
        renamed_settings={
            "dim": "hidden_size",
            "n_layers": "num_hidden_layers",
            "n_heads": "num_attention_heads",
            "hidden_dim": "intermediate_size",
            "activation": "hidden_act",
        },
    ),
    "electra": EncoderLayout(
        lm_transform="generator_predictions.dense",
        lm_norm="generator_predictions.LayerNorm",
        lm_decoder="generator_lm_head",
        lm_bias="generator_lm_head.bias",
    ),
}
