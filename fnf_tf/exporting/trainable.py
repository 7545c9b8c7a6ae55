"""The trainable form of an export: a `StoredModel` whose weights are the SavedModel's own variables."""

from collections.abc import Sequence

import tensorflow as tf

from fnf_tf.models.storage import StoredModel
from fnf_tf.utils import files
from fnf_tf.utils.errors import UserError
from fnf_tf.utils.files import Path

_DIRECTORY = "trainable"
_WEIGHT_NAMES_FILE = "weight_names.json"
# The checkpoint key of an element of the root module's `weights`.
_VARIABLE_KEY = "weights/{index}/.ATTRIBUTES/VARIABLE_VALUE"


def write_trainable_form(model: StoredModel, weight_names: Sequence[Sequence[str]], saved_model: Path) -> None:
    """Writes all of `model` but its weights under `assets.extra`.

    Args:
        model: The exported model.
        weight_names: For each branch, its weights' stored keys, in the order of the root module's `weights`.
        saved_model: The version's directory.
    """
    directory = saved_model / files.EXTRAS / _DIRECTORY
    model.replace_branch_weights([{} for _ in model.branches]).save(directory)
    files.write_json(directory / _WEIGHT_NAMES_FILE, {"branches": weight_names})


def load_trainable_form(saved_model: Path) -> StoredModel:
    """Returns the model that the version's directory `saved_model` was exported from."""
    directory = saved_model / files.EXTRAS / _DIRECTORY
    if not StoredModel.exists_in(directory):
        raise UserError(
            f"The SavedModel in {saved_model} has no trainable form, as an earlier release wrote it. Pass its run "
            "directory as --model, or run `fnf export` on that run again."
        )
    model, branch_weights, offset = StoredModel.load(directory), [], 0
    try:
        reader = tf.train.load_checkpoint(str(saved_model / "variables" / "variables"))
        for names in files.read_json(directory / _WEIGHT_NAMES_FILE)["branches"]:
            keys = {name: _VARIABLE_KEY.format(index=index) for index, name in enumerate(names, offset)}
            branch_weights.append({name: reader.get_tensor(key) for name, key in keys.items()})
            offset += len(names)
    except (OSError, IndexError, ValueError, RuntimeError, tf.errors.OpError):
        raise UserError(f"The SavedModel in {saved_model} is damaged or incomplete. Export it again.") from None
    return model.replace_branch_weights(branch_weights)
