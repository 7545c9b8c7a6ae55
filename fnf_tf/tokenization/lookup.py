"""A map from integer keys that is made of constants, so that a server has no table to initialise."""

import numpy as np
import tensorflow as tf

MISSING = -1


class KeyIndex(tf.Module):
    """Maps an int64 vector to the int32 index of each element in `keys`, or to `MISSING`, by binary search."""

    def __init__(self, keys: np.ndarray) -> None:
        super().__init__()
        order = np.argsort(keys, kind="stable")
        self._sorted_keys = tf.constant(np.append(keys[order], np.iinfo(np.int64).max), tf.int64)
        self._indexes = tf.constant(np.append(order, MISSING), tf.int32)

    def __call__(self, queries: tf.Tensor) -> tf.Tensor:
        positions = tf.searchsorted(self._sorted_keys, queries)
        return tf.where(
            tf.gather(self._sorted_keys, positions) == queries, tf.gather(self._indexes, positions), MISSING
        )
