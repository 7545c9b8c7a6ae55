"""A model as plain data. Runs, bundled models and imported checkpoints all take this form."""

import contextlib
import dataclasses
import hashlib
from collections.abc import Sequence

import numpy as np
import safetensors.numpy

from fnf_tf.config import options
from fnf_tf.config.models import ModelConfig
from fnf_tf.models.calibration import Calibration
from fnf_tf.models.metadata import Metadata
from fnf_tf.models.registry import FAMILIES
from fnf_tf.models.weights import CLASS_HEAD, Weights
from fnf_tf.tokenization.preprocessing import TextCleaner
from fnf_tf.tokenization.vocabulary import Vocabulary
from fnf_tf.utils import files
from fnf_tf.utils.errors import UserError
from fnf_tf.utils.files import Path
from fnf_tf.utils.tensor_files import write_tensors

WEIGHTS_FILE = "weights.safetensors"
BRANCH_DIRECTORY = "ngram_branch"
_SETTINGS_FILE = "model.json"
_TOKEN_COUNTS = "calibration/token_counts"


@dataclasses.dataclass(frozen=True)
class StoredModel:
    """A model's settings, vocabulary and weights.

    Args:
        config: The architecture.
        vocabulary: None for a model that reads strings itself.
        weights: Arrays by their stored keys. Empty for a model that has yet to be initialised.
        classes: The class names. Empty for a language model.
        sequence_length: The row length that it was trained on, and is served with.
        bytes_per_token: How well the vocabulary fitted the pretraining text; 0 if that is unknown.
        text_cleaner: What a classifier applies to raw text.
        ngram_branch: A second classifier, whose logits are added to this one's.
        calibration: Turns the branches' logits into verdicts.
        missing_heads: The heads that an imported checkpoint lacked, whose weights are untrained.
        metadata: What a detector's export says about itself.
    """

    config: ModelConfig
    vocabulary: Vocabulary | None
    weights: Weights
    classes: tuple[str, ...] = ()
    sequence_length: int = 0
    bytes_per_token: float = 0.0
    text_cleaner: TextCleaner = TextCleaner()
    ngram_branch: "StoredModel | None" = None
    calibration: Calibration = Calibration()
    missing_heads: tuple[str, ...] = ()
    metadata: Metadata = Metadata()

    @property
    def branches(self) -> list["StoredModel"]:
        return [self, self.ngram_branch] if self.ngram_branch else [self]

    @property
    def vocabulary_size(self) -> int:
        return len(self.vocabulary or ())

    def drop_class_head(self) -> "StoredModel":
        """Returns the language model alone."""
        weights = {name: value for name, value in self.weights.items() if not name.startswith(CLASS_HEAD)}
        model = StoredModel(self.config, self.vocabulary, weights, (), self.sequence_length, self.bytes_per_token)
        return dataclasses.replace(model, missing_heads=self.missing_heads)

    def replace_branch_weights(self, weights: Sequence[Weights]) -> "StoredModel":
        """Returns a copy with `weights`, which has an element for each of `branches`."""
        branch = self.ngram_branch and dataclasses.replace(self.ngram_branch, weights=weights[1])
        return dataclasses.replace(self, weights=weights[0], ngram_branch=branch)

    def hash_weights(self) -> str:
        digest = hashlib.sha256()
        for name in sorted(self.weights):
            digest.update(name.encode())
            digest.update(np.ascontiguousarray(self.weights[name]).data)
        return digest.hexdigest()

    def save(self, directory: Path, float16: bool = False) -> None:
        weights = {name: _narrow(value) if float16 else value for name, value in self.weights.items()}
        if self.calibration.token_counts is not None:
            weights[_TOKEN_COUNTS] = self.calibration.token_counts
        if self.ngram_branch:
            self.ngram_branch.save(directory / BRANCH_DIRECTORY, float16)
        weights_sha256 = write_tensors(directory / WEIGHTS_FILE, weights)
        if self.vocabulary:
            self.vocabulary.save(directory)
        settings = {
            "model": options.serialize_options(self.config),
            "vocabulary_sha256": self.vocabulary and self.vocabulary.digest,
            "weights_sha256": weights_sha256,
            "classes": self.classes,
            "sequence_length": self.sequence_length,
            "bytes_per_token": self.bytes_per_token,
            "has_ngram_branch": bool(self.ngram_branch),
            "calibration": self.calibration.to_dict(),
            "text_cleaner": dataclasses.asdict(self.text_cleaner),
            "missing_heads": self.missing_heads,
            "metadata": dataclasses.asdict(self.metadata),
        }
        files.write_json(directory / _SETTINGS_FILE, settings)

    @staticmethod
    def exists_in(directory: Path) -> bool:
        return bool((directory / _SETTINGS_FILE).exists())

    @staticmethod
    def is_detector_in(directory: Path) -> bool:
        """Returns whether `directory` holds a model with classes, without loading its weights."""
        return StoredModel.exists_in(directory) and bool(files.read_json(directory / _SETTINGS_FILE)["classes"])

    @classmethod
    def load(cls, directory: Path) -> "StoredModel":
        settings = files.read_json(directory / _SETTINGS_FILE)
        config = options.build_options(FAMILIES[settings["model"]["family"]].config_class, settings["model"])
        vocabulary = settings["vocabulary_sha256"] and Vocabulary.load(directory, settings["vocabulary_sha256"])
        arrays = _load_arrays(directory / WEIGHTS_FILE, settings.get("weights_sha256"))
        calibration = Calibration(**settings["calibration"], token_counts=arrays.pop(_TOKEN_COUNTS, None))
        text_cleaner = TextCleaner.from_dict(settings["text_cleaner"])
        branch = cls.load(directory / BRANCH_DIRECTORY) if settings["has_ngram_branch"] else None
        if branch:
            branch = dataclasses.replace(branch, text_cleaner=text_cleaner.select_branch_cleaner(branch.text_cleaner))
        return cls(
            config,
            vocabulary,
            {name: value.astype(np.float32) if value.dtype == np.float16 else value for name, value in arrays.items()},
            tuple(settings["classes"]),
            settings["sequence_length"],
            settings["bytes_per_token"],
            text_cleaner,
            branch,
            calibration,
            tuple(settings.get("missing_heads", ())),
            Metadata(**settings.get("metadata", {})),
        )


def _narrow(array: np.ndarray) -> np.ndarray:
    return array.astype(np.float16) if array.dtype == np.float32 else array


def _load_arrays(path: Path, sha256: str | None) -> Weights:
    """The hash also detects a run that stopped between writing new weights and writing their calibration."""
    content = path.read_bytes()
    with contextlib.suppress(safetensors.SafetensorError):
        if sha256 in (None, hashlib.sha256(content).hexdigest()):
            return safetensors.numpy.load(content)
    raise UserError(f"{path} is damaged or unfinished. Restore it, or run its training command again.")
