"""A run directory belongs to one run. This module decides whether a command is that run."""

import contextlib
from collections.abc import Iterator
from typing import Any

from fnf_tf.config import options
from fnf_tf.config.training import FinetuneTrainingConfig
from fnf_tf.models.registry import FAMILIES
from fnf_tf.utils import files
from fnf_tf.utils.errors import UserError
from fnf_tf.utils.files import Path
from fnf_tf.utils.migrations import PREPROCESSING_VERSION

CONFIG_FILE = "config.json"
METRICS_FILE = "metrics.json"
FOLDS_DIRECTORY = "folds"
CALIBRATION_FOLDS_DIRECTORY = "calibration_folds"
EMBEDDINGS_DIRECTORY = "embeddings"
TEACHER_FILE = "teacher.safetensors"
# What a run writes, and so would overwrite in someone else's directory.
_RESERVED_NAMES = (
    *(METRICS_FILE, "checkpoints", "logs", "lm_stage", "saved_model", "split.csv", "predictions.csv"),
    *("model.json", "weights.safetensors", "vocab.txt", "vocab_settings.json"),
    *(
        FOLDS_DIRECTORY,
        CALIBRATION_FOLDS_DIRECTORY,
        EMBEDDINGS_DIRECTORY,
        TEACHER_FILE,
        "ngram_branch",
        "model_card.md",
        "seen_rows.json",
    ),
)


def read_run_config(directory: Path) -> dict[str, Any]:
    """Returns what an earlier command recorded in `directory`, which is empty for a new run."""
    return files.read_json(directory / CONFIG_FILE) if directory.is_dir() and (directory / CONFIG_FILE).exists() else {}


def read_preprocessing_version(directory: Path) -> int:
    """Returns the version that the run in `directory` began with, or the current one for a new run."""
    return read_run_config(directory).get("preprocessing_version", PREPROCESSING_VERSION)


@contextlib.contextmanager
def lock_run_directory(
    directory: Path, fingerprint: dict[str, Any], steps: int, settings: dict[str, Any], is_chief: bool
) -> Iterator[None]:
    """Holds `directory` for one run.

    Args:
        directory: The run directory, which need not exist.
        fingerprint: All that decides the run's weights. It must equal any that is recorded.
        steps: The run's length, which may grow.
        settings: Recorded beside those, and free to differ from last time.
        is_chief: Whether this worker writes. The others only check.
    """
    _require_same_run(directory, fingerprint, steps)
    if not is_chief:
        yield
        return
    with files.lock_directory(directory):
        # Another command may have finished here since the first check.
        _require_same_run(directory, fingerprint, steps)
        files.write_json(directory / CONFIG_FILE, {**settings, "steps": steps, "identity": fingerprint})
        yield


def _require_same_run(directory: Path, fingerprint: dict[str, Any], steps: int) -> None:
    if directory.exists() and not directory.is_dir():
        raise UserError(f"{directory} is a file. Pass a directory as --output_dir.")
    conflicts = [name for name in _RESERVED_NAMES if (directory / name).exists()]
    recorded = read_run_config(directory)
    if not recorded:
        if conflicts:
            raise UserError(
                f"{directory} is not a run directory, and has its own {conflicts[0]}. Pass another --output_dir."
            )
        return
    # A run that was started before an option existed has that option's default, which may depend on its family.
    groups = (FinetuneTrainingConfig, FAMILIES["ngram"].config_class, FAMILIES[fingerprint["family"]].config_class)
    defaults = {
        options.get_option_key(field): field.default for group in groups for field in options.iterate_options(group)
    }
    previous = {name: recorded["identity"].get(name, defaults.get(name.split()[-1])) for name in fingerprint}
    differences = [
        f"its {name.removesuffix('_sha256').replace('_', ' ')} changed"
        if name.endswith("_sha256")
        else f"--{name} was {previous[name]} and is {value}"
        for name, value in fingerprint.items()
        if previous[name] != value
    ]
    if steps < recorded["steps"] and not differences:
        differences = [f"it has {recorded['steps']} steps, which cannot be reduced to {steps}"]
    if differences:
        raise UserError(f"{directory} holds a different run: {'; '.join(differences[:4])}. Pass a new --output_dir.")
