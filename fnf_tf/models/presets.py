"""Resolves a preset, which is anything that `--init` takes, to a stored model."""

import os

from fnf_tf.models.huggingface import checkpoints
from fnf_tf.models.storage import StoredModel
from fnf_tf.utils import bundled
from fnf_tf.utils.errors import UserError
from fnf_tf.utils.files import Path

type Preset = str | os.PathLike[str] | StoredModel


def load_preset(preset: Preset) -> StoredModel:
    """Loads a bundled model's name, `hf://ID`, a finished run directory, or a Hugging Face directory."""
    if isinstance(preset, StoredModel):
        return preset
    name = os.fspath(preset)
    if name.startswith(bundled.HUB_PREFIX):
        return checkpoints.import_hub_checkpoint(name.removeprefix(bundled.HUB_PREFIX))
    directory = bundled.LANGUAGE_MODELS.get(name) or Path(name)
    if StoredModel.exists_in(directory):
        return StoredModel.load(directory)
    if bundled.is_hub_directory(directory):
        return checkpoints.import_checkpoint(directory)
    raise UserError(
        f"{name} holds no finished model. Pass a run that has ended, hf://ID, a Hugging Face directory, "
        f"or one of: {', '.join(bundled.LANGUAGE_MODELS)}."
    )
