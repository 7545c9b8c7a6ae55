"""ULMFiT: the AWD-LSTM of Merity et al., with the classifier of Howard and Ruder."""

from fnf_tf.models.awd_lstm.config import AwdLstmConfig
from fnf_tf.models.family import Family

FAMILY = Family(
    AwdLstmConfig,
    backbone=f"{__name__}.backbone:AwdLstmBackbone",
    model=f"{__name__}.model:AwdLstmModel",
    pretraining_task="stateful_next_token",
)
