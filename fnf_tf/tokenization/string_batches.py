"""Runs TensorFlow's string ops on Python strings, in batches that bound their memory."""

from collections.abc import Callable, Iterator, Sequence

import tensorflow as tf

_BATCH_SIZE = 256


def batch_texts(texts: Sequence[str]) -> Iterator[tf.Tensor]:
    """Yields `texts` in order, as string tensors of shape `(batch_size,)`."""
    return (tf.constant(texts[start : start + _BATCH_SIZE], tf.string) for start in range(0, len(texts), _BATCH_SIZE))


def map_texts(transform: Callable[[tf.Tensor], tf.Tensor], texts: Sequence[str]) -> list[str]:
    """Applies `transform`, an element-wise function of a string tensor, to `texts`."""
    return [text.decode() for batch in batch_texts(texts) for text in transform(batch).numpy()]
