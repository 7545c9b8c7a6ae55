"""Reads a detector from a run or an export, and adds one to a serving directory as its next version."""

import dataclasses
from collections.abc import Mapping

from fnf_tf.config.runs import FinetuneConfig
from fnf_tf.data.labelled.seen_rows import SEEN_ROWS_FILE
from fnf_tf.evaluation.drift_reference import DRIFT_REFERENCE_FILE
from fnf_tf.exporting.cards import CARD_FILE
from fnf_tf.exporting.raw_scores import ScoreExtractor
from fnf_tf.exporting.saved_model import write_saved_model
from fnf_tf.exporting.trainable import load_trainable_form
from fnf_tf.inference.versions import GRAPH_FILE, RUN_EXPORTS, find_saved_model, list_versions
from fnf_tf.models.storage import StoredModel
from fnf_tf.training.centroids import CENTROIDS_FILE
from fnf_tf.utils import bundled, files
from fnf_tf.utils.errors import UserError
from fnf_tf.utils.files import Path

# The files that a run has in its directory, and an export in `assets.extra`.
_EXTRA_FILES = (SEEN_ROWS_FILE, CARD_FILE, CENTROIDS_FILE, DRIFT_REFERENCE_FILE)


@dataclasses.dataclass(frozen=True)
class ModelSource:
    """A model, and the directory of the files that accompany it."""

    model: StoredModel
    extras_directory: Path

    @classmethod
    def load(cls, path: str) -> "ModelSource":
        """Loads a finished run, a SavedModel, or the highest version in a directory. "" is the bundled detector."""
        directory = Path(path) if path else bundled.DETECTOR
        if StoredModel.exists_in(directory):
            return cls(StoredModel.load(directory), directory)
        saved_model = find_saved_model(directory)
        return cls(load_trainable_form(saved_model), saved_model / files.EXTRAS)

    def list_extra_files(self, *overrides: Path) -> dict[str, Path]:
        """Returns the accompanying files by name, or their replacements in the directories `overrides`.

        A model of an earlier release lacks some.
        """
        paths = (directory / name for directory in (self.extras_directory, *overrides) for name in _EXTRA_FILES)
        return {path.name: path for path in paths if path.exists()}


def check_serving_directory(directory: Path) -> None:
    """Raises `UserError` if `--model=directory` would not load a version that is added to `directory`."""
    if directory.exists() and not directory.is_dir():
        raise UserError(f"{directory} is a file. Pass a directory as --output_dir.")
    if StoredModel.exists_in(directory) or (directory / GRAPH_FILE).exists() or list_versions(directory / RUN_EXPORTS):
        raise UserError(
            f"--output_dir={directory} is a run or a SavedModel. Pass a new directory, or one of numbered versions."
        )


def check_init_is_not_detector(config: FinetuneConfig) -> None:
    """Raises `UserError` if `--init` is a detector, of which `finetune` would keep only the language model."""
    if config.init in ("none", *bundled.LANGUAGE_MODELS) or config.init.startswith(bundled.HUB_PREFIX):
        return
    path = Path(config.init)
    fix = f"To update it, run `fnf adapt --model={config.init}`."
    if (path / GRAPH_FILE).exists() or any((version / GRAPH_FILE).exists() for version in list_versions(path).values()):
        raise UserError(f"--init={config.init} is an exported detector. {fix}")
    if not config.reset_detector and StoredModel.is_detector_in(path):
        raise UserError(
            f"--init={config.init} is a detector, and finetune would drop its class head, n-gram branch and "
            f"calibration. {fix} To keep only its language model, pass --reset_detector."
        )


def add_version(
    model: StoredModel, directory: Path, extra_files: Mapping[str, Path], extractor: ScoreExtractor | None = None
) -> Path:
    """Exports `model` as the next version in `directory`, and returns that version's directory."""
    with files.lock_directory(directory, files.get_temp_path(directory, "lock")):
        version = directory / str(max(list_versions(directory), default=0) + 1)
        write_saved_model(model, version, extra_files, extractor)
    return version
