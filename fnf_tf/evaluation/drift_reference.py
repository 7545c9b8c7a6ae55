"""What `drift` compares articles with: a hashed training vocabulary, and statistics of held-out rows. No text."""

import dataclasses
import io
import zipfile
import zlib
from collections.abc import Mapping, Sequence

import numpy as np

from fnf_tf.data.labelled.examples import Examples
from fnf_tf.evaluation.hashed_vocabulary import HashedVocabulary, count_documents, hash_words, split_words
from fnf_tf.inference.predictions import Prediction
from fnf_tf.utils import files
from fnf_tf.utils.errors import UserError
from fnf_tf.utils.files import Path

DRIFT_REFERENCE_FILE = "drift_reference.npz"
# The sources of held-out rows: --data of `finetune`, its --extra_data, and --data of `adapt`.
MAIN_SOURCE, EXTRA_SOURCE, ADAPTED_SOURCE = range(3)
_MAX_STRATUM_ROWS = 1000
_RAW_SCORE_PREFIX = "raw_scores/"
_VOCABULARY_KEY = "vocabulary"

# Arrays with one row per article, by name.
type Columns = dict[str, np.ndarray]


def tabulate_predictions(predictions: Sequence[Prediction]) -> Columns:
    """Returns the columns that depend on the calibration: `predicted`, `confidence` and `reason`."""
    return {
        "predicted": np.array([list(row.probabilities).index(row.label) for row in predictions], np.int32),
        "confidence": np.array([max(row.probabilities.values()) for row in predictions], np.float32),
        "reason": np.array([row.reason or "" for row in predictions], str),
    }


def tabulate_word_counts(word_counts: Sequence[int], new_word_counts: Sequence[int]) -> Columns:
    """Returns the columns that depend on the text: `word_count` and `new_word_fraction`."""
    return {
        "word_count": np.array(word_counts, np.int32),
        "new_word_fraction": (np.array(new_word_counts) / np.maximum(word_counts, 1)).astype(np.float32),
    }


@dataclasses.dataclass(frozen=True)
class DriftReference:
    """The reference statistics of a detector. Start from `DriftReference()`, then `add_rows` and `set_predictions`.

    Args:
        vocabulary: The words of the training texts.
        columns: For each held-out row: its `label`, `source` and `update_count`, the columns of
            `tabulate_word_counts` and `tabulate_predictions`, and its raw scores, from which a new calibration
            recomputes the predictions.
    """

    vocabulary: HashedVocabulary = dataclasses.field(default_factory=HashedVocabulary)
    columns: Columns = dataclasses.field(default_factory=dict)

    @property
    def raw_scores(self) -> Columns:
        return {
            name.removeprefix(_RAW_SCORE_PREFIX): values
            for name, values in self.columns.items()
            if name.startswith(_RAW_SCORE_PREFIX)
        }

    @property
    def strata(self) -> np.ndarray:
        """Each row's stratum index, from 0. A stratum is one class of one source."""
        return _index_strata(self.columns)

    @property
    def update_counts(self) -> np.ndarray:
        """How many times the model has been updated since each row was scored."""
        return self.columns.get("update_count", np.zeros(len(self.columns.get("label", ())), np.int32))

    def add_rows(
        self,
        training_texts: Sequence[str],
        held_out: Examples,
        raw_scores: Mapping[str, np.ndarray],
        sources: np.ndarray | int,
    ) -> "DriftReference":
        """Returns the reference with more words and rows, and without predictions.

        Args:
            training_texts: The raw texts that the model was trained on since this reference was built.
            held_out: Raw texts, with their labels. One that is also in `training_texts`, as in cross-validation, is
                compared with the vocabulary of the other texts.
            raw_scores: Their scores by name, from a model that was not trained on them.
            sources: The source of each row, or of all.
        """
        document_counts, trained = count_documents(training_texts), set(training_texts)
        word_counts, new_word_counts = [], []
        for text in held_out.texts:
            buckets = hash_words(split_words(text))
            is_known = self.vocabulary.bitmap[buckets] | (document_counts[buckets] > (text in trained))
            word_counts.append(len(buckets))
            new_word_counts.append(int(np.sum(~is_known)))
        added = {
            "label": held_out.labels,
            "update_count": np.zeros(len(held_out.texts), np.int32),
            "source": np.broadcast_to(sources, len(held_out.texts)),
            **tabulate_word_counts(word_counts, new_word_counts),
            **{_RAW_SCORE_PREFIX + name: np.asarray(values) for name, values in raw_scores.items()},
        }
        # A file may be sorted by outlet or date, and only the last rows of a large stratum are kept.
        order = np.random.default_rng(0).permutation(len(held_out.texts))
        earlier = {**self.columns, "update_count": self.update_counts + 1}
        columns = {
            name: np.concatenate([earlier.get(name, values[:0]), values[order]]) for name, values in added.items()
        }
        vocabulary = HashedVocabulary(self.vocabulary.bitmap | (document_counts > 0))
        return DriftReference(vocabulary, _truncate_strata(columns))

    def pad_branches(self, num_branches: int) -> "DriftReference":
        """Returns the reference with logits of 0 for any branch that was added to the model."""
        logits = self.raw_scores["logits"]
        padded = np.pad(logits, [(0, 0), (0, num_branches - logits.shape[1]), (0, 0)])
        return dataclasses.replace(self, columns={**self.columns, f"{_RAW_SCORE_PREFIX}logits": padded})

    def set_predictions(self, predictions: Sequence[Prediction]) -> "DriftReference":
        """Returns the reference with the `predictions` that the detector's calibration makes of `raw_scores`."""
        return dataclasses.replace(self, columns={**self.columns, **tabulate_predictions(predictions)})

    def save(self, directory: Path) -> None:
        """Writes `DRIFT_REFERENCE_FILE` in `directory`."""
        content = io.BytesIO()
        arrays = {**self.columns, _VOCABULARY_KEY: np.packbits(self.vocabulary.bitmap)}
        np.savez_compressed(content, allow_pickle=False, **arrays)
        files.write_atomically(directory / DRIFT_REFERENCE_FILE, content.getvalue())

    @classmethod
    def load(cls, directory: Path) -> "DriftReference | None":
        """Reads `DRIFT_REFERENCE_FILE` in `directory`. Returns None if there is none, as in format 3 and earlier."""
        path = directory / DRIFT_REFERENCE_FILE
        if not path.exists():
            return None
        try:
            columns = dict(np.load(io.BytesIO(path.read_bytes()), allow_pickle=False))
            vocabulary = HashedVocabulary(np.unpackbits(columns.pop(_VOCABULARY_KEY)).astype(bool))
        except (ValueError, KeyError, EOFError, zipfile.BadZipFile, zlib.error):
            raise UserError(f"{path} is damaged. Restore it, or export the detector again.") from None
        return cls(vocabulary, columns)


def _index_strata(columns: Columns) -> np.ndarray:
    return np.unique(np.stack([columns["source"], columns["label"]], axis=1), axis=0, return_inverse=True)[1]


def _truncate_strata(columns: Columns) -> Columns:
    strata = _index_strata(columns)
    rows = np.concatenate([np.flatnonzero(strata == stratum)[-_MAX_STRATUM_ROWS:] for stratum in np.unique(strata)])
    return {name: values[rows] for name, values in columns.items()}
