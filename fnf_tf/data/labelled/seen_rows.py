"""Hashes of the articles that a model was trained on. An export stores them, so that evaluation can exclude those."""

import collections
import dataclasses
import hashlib
from collections.abc import Sequence

import numpy as np

from fnf_tf.data.labelled.duplicates import find_duplicate_links, find_linked_groups
from fnf_tf.tokenization.plain import compute_fingerprint
from fnf_tf.utils import files
from fnf_tf.utils.files import Path

SEEN_ROWS_FILE = "seen_rows.json"


def hash_row(text: str) -> str:
    """Returns a hash that is equal for texts that differ only in case, spacing or punctuation."""
    return hashlib.sha256(compute_fingerprint(text).encode()).hexdigest()[:16]


@dataclasses.dataclass(frozen=True)
class SeenRows:
    """The hashes that an export stores.

    Args:
        trained: Of the training and validation rows. The latter select the checkpoint and the calibration.
        leaked: Of the run's own test rows that have a duplicate or near-duplicate among those.
    """

    trained: list[str]
    leaked: list[str]

    @classmethod
    def from_split(cls, texts: Sequence[str], trained: np.ndarray, tested: np.ndarray) -> "SeenRows":
        """Hashes a run's `texts`, given boolean masks of the rows that it `trained` on and `tested` on."""
        hashes = np.array([hash_row(text) for text in texts])
        return cls(
            sorted(set(hashes[trained].tolist())), sorted(hashes[tested & _mark_duplicates(texts, trained)].tolist())
        )

    def find_seen_rows(self, texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """Returns two masks over `texts`: the rows that were trained on, and the other rows that duplicate those."""
        known, leak_counts = set(self.trained), collections.Counter(self.leaked)
        trained, leaked = np.zeros((2, len(texts)), bool)
        for row, key in enumerate(map(hash_row, texts)):
            leaked[row] = leak_counts[key] > 0
            trained[row] = key in known and not leaked[row]
            leak_counts[key] -= 1
        return trained, (leaked | _mark_duplicates(texts, trained)) & ~trained

    def save(self, directory: Path) -> None:
        """Writes `SEEN_ROWS_FILE` in `directory`."""
        files.write_json(directory / SEEN_ROWS_FILE, dataclasses.asdict(self))

    @classmethod
    def load(cls, directory: Path) -> "SeenRows | None":
        """Reads `SEEN_ROWS_FILE` in `directory`. Returns None for format version 1, which has none."""
        return cls(**files.read_json(directory / SEEN_ROWS_FILE)) if (directory / SEEN_ROWS_FILE).exists() else None


def _mark_duplicates(texts: Sequence[str], originals: np.ndarray) -> np.ndarray:
    groups = find_linked_groups(len(texts), find_duplicate_links(texts))
    return np.isin(groups, groups[originals])
