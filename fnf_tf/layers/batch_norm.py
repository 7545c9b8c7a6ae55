"""Batch normalisation over the non-padding segments of all replicas."""

from typing import Any

import keras
import tensorflow as tf
from keras import ops

from fnf_tf.layers.dropout import DropoutRng

# The moving averages span about this many steps.
_AVERAGE_STEPS = 10
_EPSILON = 1e-5


class BatchNorm(keras.Layer):
    """Leaves its new moving averages in `rng.updates`.

    Keras's layer assigns them as it runs, which a compiled step on several replicas cannot do.
    """

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(dtype="float32", **kwargs)

    def build(self, shape: tuple[Any, int]) -> None:
        def add_statistic(name: str, initializer: str, size: int = shape[-1]) -> keras.Variable:
            return self.add_weight((size,), initializer, trainable=False, aggregation="only_first_replica", name=name)

        self.gamma = self.add_weight(shape[-1:], "ones", name="gamma")
        self.beta = self.add_weight(shape[-1:], "zeros", name="beta")
        self.moving_mean = add_statistic("moving_mean", "zeros")
        self.moving_variance = add_statistic("moving_variance", "ones")
        self.steps = add_statistic("steps", "zeros", size=1)

    def call(self, values: tf.Tensor, is_present: tf.Tensor, rng: DropoutRng) -> tf.Tensor:
        """Normalises `values`, of shape `(batch_size, max_segments, units)`, over the segments that `is_present`."""
        mean, variance = self.moving_mean, self.moving_variance
        if rng.training and self.trainable:
            weights = ops.cast(is_present, "float32")[..., None]
            count = ops.maximum(_sum_globally(weights), 1)
            mean = _sum_globally(weights * values) / count
            variance = _sum_globally(weights * ops.square(values - mean)) / count
            # The first step replaces the initial values, which an LSTM's small outputs would take long to outweigh.
            steps = rng.updates[self.steps.path] = ops.minimum(self.steps + 1, _AVERAGE_STEPS)
            for average, latest in ((self.moving_mean, mean), (self.moving_variance, variance)):
                rng.updates[average.path] = average + (latest - average) / steps
        return (values - mean) * ops.rsqrt(variance + _EPSILON) * self.gamma + self.beta


def _sum_globally(values: tf.Tensor) -> tf.Tensor:
    total, replica = ops.sum(values, axis=(0, 1)), tf.distribute.get_replica_context()
    return replica.all_reduce("SUM", total) if replica.num_replicas_in_sync > 1 else total
