"""Raw strings to the text that a classifier reads. Training, the Keras models and the export all call this."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

import tensorflow as tf

from fnf_tf.tokenization import normalizer
from fnf_tf.tokenization.cased_provenance import mask_cased_provenance
from fnf_tf.tokenization.lexicon import Lexicon
from fnf_tf.tokenization.provenance import mask_provenance
from fnf_tf.tokenization.string_batches import batch_texts, map_texts
from fnf_tf.utils.migrations import CASED_PREPROCESSING_VERSION, PREPROCESSING_VERSION


@dataclasses.dataclass(frozen=True)
class TextCleaner:
    """Normalises text and folds its case, so that no change of typography or letter case changes a score.

    Args:
        hide_provenance: Whether to mask datelines, bylines, source lines and years too.
        lexicon: Tells those from content of the same shape. `fit` learns it.
        version: The rules' version. Version 2 keeps case, and leaves normalising to the tokenizer.

    Example:
        >>> TextCleaner()(tf.constant(["WALANG\\xa0Pasok"]))  # ["walang pasok"]
    """

    hide_provenance: bool = False
    lexicon: Lexicon = Lexicon()
    version: int = PREPROCESSING_VERSION

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> "TextCleaner":
        """The inverse of `dataclasses.asdict`."""
        return cls(**{**values, "lexicon": Lexicon(**values.get("lexicon", {}))})

    @property
    def folds_case(self) -> bool:
        return self.version > CASED_PREPROCESSING_VERSION

    def __call__(self, text: tf.Tensor) -> tf.Tensor:
        """Cleans a string tensor of shape `(batch_size,)`, which may hold invalid UTF-8."""
        if not self.folds_case:
            return mask_cased_provenance(text) if self.hide_provenance else normalizer.repair_utf8(text)
        text = normalizer.fold_case(_normalize_characters(text))
        if self.hide_provenance:
            text = mask_provenance(text, self.lexicon)
        return normalizer.normalize_separators(text)

    def fit(self, texts: Sequence[str]) -> "TextCleaner":
        """Returns a copy with the `lexicon` of the raw training `texts`, if it needs one."""
        if not (self.hide_provenance and self.folds_case):
            return self
        return dataclasses.replace(self, lexicon=Lexicon.learn(map(_normalize_characters, batch_texts(texts))))

    def select_branch_cleaner(self, branch_cleaner: "TextCleaner") -> "TextCleaner":
        """Returns the cleaner of an n-gram branch beside this cleaner's model. In version 2 they share this one."""
        return branch_cleaner if self.folds_case else self

    def clean_texts(self, texts: Sequence[str]) -> list[str]:
        """Cleans Python strings."""
        return map_texts(self, texts)


def _normalize_characters(text: tf.Tensor) -> tf.Tensor:
    return normalizer.normalize_characters(normalizer.restore_spaces(normalizer.repair_utf8(text)))
