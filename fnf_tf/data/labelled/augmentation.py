"""Adds parts of articles to the training data: prefixes with their article's class, and crops with a teacher's."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fnf_tf.data.labelled.examples import Examples

# From a sentence to a few paragraphs, in characters: not every script has spaces to count words by.
_MIN_LENGTH, _MAX_LENGTH = 90, 900
_MIN_CROP_WORDS, _MAX_CROP_WORDS = 20, 70
# For each of an article's crops: whether it starts with the article, and the fraction of its words that is deleted.
_CROP_KINDS = ((True, 0.0), (False, 0.0), (False, 0.15))
NUM_CROPS = len(_CROP_KINDS)
# A class that is less probable than this would add a row to train on, and almost no weight.
_MIN_PROBABILITY = 0.01


class SoftCrops(NamedTuple):
    """Crops, each with its article's row and a teacher's probabilities, of shape `(num_crops, num_classes)`."""

    rows: np.ndarray
    texts: list[str]
    probabilities: np.ndarray


def add_prefixes(examples: Examples, num_prefixes: int, total_weight: float, seed: int) -> Examples:
    """Appends `num_prefixes` prefixes of each article, which together have `total_weight` times its weight."""
    texts = examples.texts * num_prefixes
    lengths = np.exp(np.random.default_rng(seed).uniform(np.log(_MIN_LENGTH), np.log(_MAX_LENGTH), len(texts)))
    prefixes = [_truncate_at_space(text, int(length)) for text, length in zip(texts, lengths, strict=True)]
    prefix_weights = examples.weights * (total_weight / max(num_prefixes, 1))
    weights = np.concatenate([examples.weights, *[prefix_weights] * num_prefixes])
    return Examples(examples.texts + prefixes, np.tile(examples.labels, num_prefixes + 1), weights, len(prefixes))


def create_crops(texts: Sequence[str], rows: np.ndarray) -> tuple[np.ndarray, list[str]]:
    """Returns `NUM_CROPS` crops of each of `texts` at `rows`: each one's row, and its text."""
    rng, crops = np.random.default_rng(0), []
    for is_prefix, deletion_rate in _CROP_KINDS:
        for words in (texts[row].split() for row in rows):
            length = int(rng.integers(_MIN_CROP_WORDS, _MAX_CROP_WORDS))
            start = 0 if is_prefix else rng.integers(max(len(words) - length, 0) + 1)
            crops.append(" ".join(word for word in words[start : start + length] if rng.random() >= deletion_rate))
    return np.tile(rows, NUM_CROPS), crops


def add_soft_crops(examples: Examples, rows: np.ndarray, crops: SoftCrops, total_weight: float) -> Examples:
    """Appends each crop once for each class, weighted by that class's probability.

    Args:
        examples: Its first texts are the articles at `rows`. The crops of other articles are left out.
        rows: Indexes like `crops.rows`.
        crops: Cleaned like `examples`.
        total_weight: The weight of an article's crops together, relative to its own.
    """
    article_weights = dict(zip(rows.tolist(), examples.weights[: len(rows)], strict=True))
    weights = np.array([article_weights.get(row, 0) for row in crops.rows])[:, None] * crops.probabilities
    indexes, labels = np.nonzero((weights > 0) & (crops.probabilities >= _MIN_PROBABILITY))
    return Examples(
        examples.texts + [crops.texts[index] for index in indexes],
        np.concatenate([examples.labels, labels], dtype=np.int32),
        np.concatenate([examples.weights, weights[indexes, labels] * total_weight / NUM_CROPS], dtype=np.float32),
        examples.prefix_count + len(indexes),
    )


def _truncate_at_space(text: str, length: int) -> str:
    space = text.rfind(" ", length // 2, length + 1)
    return text[: space if space > 0 and len(text) > length else length]
