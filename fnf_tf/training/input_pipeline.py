"""Shards each global batch across the replicas, in micro-batches of one static shape."""

import dataclasses
from collections.abc import Iterable

import tensorflow as tf

from fnf_tf.data.pipelines.batches import Batches, Features
from fnf_tf.training.cluster import Cluster


@dataclasses.dataclass(frozen=True)
class InputPipeline:
    """Every worker builds the whole batch and keeps its own rows, so the data does not depend on the strategy.

    Args:
        cluster: The devices.
        accumulation_steps: The number of micro-batches that each replica runs in a step.
        micro_batch_size: The number of rows in each.
    """

    cluster: Cluster
    accumulation_steps: int
    micro_batch_size: int

    @classmethod
    def from_batch_size(cls, cluster: Cluster, batch_size: int, max_micro_batch_size: int) -> "InputPipeline":
        replica_batch_size = -(-batch_size // cluster.num_replicas)
        accumulation_steps = -(-replica_batch_size // max_micro_batch_size)
        return cls(cluster, accumulation_steps, -(-replica_batch_size // accumulation_steps))

    # Nothing here branches on a tensor, and converting it all would take seconds.
    @tf.autograph.experimental.do_not_convert
    def distribute_batches(
        self, batches: Batches, *, training: bool, seed: int = 0, first_step: int = 0
    ) -> Iterable[Features]:
        """Returns an endless dataset, with the `row_indexes` in the global batch and the `seeds` that dropout needs."""
        padded_size = self.accumulation_steps * self.cluster.num_replicas * self.micro_batch_size

        def create_dataset(context: tf.distribute.InputContext) -> tf.data.Dataset:
            def select_shard(values: tf.Tensor) -> tf.Tensor:
                # Padding rows are all zero, their weights included.
                padding = tf.zeros([padded_size - tf.shape(values)[0], *values.shape[1:]], values.dtype)
                micro_batch_shape = [self.micro_batch_size, *values.shape[1:]]
                shape = [self.accumulation_steps, context.num_input_pipelines, -1, *micro_batch_shape]
                shard = tf.reshape(tf.concat([values, padding], 0), shape)[:, context.input_pipeline_id]
                return tf.reshape(shard, [-1, *micro_batch_shape])

            def shard_batch(step: tf.Tensor, features: Features) -> Features:
                features = _normalize_weights(features) if training else dict(features)
                step_seed = tf.cast((seed * 1_000_003 + step) % 2**31, tf.int32)
                features.update(row_indexes=tf.range(padded_size), seeds=tf.fill([padded_size], step_seed))
                return tf.nest.map_structure(select_shard, features)

            # The repeat tells tf.distribute that no batch is partial, which keeps the shapes static.
            return batches.create_dataset(seed, first_step).map(shard_batch).prefetch(2).unbatch().repeat()

        return self.cluster.strategy.distribute_datasets_from_function(create_dataset)


def _normalize_weights(features: Features) -> Features:
    """With weights that sum to 1 over the global batch, the plain sum of all the gradients is that of the mean."""
    return {
        name: tf.math.divide_no_nan(values, tf.reduce_sum(values)) if name.endswith("_weights") else values
        for name, values in features.items()
    }
