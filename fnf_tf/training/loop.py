"""The outer loop of every run: steps, validation, checkpoints, and resuming from them."""

import logging
import time
from collections.abc import Iterable
from typing import Any

import numpy as np

from fnf_tf.config.execution import Execution
from fnf_tf.training.checkpoints import Checkpoints, Progress, Tensors
from fnf_tf.training.cluster import Cluster
from fnf_tf.training.reporting import Reporter, open_reporter
from fnf_tf.training.schedules import Schedule, StepSettings
from fnf_tf.training.steps import StepRunner
from fnf_tf.training.tasks.base import Task
from fnf_tf.utils.errors import UserError
from fnf_tf.utils.files import Path

logger = logging.getLogger(__name__)


class Trainer[Data]:
    """Trains one task. It writes nothing before `fit`.

    Args:
        task: The model, with its batches and losses.
        train: The training data, of the type that the task takes.
        validation: The data that chooses the best checkpoint.
        cluster: The devices.
        execution: Micro-batch size, XLA, and the checkpoint and logging intervals.
    """

    def __init__(self, task: Task[Data], train: Data, validation: Data, cluster: Cluster, execution: Execution) -> None:
        self.task, self._train, self._cluster, self._execution = task, train, cluster, execution
        self._train_batches = task.create_batches(train, training=True)
        self._validation_batches = task.create_batches(validation, training=False)
        self.schedule = Schedule(
            task.training_config, self._train_batches.steps_per_epoch, len(task.model.get_layer_groups())
        )
        self._runner = StepRunner(task, cluster, execution)
        self._progress = Progress()
        self._best_weights: Tensors = {}

    def fit(self, directory: Path) -> Progress:
        """Trains from the last checkpoint in `directory`, then restores the weights that validated best."""
        checkpoints = Checkpoints(directory / "checkpoints")
        self.task.initialize_weights(self._train)
        self._resume(checkpoints)
        if not self._is_finished():
            log_directory = directory / "logs" if self._cluster.is_chief else None
            with open_reporter(
                log_directory, self._progress.step, self.schedule.steps, self._execution.log_steps
            ) as reporter:
                self._run_steps(checkpoints, reporter)
        self._assign_tensors(self._best_weights)
        self.task.finalize_weights(self._train)
        return self._progress

    def evaluate(self, data: Data) -> dict[str, float]:
        return self._runner.evaluate(self.task.create_batches(data, training=False))

    def _resume(self, checkpoints: Checkpoints) -> None:
        if checkpoint := checkpoints.load_latest():
            self._progress, tensors, best = checkpoint
            if tensors.keys() != self._runner.get_variables().keys():
                raise UserError("The checkpoints in the run directory are of another model. Pass a new --output_dir.")
            self._assign_tensors(tensors)
            self._best_weights = _select_model_weights(best)
            logger.info("Resuming after step %d of %d.", self._progress.step, self.schedule.steps)
        if not self._cluster.is_equal_on_all_workers(self._progress.step):
            raise UserError("The workers see different checkpoints. Give them one shared --output_dir.")

    def _is_finished(self) -> bool:
        stops_early = 0 < self.task.training_config.patience <= self._progress.validations_since_best
        return self._progress.step >= self.schedule.steps or stops_early

    def _run_steps(self, checkpoints: Checkpoints, reporter: Reporter) -> None:
        training_config, progress, schedule = self.task.training_config, self._progress, self.schedule
        batches = iter(
            self._runner.input_pipeline.distribute_batches(
                self._train_batches, training=True, seed=training_config.seed, first_step=progress.step
            )
        )
        eval_steps = training_config.eval_steps or schedule.stage_steps
        while not self._is_finished():
            started, settings = time.perf_counter(), self._list_next_settings(eval_steps)
            results = self._runner.train_steps(batches, settings)
            progress.seconds += time.perf_counter() - started
            for metrics, step_settings in zip(results, settings, strict=True):
                progress.step += 1
                progress.tokens += metrics["tokens"]
                self._require_finite(metrics.values())
                progress.add_losses(metrics, schedule.steps_per_epoch)
                metrics["learning_rate"] = step_settings.rates[-1]
            reporter.report_steps(progress.step, results)
            should_validate = progress.step % eval_steps == 0 or progress.step == schedule.steps
            if should_validate or progress.step % self._execution.checkpoint_steps == 0:
                tensors = {name: variable.numpy() for name, variable in self._runner.get_variables().items()}
                self._require_finite(tensors.values())
                if should_validate:
                    self._validate(tensors, reporter)
                if self._cluster.is_chief:
                    checkpoints.save(tensors, progress)

    def _list_next_settings(self, eval_steps: int) -> list[StepSettings]:
        """Returns the steps of the next call, which ends before any validation, checkpoint or unfreezing."""
        execution, step = self._execution, self._progress.step
        steps_per_call = execution.steps_per_call or (1 if self._cluster.device == "CPU" else execution.log_steps)
        intervals = (steps_per_call, eval_steps, execution.checkpoint_steps, self.schedule.steps)
        step_count = min(interval - step % interval for interval in intervals)
        settings = list(map(self.schedule.compute_step_settings, range(step, step + step_count)))
        return [item for item in settings if item.frozen_groups == settings[0].frozen_groups]

    def _validate(self, tensors: Tensors, reporter: Reporter) -> None:
        progress, criterion = self._progress, self.task.criterion
        metrics = self._runner.evaluate(self._validation_batches)
        self._require_finite(metrics.values())
        is_best = not progress.best or metrics[criterion] < progress.best[criterion]
        progress.validations_since_best = 0 if is_best else progress.validations_since_best + 1
        if is_best:
            progress.best, progress.best_step, self._best_weights = (
                metrics,
                progress.step,
                _select_model_weights(tensors),
            )
        reporter.report_validation(progress.step, metrics, is_best)

    def _require_finite(self, values: Iterable[Any]) -> None:
        if not all(np.isfinite(value).all() for value in values):
            raise UserError(
                f"The loss is not finite at step {self._progress.step}, so training stopped; earlier checkpoints "
                "are kept. Lower --learning_rate, and pass a new --output_dir."
            )

    def _assign_tensors(self, tensors: Tensors) -> None:
        variables = self._runner.get_variables()
        for name, value in tensors.items():
            variables[name].assign(value)


def _select_model_weights(tensors: Tensors) -> Tensors:
    return {name: value for name, value in tensors.items() if name.startswith("model/")}
