"""All that a stored model computes from raw articles, before calibration."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from fnf_tf.data.pipelines.tokens import chunk_texts
from fnf_tf.exporting.ood_scores import compute_common_fraction
from fnf_tf.exporting.scorers import BranchScorer
from fnf_tf.models.storage import StoredModel
from fnf_tf.models.weights import assign_weights
from fnf_tf.tokenization.claims import is_single_claim
from fnf_tf.tokenization.normalizer import count_visible_characters

_CHUNK_CHARACTERS = 500_000


class RawScores(NamedTuple):
    """Each field has a row for each article."""

    logits: tf.Tensor  # (batch_size, num_branches, num_classes)
    character_count: tf.Tensor
    is_claim: tf.Tensor
    common_fraction: tf.Tensor
    context_gain: tf.Tensor

    def select_rows(self, rows: np.ndarray) -> "RawScores":
        """For fields that are NumPy arrays."""
        return RawScores(*(values[rows] for values in self))


class ScoreExtractor:
    """Maps a tensor of raw strings to `RawScores`.

    Args:
        model: The branches. Of its calibration, only the common words and the token counts are used.
    """

    def __init__(self, model: StoredModel) -> None:
        self._common_words = model.calibration.common_words
        self._cleaners = [branch.text_cleaner for branch in model.branches]
        self._scorers = [BranchScorer(branch) for branch in model.branches]
        named_weights = [scorer.model.get_named_weights() for scorer in self._scorers]
        self.weight_names = [list(weights) for weights in named_weights]
        # The plain variables and not the Keras models, whose variables TensorFlow Serving would not find.
        self.variables = [variable.value for weights in named_weights for variable in weights.values()]
        # One trace serves every signature, which keeps an export fast to load.
        specs = [tf.TensorSpec([None], tf.string), tf.TensorSpec([], tf.bool)]
        self._traced = tf.function(self._extract_scores, input_signature=specs, autograph=False)

    def __call__(self, text: tf.Tensor, with_context_gain: bool = True) -> RawScores:
        return self._traced(text, with_context_gain)

    def score_texts(self, texts: Sequence[str]) -> RawScores:
        """Scores Python strings, and returns NumPy arrays."""
        chunks = [self(tf.constant(chunk)) for chunk in chunk_texts(texts, _CHUNK_CHARACTERS)]
        return RawScores(*map(np.concatenate, zip(*chunks, strict=True)))

    def assign_weights(self, model: StoredModel) -> None:
        """Takes the weights of `model`, which has the same architecture, and so saves tracing it."""
        for scorer, branch in zip(self._scorers, model.branches, strict=True):
            assign_weights(scorer.model.get_named_weights(), branch.weights)

    def run_heads(self, text: tf.Tensor) -> dict[str, tf.Tensor]:
        return self._scorers[0].run_heads(self._cleaners[0](text))

    def _extract_scores(self, raw_text: tf.Tensor, with_context_gain: tf.Tensor) -> RawScores:
        cleaned = {cleaner: cleaner(raw_text) for cleaner in dict.fromkeys(self._cleaners)}
        texts = [cleaned[cleaner] for cleaner in self._cleaners]
        results = [
            scorer.score_texts(text, with_context_gain) for scorer, text in zip(self._scorers, texts, strict=True)
        ]
        logits, context_gains = zip(*results, strict=True)
        return RawScores(
            tf.stack(logits, axis=1),
            count_visible_characters(texts[0]),
            is_single_claim(texts[0]),
            compute_common_fraction(texts[0], self._common_words),
            context_gains[0],
        )
