"""The stored format's version, and the one table that converts older JSON files to it."""

from collections.abc import Callable
from typing import Any

FORMAT_VERSION = 3
# The rules by which a classifier's text is cleaned and its rows are weighted. A model keeps those it was trained with.
PREPROCESSING_VERSION = 3
CASED_PREPROCESSING_VERSION = 2

type Content = dict[str, Any]

_CALIBRATION_KEYS = {
    "least_confidence": "min_confidences",
    "least_characters": "min_characters",
    "least_common_share": "min_common_fraction",
    "least_context_gain": "min_context_gain",
}


def _add_calibration(model: Content) -> Content:
    return {**model, "hides_provenance": False, "has_ngram_branch": False, "calibration": {}}


def _add_text_cleaner(model: Content) -> Content:
    model = dict(model)
    model["text_cleaner"] = {"hide_provenance": model.pop("hides_provenance"), "version": CASED_PREPROCESSING_VERSION}
    model["calibration"] = {_CALIBRATION_KEYS.get(key, key): value for key, value in model["calibration"].items()}
    return model


def _add_preprocessing_version(run: Content) -> Content:
    return {**run, "preprocessing_version": CASED_PREPROCESSING_VERSION}


# By the version that a step converts from, and the file's name.
_MIGRATIONS: dict[tuple[int, str], Callable[[Content], Content]] = {
    (1, "model.json"): _add_calibration,
    (2, "model.json"): _add_text_cleaner,
    (2, "config.json"): _add_preprocessing_version,
}


def migrate_content(file_name: str, content: Content, version: int) -> Content:
    """Converts the parsed `content` of a stored file from format `version` to `FORMAT_VERSION`."""
    for source_version in range(version, FORMAT_VERSION):
        if migration := _MIGRATIONS.get((source_version, file_name)):
            content = migration(content)
    return content
