"""GPT-2: a causal transformer."""

from fnf_tf.models.family import Family
from fnf_tf.models.gpt2.config import Gpt2Config

FAMILY = Family(
    Gpt2Config,
    backbone=f"{__name__}.backbone:Gpt2Backbone",
    model=f"{__name__}.model:Gpt2Model",
    pretraining_task="next_token",
    converter=f"{__name__}.convert:Gpt2Converter",
    model_types=("gpt2",),
)
