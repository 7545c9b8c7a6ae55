"""Finds the weights and the vocabulary that a command starts from."""

import dataclasses
import logging
from collections.abc import Sequence
from typing import Any

import numpy as np

from fnf_tf.config import options
from fnf_tf.config.models import ModelConfig, TransformerConfig
from fnf_tf.config.runs import FinetuneConfig, RunConfig
from fnf_tf.models.compaction import expand_model
from fnf_tf.models.presets import load_preset
from fnf_tf.models.registry import FAMILIES
from fnf_tf.models.storage import StoredModel
from fnf_tf.tokenization.tokenizer import Tokenizer
from fnf_tf.tokenization.vocabulary import UNK, Vocabulary
from fnf_tf.utils import bundled
from fnf_tf.utils.errors import UserError
from fnf_tf.utils.files import Path

logger = logging.getLogger(__name__)

_SAMPLE_TEXTS = 500
_SAMPLE_CHARACTERS = 5000
# Relative to the bundled model's pretraining text, a token covers 0.85 as much Filipino news, and 0.65 as much Spanish.
_MIN_RELATIVE_BYTES_PER_TOKEN = 0.75
_MAX_UNKNOWN_FRACTION = 0.05


def load_vocabulary(name: str) -> Vocabulary:
    """Loads a vocab.txt, or a preset's vocabulary."""
    if name not in bundled.LANGUAGE_MODELS and not name.startswith(bundled.HUB_PREFIX) and Path(name).is_file():
        return Vocabulary.from_file(Path(name))
    vocabulary = load_preset(name).vocabulary
    if not vocabulary:
        raise UserError(f"{name} has no vocabulary. Pass a vocab.txt or a language model.")
    return vocabulary


def load_initial_model(config: RunConfig) -> StoredModel:
    """Without `--init` it has no weights and no vocabulary yet. With it, the weights decide the architecture."""
    model = StoredModel(config.model, None, {})
    if config.init != "none":
        model = _adopt_lm_head(expand_model(load_preset(config.init).drop_class_head()), config)
        model = dataclasses.replace(model, config=_merge_model_configs(config, model.config))
    if isinstance(config, FinetuneConfig):
        config = clamp_sequence_lengths(config, model.config)
    if isinstance(model.config, TransformerConfig):
        has_lm_stage = isinstance(config, FinetuneConfig) and config.training_config.lm_stage_epochs > 0
        for name in ["sequence_length", *["lm_stage_sequence_length"] * has_lm_stage]:
            if (length := getattr(config.training_config, name)) > (limit := model.config.max_length):
                raise UserError(f"--{name}={length} exceeds the model's max_length={limit}. Pass {limit} or less.")
    return dataclasses.replace(model, sequence_length=config.training_config.sequence_length)


def clamp_sequence_lengths(config: FinetuneConfig, model: ModelConfig) -> FinetuneConfig:
    """Shortens the rows of a config with `any_family` to what `model` can read."""
    if not (config.training_config.any_family and isinstance(model, TransformerConfig)):
        return config
    names = ("sequence_length", "lm_stage_sequence_length")
    lengths: dict[str, Any] = {name: min(getattr(config.training_config, name), model.max_length) for name in names}
    return dataclasses.replace(config, training_config=dataclasses.replace(config.training_config, **lengths))


def describe_vocabulary_mismatch(model: StoredModel, texts: Sequence[str]) -> str:
    """Says how the model's vocabulary fits `texts` badly. Empty if it fits."""
    assert model.vocabulary
    sample = [text[:_SAMPLE_CHARACTERS] for text in texts[:: max(1, len(texts) // _SAMPLE_TEXTS)]]
    token_ids, _ = Tokenizer(model.vocabulary).encode(sample)
    unknown_fraction = float(np.mean(token_ids == model.vocabulary.get_special_id(UNK))) if len(token_ids) else 1.0
    if unknown_fraction > _MAX_UNKNOWN_FRACTION:
        return f"{unknown_fraction:.0%} of the tokens are unknown"
    bytes_per_token = sum(len(text.encode()) for text in sample) / len(token_ids)
    if bytes_per_token < _MIN_RELATIVE_BYTES_PER_TOKEN * model.bytes_per_token:
        return f"a token covers {bytes_per_token:.1f} bytes, against {model.bytes_per_token:.1f} in its own language"
    return ""


def _adopt_lm_head(model: StoredModel, config: RunConfig) -> StoredModel:
    """Warns if the run will train through an LM head that the checkpoint lacked, which then counts as trained."""
    advice = ""
    if isinstance(config, FinetuneConfig):
        if not (config.training_config.lm_weight or config.training_config.lm_stage_epochs):
            return model
        advice = " Pass --lm_weight=0 --lm_stage_epochs=0 to train without it."
    if "lm_head" in model.missing_heads:
        logger.warning("%s has no LM head, so the language-model loss starts from a random one.%s", config.init, advice)
    return dataclasses.replace(model, missing_heads=tuple(name for name in model.missing_heads if name != "lm_head"))


def _merge_model_configs(config: RunConfig, pretrained: ModelConfig) -> ModelConfig:
    """Takes the fixed options from `pretrained`, and the others from the run's config if they apply."""
    family = pretrained.family
    if family != config.model.family and not getattr(config.training_config, "any_family", False):
        raise UserError(f"{config.init} is a {family} model and {config.config} is not. Pass a {family} --config.")
    if not FAMILIES[family].pretraining_task:
        raise UserError(f"{family} models are not pretrained. Leave out --init.")
    values = options.serialize_options(config.model)
    if values.keys() != FAMILIES[family].option_keys:
        if key := min(config.overridden, default=None):
            raise UserError(f"{config.init} is a {family} model. Leave out --{key}, or pass a {family} --config.")
        return pretrained
    for field in options.iterate_options(type(pretrained)):
        key, value = options.get_option_key(field), getattr(pretrained, field.name)
        if field.metadata.get("fixed"):
            if key in config.overridden and values[key] != value:
                raise UserError(f"{config.init} has {key} {value}. Leave out --{key}, or pass --init=none.")
            values[key] = value
    return options.build_options(type(pretrained), values)
