"""The paper's baseline: twin LSTMs that tell whether two texts share a class."""

from fnf_tf.models.family import Family
from fnf_tf.models.siamese.config import SiameseConfig

FAMILY = Family(
    SiameseConfig,
    backbone=f"{__name__}.backbone:SiameseBackbone",
    model=f"{__name__}.model:SiameseModel",
    finetuning_task="pair",
)
