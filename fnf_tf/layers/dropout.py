"""Stateless dropout, whose masks depend on neither replicas nor micro-batches."""

import math
from collections.abc import Callable, Sequence

import tensorflow as tf
from keras import ops

from fnf_tf.layers.matmul import is_cpu_xla

_GOLDEN_RATIO = 0x9E3779B1
# The shifts and multipliers of MurmurHash3's finaliser.
_MIX_ROUNDS = ((16, 0x85EBCA6B), (13, 0xC2B2AE35), (16, 1))


class DropoutRng:
    """The randomness of one forward pass. `INFERENCE`, which has no seed, applies no dropout.

    A mask is a hash of the seed, the row's index and the number of earlier calls in the pass. So there is no state to
    save in a checkpoint, and XLA fuses the mask into its neighbours.

    Args:
        seed: Scalar int32 tensor, or None for inference.
        row_indexes: int32 tensor of shape `(batch_size,)`: each row's index in the global batch.
    """

    def __init__(self, seed: tf.Tensor | None = None, row_indexes: tf.Tensor | None = None) -> None:
        self.training = seed is not None
        # New values of non-trainable variables, by path. A compiled step on several replicas cannot assign them.
        self.updates: dict[str, tf.Tensor] = {}
        self._seed, self._row_indexes, self._call_count = seed, row_indexes, 0

    @classmethod
    def create(cls, training: bool | None, batch: tf.Tensor) -> "DropoutRng":
        """Converts Keras's `training` argument, with a seed from TensorFlow's global generator."""
        return cls(draw_seed()[0], tf.range(ops.shape(batch)[0])) if training else INFERENCE

    def dropout(self, values: tf.Tensor, rate: float, row_shape: Sequence[int] | None = None) -> tf.Tensor:
        """Applies dropout to `values`, which holds the batch's rows in order.

        With `row_shape`, each row's mask has that shape and is broadcast.
        """
        if not (self.training and rate):
            return values
        keys = self._draw_row_keys()
        (batch_size,) = ops.shape(keys)
        shape = ops.shape(values) if row_shape is None else (batch_size, *row_shape)
        index_terms = _split_indexes(math.prod(shape) // batch_size, shape[-1] if len(shape) > 1 else 1)
        return _apply_mask(values, rate, keys[:, None, None], index_terms, shape)

    def create_partial_dropout(self, rate: float) -> Callable[[tf.Tensor, Sequence[tf.Tensor]], tf.Tensor]:
        """Returns one `dropout` call as a function, for a tensor of which only parts are ever computed.

        It takes a part, and terms that broadcast to its shape and sum to each element's flat index in its whole row.
        The first term has the shape `(batch_size or 1, ...)`, and the highest rank.
        """
        if not (self.training and rate):
            return lambda values, _: values
        keys = self._draw_row_keys()
        return lambda values, terms: _apply_mask(
            values, rate, tf.reshape(keys, [-1] + [1] * (terms[0].shape.rank - 1)), terms, ops.shape(values)
        )

    def drop_weights(self, values: tf.Tensor, rate: float) -> tf.Tensor:
        """Applies one mask for the whole global batch."""
        if not (self.training and rate):
            return values
        index_terms = _split_indexes(math.prod(values.shape), values.shape[-1])
        return _apply_mask(values, rate, self._draw_key(), index_terms, values.shape)

    def _draw_row_keys(self) -> tf.Tensor:
        return _hash_bits(self._draw_key() + tf.cast(self._row_indexes, tf.uint32))

    def _draw_key(self) -> tf.Tensor:
        self._call_count += 1
        return _hash_bits(_hash_bits(tf.cast(self._seed, tf.uint32)) + self._call_count)


INFERENCE = DropoutRng()


def draw_seed() -> tf.Tensor:
    """Returns an int32 seed of shape `(2,)` for stateless ops. `keras.utils.set_random_seed` makes it repeat."""
    return tf.random.uniform([2], maxval=tf.int32.max, dtype=tf.int32)


def _split_indexes(count: int, last_dim: int) -> tuple[tf.Tensor, tf.Tensor]:
    """Returns a column and a row whose sum is `range(count)`, in rows of `last_dim`."""
    return tf.range(count // last_dim)[:, None] * last_dim, tf.range(last_dim)


def _apply_mask(
    values: tf.Tensor, rate: float, keys: tf.Tensor, index_terms: Sequence[tf.Tensor], shape: Sequence[int]
) -> tf.Tensor:
    # The terms' sum is folded into a constant as large as a row. A CPU reads that faster than it broadcasts them.
    for term in [sum(index_terms)] if is_cpu_xla() else index_terms:
        keys += tf.cast(term, tf.uint32) * tf.constant(_GOLDEN_RATIO, tf.uint32)
    # The keys are well mixed and only the top bits count, so one round is enough here, where the time goes.
    draws = _mix_bits(keys, *_MIX_ROUNDS[0])
    is_kept = tf.reshape(draws >= tf.constant(int(rate * 2**32), tf.uint32), shape)
    return tf.where(is_kept, values * (1 / (1 - rate)), tf.zeros((), values.dtype))


def _hash_bits(bits: tf.Tensor) -> tf.Tensor:
    for shift, multiplier in _MIX_ROUNDS:
        bits = _mix_bits(bits, shift, multiplier)
    return bits


def _mix_bits(bits: tf.Tensor, shift: int, multiplier: int) -> tf.Tensor:
    return tf.bitwise.bitwise_xor(bits, tf.bitwise.right_shift(bits, shift)) * tf.constant(multiplier, tf.uint32)
