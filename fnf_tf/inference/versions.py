"""Finds SavedModels in directories laid out as TensorFlow Serving expects: one numbered directory per version."""

from fnf_tf.utils.errors import UserError
from fnf_tf.utils.files import Path

RUN_EXPORTS = "saved_model"
GRAPH_FILE = "saved_model.pb"


def list_versions(directory: Path) -> dict[int, Path]:
    """Returns the numbered entries of `directory` by version, or none if it does not exist."""
    return {int(path.name): path for path in directory.iterdir() if path.name.isdecimal()} if directory.is_dir() else {}


def find_saved_model(directory: Path) -> Path:
    """Returns the directory of the SavedModel to load.

    Args:
        directory: A SavedModel, a run directory, or a directory of versions, of which the highest is returned.

    Raises:
        UserError: If `directory` is none of these.
    """
    if (directory / GRAPH_FILE).exists():
        return directory
    versions = list_versions(directory / RUN_EXPORTS) or list_versions(directory)
    if not versions:
        raise UserError(f"{directory} holds no exported detector. Pass a directory that `fnf finetune` has finished.")
    return versions[max(versions)]
