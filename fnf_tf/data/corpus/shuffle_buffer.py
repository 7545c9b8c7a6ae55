"""Deduplicates and shuffles documents on disk, so that memory does not grow with a corpus."""

import collections
import hashlib
import logging
import sqlite3
from collections.abc import Iterable, Iterator

from fnf_tf.tokenization.plain import compute_fingerprint, is_blank
from fnf_tf.utils.errors import UserError

logger = logging.getLogger(__name__)


class DiskShuffleBuffer:
    """Holds distinct documents in an order that depends only on the seed and the texts.

    Args:
        documents: The texts, in any order.
        seed: Seeds the order.
        dropped: Receives the numbers of "empty" and "duplicate" documents.
    """

    def __init__(self, documents: Iterable[str], seed: int, dropped: collections.Counter[str]) -> None:
        # An empty name gives a temporary file that the system removes, however the process ends.
        self._database = sqlite3.connect("")
        self._database.execute("CREATE TABLE documents (key TEXT UNIQUE, size INTEGER, text TEXT)")
        try:
            for text in documents:
                if is_blank(text):
                    dropped["empty"] += 1
                    continue
                key = hashlib.sha256(f"{seed} {compute_fingerprint(text)}".encode()).hexdigest()[:32]
                row = (key, len(text), text)
                if not self._database.execute("INSERT OR IGNORE INTO documents VALUES (?, ?, ?)", row).rowcount:
                    dropped["duplicate"] += 1
        except sqlite3.OperationalError as error:
            raise UserError(
                f"The text does not fit in the temporary directory ({error}). Set TMPDIR to a larger one."
            ) from None
        self.size: int = self._database.execute("SELECT COUNT(*) FROM documents").fetchone()[0]

    def split(self, validation_fraction: float, test_fraction: float) -> dict[str, range]:
        """Returns the document indexes of each split, given the fractions of documents to hold out."""
        validation, test = (max(1, round(fraction * self.size)) for fraction in (validation_fraction, test_fraction))
        if not self.size:
            raise UserError("The input holds no text. Pass a file with text in it.")
        if self.size <= validation + test:
            raise UserError(
                f"The input has {self.size} distinct documents, too few to split into train, validation and test. "
                "Add text, or pass --document_break=line or blank_line for shorter documents."
            )
        # One long book would dominate a held-out split, so such documents are sorted into the training split.
        move_to_front = "UPDATE documents SET key = '-' || key WHERE size > (SELECT SUM(size) FROM documents) * ?"
        self._database.execute(move_to_front, (max(validation_fraction, test_fraction) / 2,))
        train = self.size - validation - test
        return {
            "train": range(train),
            "validation": range(train, train + validation),
            "test": range(train + validation, self.size),
        }

    def read_documents(self, indexes: range) -> Iterator[str]:
        """Yields the documents at `indexes`."""
        query = "SELECT text FROM documents ORDER BY key LIMIT ? OFFSET ?"
        return (text for (text,) in self._database.execute(query, (len(indexes), indexes.start)))

    def compute_digest(self) -> str:
        """Returns a hash of all the documents, in order."""
        hasher = hashlib.sha256()
        for text in self.read_documents(range(self.size)):
            hasher.update(text.encode() + b"\0")
        return hasher.hexdigest()

    def close(self) -> None:
        """Deletes the temporary file."""
        self._database.close()


def log_dropped_counts(dropped: collections.Counter[str]) -> None:
    """Logs the number of dropped documents for each reason."""
    for reason, count in dropped.most_common():
        logger.info("Dropped (%s): %s", reason.replace("_", " "), f"{count:,}")
