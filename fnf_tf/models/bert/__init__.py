"""BERT: a bidirectional transformer."""

from fnf_tf.models.bert.config import BertConfig
from fnf_tf.models.family import Family

FAMILY = Family(
    BertConfig,
    backbone=f"{__name__}.backbone:BertBackbone",
    model=f"{__name__}.model:BertModel",
    pretraining_task="sentence_pair",
    converter=f"{__name__}.convert:BertConverter",
    model_types=("bert", "roberta", "xlm-roberta", "camembert", "distilbert", "electra"),
)
