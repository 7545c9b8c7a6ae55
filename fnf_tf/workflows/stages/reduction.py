"""Applies the options that make a pretrained transformer cheaper to finetune."""

import logging
from collections.abc import Sequence

import numpy as np

from fnf_tf.config.models import TransformerConfig
from fnf_tf.config.training import FinetuneTrainingConfig
from fnf_tf.data.pipelines.tokens import tokenize_articles
from fnf_tf.models import compaction
from fnf_tf.models.bert.config import BertConfig
from fnf_tf.models.storage import StoredModel
from fnf_tf.tokenization.tokenizer import Tokenizer
from fnf_tf.utils.errors import UserError

logger = logging.getLogger(__name__)


def reduce_model(
    model: StoredModel, training_config: FinetuneTrainingConfig, texts: Sequence[str], is_cpu: bool
) -> StoredModel:
    """Drops, freezes and quantises parts of `model`, whose LM head then predicts the tokens of the cleaned `texts`."""
    _require_reducible(model, training_config)
    if not (isinstance(model.config, TransformerConfig) and model.weights):
        return model
    total = model.config.num_layers
    num_layers = min(training_config.num_layers or (is_cpu and training_config.cpu_num_layers) or total, total)
    trained_layers = training_config.trained_layers or (is_cpu and training_config.cpu_trained_layers) or num_layers
    trained_layers = 0 if training_config.linear_probe else min(trained_layers, num_layers)
    if trained_layers < total:
        logger.info("Using the first %d of %d blocks, and training %d of those.", num_layers, total, trained_layers)
    model = compaction.freeze_layers(compaction.keep_first_layers(model, num_layers), num_layers - trained_layers)
    if training_config.compact:
        assert model.vocabulary
        model = compaction.compact_embeddings(
            model, np.unique(tokenize_articles(Tokenizer(model.vocabulary), texts).ids)
        )
    return model


def _require_reducible(model: StoredModel, training_config: FinetuneTrainingConfig) -> None:
    for name in ("num_layers", "trained_layers", "compact", "linear_probe", "refit_rows"):
        config_class, kind = (TransformerConfig, "transformer") if name.endswith("layers") else (BertConfig, "encoder")
        if getattr(training_config, name) and not (isinstance(model.config, config_class) and model.weights):
            raise UserError(f"--{name} needs a pretrained {kind}. Pass one as --init, or leave the option out.")
    if isinstance(model.config, TransformerConfig) and training_config.num_layers > (total := model.config.num_layers):
        raise UserError(f"--num_layers={training_config.num_layers} exceeds the model's {total} blocks. Lower it.")
    if (training_config.linear_probe or training_config.refit_rows) and getattr(model.config, "use_pooler", False):
        raise UserError("--linear_probe and --refit_rows fit a head with no pooler. Pass --nouse_pooler.")
