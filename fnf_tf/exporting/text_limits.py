"""Fits the limits outside which a text is too short, or out of distribution."""

import collections
import dataclasses

import numpy as np
import scipy.stats
import tensorflow as tf

from fnf_tf.data.labelled.examples import Examples
from fnf_tf.data.pipelines.tokens import chunk_texts, tokenize_articles
from fnf_tf.exporting.ood_scores import split_prefix_words
from fnf_tf.exporting.raw_scores import RawScores
from fnf_tf.models.calibration import Calibration
from fnf_tf.models.compaction import is_compact
from fnf_tf.models.registry import FAMILIES
from fnf_tf.models.storage import StoredModel
from fnf_tf.tokenization.claims import is_single_claim
from fnf_tf.tokenization.normalizer import count_visible_characters
from fnf_tf.tokenization.tokenizer import Tokenizer

_NUM_COMMON_WORDS = 5
_NUM_DEVIATIONS = 2.5
# A text is too short below this fraction of the shortest training texts' length, up to this many characters.
_SHORT_FRACTION, _MAX_MIN_CHARACTERS = 0.75, 100
# A model judges single claims if, in every class, they are this fraction of the training rows or this many.
_MIN_CLAIM_FRACTION, _MIN_CLAIM_COUNT = 0.4, 200


def compute_text_statistics(model: StoredModel, train: Examples) -> Calibration:
    """Returns a calibration with the length limits, common words and token counts of the cleaned `train` texts."""
    word_counts: collections.Counter[bytes] = collections.Counter()
    lengths, is_claim = [], []
    for text in map(tf.constant, chunk_texts(train.texts)):
        word_counts.update(split_prefix_words(text).flat_values.numpy())
        lengths += count_visible_characters(text).numpy().tolist()
        is_claim += is_single_claim(text).numpy().tolist()
    words = [word.decode() for word, _ in word_counts.most_common(10 * _NUM_COMMON_WORDS)]
    token_counts = None
    # For a large encoder, the context gain's second pass would double the cost of scoring.
    has_context_gain = FAMILIES[model.config.family].pretraining_task and not is_compact(model)
    if model.vocabulary and has_context_gain and "lm_head" not in model.missing_heads:
        token_ids = tokenize_articles(Tokenizer(model.vocabulary), train.texts).ids
        token_counts = np.bincount(token_ids, minlength=model.vocabulary_size)
    min_claim_counts = np.minimum(_MIN_CLAIM_FRACTION * np.bincount(train.labels), _MIN_CLAIM_COUNT)
    return Calibration(
        min_characters=int(min(_SHORT_FRACTION * np.quantile(lengths, 0.01), _MAX_MIN_CHARACTERS)),
        abstains_on_claims=bool(np.any(np.bincount(train.labels, is_claim) < min_claim_counts)),
        common_words=tuple(word for word in words if any(map(str.isalpha, word)))[:_NUM_COMMON_WORDS],
        token_counts=token_counts,
    )


def fit_ood_limits(calibration: Calibration, validation: RawScores) -> Calibration:
    """Adds the limits of both out-of-distribution scores to `calibration`."""
    has_context_gain = calibration.token_counts is not None
    return dataclasses.replace(
        calibration,
        min_common_fraction=_compute_lower_limit(validation.common_fraction),
        min_context_gain=_compute_lower_limit(validation.context_gain) if has_context_gain else None,
    )


def _compute_lower_limit(values: np.ndarray) -> float:
    """Well below the median for their spread, and no more than a third of it. A quantile would need more rows."""
    median, spread = np.median(values), scipy.stats.median_abs_deviation(values, scale="normal")
    return round(float(min(median - _NUM_DEVIATIONS * spread, median - abs(median) * 2 / 3)), 4)
