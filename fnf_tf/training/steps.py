"""The graph functions of training and evaluation, under any strategy."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from fnf_tf.config.execution import Execution
from fnf_tf.data.pipelines.batches import Batches, Features
from fnf_tf.layers.dropout import INFERENCE, DropoutRng
from fnf_tf.layers.matmul import trace_for_cpu_xla
from fnf_tf.models.losses import WeightedSums, combine_losses
from fnf_tf.training.cluster import Cluster
from fnf_tf.training.input_pipeline import InputPipeline
from fnf_tf.training.micro_batches import get_default_micro_batch_size
from fnf_tf.training.optimizer import Adam, create_replica_sum, read_and_reset
from fnf_tf.training.schedules import StepSettings
from fnf_tf.training.tasks.base import Task


class StepRunner:
    """Owns a task's optimizer and its traced steps.

    Args:
        task: The model, with its batches and losses.
        cluster: The devices.
        execution: Gives `micro_batch_size` and `xla`.
    """

    def __init__(self, task: Task[Any], cluster: Cluster, execution: Execution) -> None:
        self._task, self._cluster, self._strategy = task, cluster, cluster.strategy
        training_config = task.training_config
        default_size = training_config.batch_size
        if task.prefers_micro_batches:
            default_size = get_default_micro_batch_size(cluster, task.model, training_config.sequence_length)
        max_size = execution.micro_batch_size or default_size
        self.input_pipeline = InputPipeline.from_batch_size(cluster, training_config.batch_size, max_size)
        self._evaluation_datasets: dict[Batches, Iterable[Features]] = {}
        with self._strategy.scope():
            self._optimizer = Adam(task.model, training_config)
            self._next_state = {variable.path: create_replica_sum(variable.value) for variable in task.state}
        # XLA cannot compile an all-reduce, which is left between the compiled parts. A TPU compiles everything itself.
        uses_all_reduce = task.uses_all_reduce and cluster.num_replicas > 1
        uses_xla = execution.xla and task.supports_xla and not uses_all_reduce and cluster.device != "TPU"
        self._uses_cpu_xla = uses_xla and cluster.device == "CPU"
        self.compute_gradients = _compile_if(uses_xla, self._compute_gradients)
        self.compute_metrics = _compile_if(uses_xla, self._compute_metrics)
        # A GPU would launch kernels for each variable. On a CPU, compiling these would save less time than it takes.
        compiles_update = uses_xla and cluster.device == "GPU"
        self._update_weights = _compile_if(compiles_update, self._optimizer.apply_gradients)
        compiles_all = compiles_update and cluster.name == "one_device"
        self.add_gradients = _compile_if(compiles_all, self._add_gradients)
        self.update_variables = _compile_if(compiles_all, self._update_variables)

    def get_variables(self) -> dict[str, Any]:
        """Returns all that a checkpoint must hold, by its keys there."""
        weights = {f"model/{name}": variable for name, variable in self._task.model.get_mutable_weights().items()}
        state = {f"state/{variable.path}": variable for variable in self._task.state}
        return {**weights, **state, **self._optimizer.get_state()}

    def train_step(self, batches: Iterator[Features], settings: StepSettings) -> dict[str, float]:
        """Takes one optimizer step. Returns its mean losses, its `tokens` and its `gradient_norm`."""
        coefficients, lm_weight = self._optimizer.compute_coefficients(settings), tf.constant(settings.lm_weight)
        metrics = self._take_step(batches, coefficients, lm_weight, settings.frozen_groups)
        return {name: float(value) for name, value in metrics.items()}

    def train_steps(self, batches: Iterator[Features], settings: Sequence[StepSettings]) -> list[dict[str, float]]:
        """Takes steps that have the same frozen groups in one call, so that the device never waits for Python."""
        if len(settings) == 1:
            return [self.train_step(batches, settings[0])]
        coefficients = tf.constant(np.stack(list(map(self._optimizer.compute_coefficients, settings))))
        lm_weights = tf.constant([step.lm_weight for step in settings])
        metrics = self._take_steps(batches, coefficients, lm_weights, settings[0].frozen_groups)
        columns = (values.numpy().tolist() for values in metrics.values())
        return [dict(zip(metrics, row, strict=True)) for row in zip(*columns, strict=True)]

    def evaluate(self, batches: Batches) -> dict[str, float]:
        """Runs one epoch, always with the same seed, so that results are comparable."""
        # Batches that have fewer rows than training's have longer ones, so their micro-batches shrink to match.
        max_size = max(1, self.input_pipeline.micro_batch_size * batches.size // self._task.training_config.batch_size)
        pipeline = InputPipeline.from_batch_size(self._cluster, batches.size, max_size)
        if batches not in self._evaluation_datasets:
            # Tracing the pipeline takes longer than a small validation does.
            self._evaluation_datasets[batches] = pipeline.distribute_batches(batches, training=False)
        iterator = iter(self._evaluation_datasets[batches])
        totals: dict[str, Any] = {}
        for _ in range(batches.steps_per_epoch * pipeline.accumulation_steps):
            for name, value in self._evaluate_batch(iterator).items():
                totals[name] = totals.get(name, 0) + value.numpy().astype(np.float64)
        return self._task.summarize_metrics(totals)

    def _take_step(
        self, batches: Iterator[Features], coefficients: tf.Tensor, lm_weight: tf.Tensor, frozen_groups: int
    ) -> dict[str, tf.Tensor]:
        results = [
            self._accumulate_gradients(batches, lm_weight, frozen_groups)
            for _ in range(self.input_pipeline.accumulation_steps)
        ]
        sums = {name: tf.add_n([result[name] for result in results]) for name in results[0]}
        return {**sums, "gradient_norm": self._apply_gradients(coefficients, frozen_groups)}

    @tf.function(autograph=False, reduce_retracing=True)
    def _take_steps(
        self, batches: Iterator[Features], coefficients: tf.Tensor, lm_weights: tf.Tensor, frozen_groups: int
    ) -> dict[str, tf.Tensor]:
        sums = self._accumulate_gradients.get_concrete_function(
            batches, lm_weights[0], frozen_groups
        ).structured_outputs
        return tf.map_fn(
            lambda step: self._take_step(batches, step[0], step[1], frozen_groups),
            (coefficients, lm_weights),
            parallel_iterations=1,
            fn_output_signature=dict.fromkeys([*sums, "gradient_norm"], tf.float32),
        )

    def _add_gradients(self, batch: Features, lm_weight: tf.Tensor, frozen_groups: int) -> dict[str, tf.Tensor]:
        """Runs one micro-batch on one replica, and returns its sums."""
        gradients, updates, sums = self.compute_gradients(batch, lm_weight, frozen_groups)
        self._optimizer.accumulate_gradients(gradients, frozen_groups)
        for path, total in self._next_state.items():
            total.assign_add(updates[path])
        return sums

    def _update_variables(self, coefficients: tf.Tensor, frozen_groups: int) -> tf.Tensor:
        """Ends a step on one replica, and returns the gradients' norm."""
        for variable, value in zip(self._task.state, read_and_reset(list(self._next_state.values())), strict=True):
            tf.raw_ops.AssignVariableOp(resource=variable.value.handle, value=value)
        return self._update_weights(self._optimizer.collect_gradients(frozen_groups), coefficients, frozen_groups)

    def _compute_gradients(self, batch: Features, lm_weight: tf.Tensor, frozen_groups: int) -> tuple[Any, ...]:
        rng = DropoutRng(batch["seeds"][0], batch["row_indexes"])
        weights = self._optimizer.get_trainable_weights(frozen_groups)
        with trace_for_cpu_xla(self._uses_cpu_xla):
            with tf.GradientTape(watch_accessed_variables=False) as tape:
                tape.watch(weights)
                losses = {name: total for name, (total, _) in self._task.compute_losses(batch, rng).items()}
                objective = combine_losses(losses, lm_weight)
            gradients = tape.gradient(objective, weights)
        # TPUs need dense gradients, and an embedding's is sparse.
        gradients = [gradient if gradient is None else tf.convert_to_tensor(gradient) for gradient in gradients]
        return gradients, rng.updates, {**losses, "loss": objective, "tokens": self._task.count_tokens(batch)}

    def _compute_metrics(self, batch: Features) -> WeightedSums:
        return self._task.compute_losses(batch, INFERENCE)

    @tf.function(autograph=False)
    def _accumulate_gradients(self, batches: Iterator[Features], lm_weight: tf.Tensor, frozen_groups: int) -> Any:
        def run_replica(batch: Features, lm_weight: tf.Tensor) -> Any:
            return self.add_gradients(batch, lm_weight, frozen_groups)

        return self._sum_replicas(self._strategy.run(run_replica, (next(batches), lm_weight)))

    @tf.function(autograph=False)
    def _apply_gradients(self, coefficients: tf.Tensor, frozen_groups: int) -> tf.Tensor:
        norms = self._strategy.run(lambda values: self.update_variables(values, frozen_groups), (coefficients,))
        return self._strategy.experimental_local_results(norms)[0]

    @tf.function(autograph=False)
    def _evaluate_batch(self, batches: Iterator[Features]) -> dict[str, tf.Tensor]:
        def run_replica(batch: Features) -> dict[str, tf.Tensor]:
            return {name: tf.stack(pair) for name, pair in self.compute_metrics(batch).items()}

        return self._sum_replicas(self._strategy.run(run_replica, (next(batches),)))

    def _sum_replicas(self, per_replica: dict[str, Any]) -> dict[str, tf.Tensor]:
        return {name: self._strategy.reduce("SUM", values, axis=None) for name, values in sorted(per_replica.items())}


def _compile_if(condition: bool, function: Callable[..., Any]) -> Any:
    return tf.function(function, jit_compile=True, autograph=False) if condition else function
