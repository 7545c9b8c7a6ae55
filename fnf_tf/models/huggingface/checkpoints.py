"""Downloads and imports checkpoints, with their vocabularies and pretrained heads.

keras-hub's converters take only the backbone, and would leave BERT's heads random.
"""

import logging
from typing import Any

from fnf_tf.models.family import Family
from fnf_tf.models.huggingface import weight_files
from fnf_tf.models.huggingface.settings import read_settings
from fnf_tf.models.huggingface.tensors import CheckpointTensors
from fnf_tf.models.huggingface.tokenizer_files import read_vocabulary
from fnf_tf.models.registry import FAMILIES
from fnf_tf.models.storage import StoredModel
from fnf_tf.tokenization.vocabulary import Vocabulary
from fnf_tf.utils.bundled import GOOGLE_CONFIG, HUB_PREFIX
from fnf_tf.utils.errors import UserError
from fnf_tf.utils.files import Path

logger = logging.getLogger(__name__)

_TOKENIZER_FILES = ["tokenizer*.json", "vocab.*", "merges.txt", "*_tokens*.json", "sentence_bert_config.json"]
# Settings that this transformer does not have, with the only value that it matches.
_REQUIRED_SETTINGS = {
    "position_embedding_type": "absolute",
    "is_decoder": False,
    "add_cross_attention": False,
    "scale_attn_weights": True,
    "scale_attn_by_inverse_layer_idx": False,
    "tie_word_embeddings": True,
}


def import_checkpoint(directory: Path) -> StoredModel:
    """Converts the checkpoint in `directory` with the converter of its family."""
    converter = _create_converter(directory, str(directory))
    return _convert_weights(converter, read_vocabulary(directory, converter.is_causal), directory)


def import_hub_checkpoint(model_id: str) -> StoredModel:
    """Downloads the config, the tokenizer and the weights in turn, and stops at the first that cannot be imported."""
    from huggingface_hub.utils import disable_progress_bars

    with disable_progress_bars():
        directory = _download_files(model_id, ["config.json", GOOGLE_CONFIG])
        converter = _create_converter(directory, HUB_PREFIX + model_id)
        # The snapshot's directory is named after its commit.
        _download_files(model_id, _TOKENIZER_FILES, directory.name)
    vocabulary = read_vocabulary(directory, converter.is_causal)
    for patterns in weight_files.FORMATS:
        _download_files(model_id, list(patterns), directory.name)
        if any(directory.glob(patterns[0])):
            return _convert_weights(converter, vocabulary, directory)
    raise weight_files.create_no_weights_error(HUB_PREFIX + model_id)


def _create_converter(directory: Path, source: str) -> Any:
    settings = read_settings(directory / "config.json")
    if "model_type" not in settings and (directory / GOOGLE_CONFIG).exists():
        settings = {**read_settings(directory / GOOGLE_CONFIG), "model_type": "bert"}
    families: dict[str, Family] = {name: family for family in FAMILIES.values() for name in family.model_types}
    if (model_type := settings.get("model_type")) not in families:
        raise UserError(f"{source} has model_type={model_type}, which cannot be imported. Use {', '.join(families)}.")
    for name, value in _REQUIRED_SETTINGS.items():
        if settings.get(name, value) != value:
            raise UserError(f"{source} uses {name}={settings[name]}, which cannot be imported. Use a standard model.")
    try:
        return families[model_type].load_converter()(source, settings)
    except KeyError as error:
        raise UserError(f"The config of {source} lacks {error}. Use the model's own config.json.") from None


def _convert_weights(converter: Any, vocabulary: Vocabulary, directory: Path) -> StoredModel:
    tensors = CheckpointTensors(directory)
    model: StoredModel = converter.convert(tensors, vocabulary)
    tensors.discard_task_heads()
    if model.missing_heads:
        logger.info("Initialised the heads that the checkpoint lacks: %s.", ", ".join(model.missing_heads))
    return model


def _download_files(model_id: str, patterns: list[str], revision: str | None = None) -> Path:
    """Returns the directory in the Hugging Face cache."""
    import huggingface_hub

    try:
        return Path(huggingface_hub.snapshot_download(model_id, revision=revision, allow_patterns=patterns))
    except Exception as error:  # The hub's client raises its HTTP library's errors beside its own.
        cause = str(error).strip().partition("\n")[0][:150]
        raise UserError(
            f"{HUB_PREFIX}{model_id} cannot be downloaded ({cause}). Check the id, or pass a local directory."
        ) from None
