"""A stream of batches in which each is a function of the seed and the step, so that a run resumes at any step."""

import dataclasses
from collections.abc import Callable
from typing import Any

import tensorflow as tf

# Every feature has a row for each row of the batch. One whose name ends in "_weights" weighs a loss.
Features = dict[str, tf.Tensor]


@dataclasses.dataclass(frozen=True)
class Batches:
    """A deterministic, endless sequence of batches. Its seeds are for TensorFlow's stateless random ops.

    Args:
        size: The most rows that a batch has.
        steps_per_epoch: The number of batches in an epoch.
        epoch: Maps a seed to a dataset with a cheap plan of each batch.
        build: Maps a batch's plan and a seed to its features.
    """

    size: int
    steps_per_epoch: int
    epoch: Callable[[tf.Tensor], tf.data.Dataset]
    build: Callable[[Any, tf.Tensor], Features]

    @classmethod
    def from_plan(
        cls,
        row_count: int,
        size: int,
        plan_epoch: Callable[[tf.Tensor], Any],
        build: Callable[[Any, tf.Tensor], Features],
    ) -> "Batches":
        """`plan_epoch(seed)` describes all the rows of an epoch. They are spread evenly, so that no batch is tiny."""
        steps = -(-row_count // size)

        def epoch(seed: tf.Tensor) -> tf.data.Dataset:
            epoch_plan = plan_epoch(seed)

            def get_batch_plan(step: tf.Tensor) -> Any:
                start, end = step * row_count // steps, (step + 1) * row_count // steps
                return tf.nest.map_structure(lambda values: values[start:end], epoch_plan)

            return tf.data.Dataset.range(steps).map(get_batch_plan)

        return cls(size, steps, epoch, build)

    def create_dataset(self, seed: int = 0, first_step: int = 0) -> tf.data.Dataset:
        """Yields (step, features) without end."""

        def derive_seed(purpose: int, index: tf.Tensor) -> tf.Tensor:
            return tf.stack([tf.constant(2 * seed + purpose, tf.int64), index])

        first_epoch, step_in_epoch = divmod(first_step, self.steps_per_epoch)
        batch_plans = tf.data.Dataset.counter(first_epoch).flat_map(lambda epoch: self.epoch(derive_seed(0, epoch)))
        # Dropping a tuned iterator waits for the tuner's thread, which sleeps for up to a minute.
        options = tf.data.Options()
        options.autotune.enabled = False
        return (
            batch_plans.skip(step_in_epoch)
            .enumerate(first_step)
            .map(
                lambda step, batch_plan: (step, self.build(batch_plan, derive_seed(1, step))),
                num_parallel_calls=tf.data.AUTOTUNE,
            )
            .with_options(options)
        )


def split_seed(seed: tf.Tensor, count: int) -> list[tf.Tensor]:
    return list(tf.unstack(tf.random.split(seed, count), count))


def draw_permutation(count: int | tf.Tensor, seed: tf.Tensor) -> tf.Tensor:
    return tf.argsort(tf.random.stateless_uniform([count], seed, dtype=tf.float64), stable=True)


def draw_integers(limits: tf.Tensor, seed: tf.Tensor) -> tf.Tensor:
    """Draws an integer from 0 up to, but not including, each of `limits`; 0 where that is 0."""
    draws = tf.random.stateless_uniform(tf.shape(limits), seed, dtype=tf.float64)
    return tf.cast(draws * tf.cast(limits, tf.float64), tf.int32)
