"""A linear model on the TF-IDF of hashed character and word n-grams."""

from fnf_tf.models.family import Family
from fnf_tf.models.ngram.config import NgramConfig

FAMILY = Family(
    NgramConfig,
    backbone=f"{__name__}.backbone:NgramBackbone",
    model=f"{__name__}.model:NgramModel",
    finetuning_task="ngram",
    has_vocabulary=False,
)
