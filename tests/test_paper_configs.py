"""The `paper` configs against the values that the paper and its sources state."""

import pytest

from fnf_tf import experiments
from fnf_tf.config.options import serialize_options
from tests.support import SAMPLE

GOOGLE_ADAM = {"beta_1": 0.9, "beta_2": 0.999, "epsilon": 1e-6, "bias_correction": False, "weight_decay": 0.01}
BERT = {"width": 768, "layers": 12, "heads": 12, "norm_epsilon": 1e-12, "exact_gelu": False, "clip_norm": 1}
GPT2 = {"width": 410, "feed_forward": 2100, "heads": 10, "layers": 16, "dropout": 0.1, "init_scale": 0.02}
FINETUNING = {"epochs": 3, "batch_size": 32, "warmup_fraction": 0.1, "lm_weight": 1}
DROPOUTS = {"embedding_dropout": 0.1, "input_dropout": 0.3, "layer_dropout": 0.3, "output_dropout": 0.4}
AWD_LSTM = {"width": 400, "hidden_size": 1150, "layers": 3, "weight_dropout": 0.5, "dropout_scale": 1, **DROPOUTS}
ULMFIT = {"schedule": "slanted", "beta_1": 0.8, "beta_1_dip": 0.1, "clip_norm": 0.25, **AWD_LSTM}
LM_STAGE = {"lm_stage_epochs": 10, "lm_stage_batch_size": 80, "lm_stage_learning_rate": 1e-2}

STATED = {
    ("bert", "pretrain"): {**BERT, **GOOGLE_ADAM, "sequence_length": 512, "mask_rate": 0.15, "max_predictions": 20}
    | {"batch_size": 256, "learning_rate": 1e-4, "warmup_steps": 10_000, "train_steps": 1_000_000},
    ("bert", "finetune"): {**BERT, **FINETUNING, "learning_rate": 2e-5},
    ("gpt2", "pretrain"): {**GPT2, "sequence_length": 256, "learning_rate": 2.5e-4, "batch_size": 32, "epochs": 200}
    | {"warmup_steps": 1000, "schedule": "cosine", "clip_norm": 0.25},
    ("gpt2", "finetune"): {**GPT2, **FINETUNING, "learning_rate": 3e-5},
    ("awd_lstm", "pretrain"): {**ULMFIT, "epochs": 30, "batch_size": 128, "learning_rate": 1e-3, "weight_decay": 0.1}
    | {"sequence_length": 80, "activation_penalty": 2, "temporal_penalty": 1},
    ("awd_lstm", "finetune"): {**ULMFIT, **LM_STAGE, "lm_stage_weight_decay": 0.3, "epochs": 5, "learning_rate": 1e-2}
    | {"gradual_unfreezing": True, "layer_rate_ratio": 2.6, "head_units": 50},
    ("siamese", "finetune"): {"width": 300, "hidden_size": 512, "learning_rate": 1e-4, "epochs": 500},
}


@pytest.mark.parametrize(("family", "command"), STATED)
def test_a_paper_config_has_the_stated_values(family, command):
    config = getattr(experiments, f"{command}_config")(f"{family}_paper", data=SAMPLE)
    values = {}
    for group in (config.model, config.training_config, config.training_config.masking):
        values.update(serialize_options(group))
    stated = {**STATED[family, command], "vocab_size": 30_000}
    assert {name: values[name] for name in stated} == stated
