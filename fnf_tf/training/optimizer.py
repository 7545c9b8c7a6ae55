"""Adam with gradient accumulation, for any strategy.

Keras's optimizers clip each replica's gradients before they are summed, and cannot accumulate under a strategy.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from fnf_tf.config.training import FinetuneTrainingConfig, TrainingConfig
from fnf_tf.models.multitask_model import MultitaskModel
from fnf_tf.models.weights import CLASS_HEAD
from fnf_tf.training.schedules import StepSettings


class _Slot(NamedTuple):
    name: str
    group: int
    weight: tf.Variable
    gradient: tf.Variable
    first_moment: tf.Variable
    second_moment: tf.Variable

    @property
    def decays(self) -> bool:
        """Biases and normalisation weights are the vectors."""
        return bool(self.weight.shape.rank > 1)


def create_replica_sum(template: tf.Variable) -> tf.Variable:
    """Returns a zero variable shaped like `template`, of which each replica has its own copy."""
    return tf.Variable(
        tf.zeros(template.shape),
        trainable=False,
        synchronization=tf.VariableSynchronization.ON_READ,
        aggregation=tf.VariableAggregation.SUM,
    )


def read_and_reset(sums: Sequence[tf.Variable]) -> list[tf.Tensor]:
    """On a replica: returns the totals of `create_replica_sum` variables over all replicas, and clears them."""
    if not sums:
        return []
    totals = tf.distribute.get_replica_context().all_reduce("SUM", [variable.read_value() for variable in sums])
    for variable in sums:
        variable.assign(tf.zeros(variable.shape))
    return list(totals)


class Adam:
    """Create it under the strategy's scope. The methods that take `frozen_groups` run on each replica.

    Args:
        model: The model whose trainable weights are updated.
        training_config: Adam's hyperparameters, the weight decay and the clipping norm.
    """

    def __init__(self, model: MultitaskModel, training_config: TrainingConfig) -> None:
        self._training_config = training_config
        groups = model.get_layer_groups()
        group_indexes = {
            variable.path: index for index, group in enumerate(groups) for layer in group for variable in layer.weights
        }
        self._slots = []
        for name, variable in model.get_named_weights().items():
            if variable.trainable:
                moments = (tf.Variable(tf.zeros(variable.shape), trainable=False) for _ in range(2))
                group = group_indexes.get(variable.path, len(groups) - 1)
                self._slots.append(_Slot(name, group, variable.value, create_replica_sum(variable.value), *moments))

    def get_state(self) -> dict[str, tf.Variable]:
        firsts = {f"first_moment/{slot.name}": slot.first_moment for slot in self._slots}
        return {**firsts, **{f"second_moment/{slot.name}": slot.second_moment for slot in self._slots}}

    def get_trainable_weights(self, frozen_groups: int) -> list[tf.Variable]:
        return [slot.weight for slot in self._get_unfrozen_slots(frozen_groups)]

    def accumulate_gradients(self, gradients: Sequence[tf.Tensor | None], frozen_groups: int) -> None:
        """`gradients` match `get_trainable_weights`. A head that the task does not use has none."""
        for slot, gradient in zip(self._get_unfrozen_slots(frozen_groups), gradients, strict=True):
            if gradient is not None:
                slot.gradient.assign_add(gradient)

    def compute_coefficients(self, settings: StepSettings) -> np.ndarray:
        """Returns each group's step size, decay and beta_1, of shape `(num_groups, 3)`, for `apply_gradients`."""
        training_config, rows = self._training_config, []
        for rate, updates in zip(settings.rates, settings.updates, strict=True):
            corrects = training_config.bias_correction and updates > 0
            correction = (
                math.sqrt(1 - training_config.beta_2**updates) / (1 - settings.beta_1**updates) if corrects else 1
            )
            rows.append((rate * correction, rate * training_config.weight_decay, settings.beta_1))
        return np.array(rows, np.float32)

    def collect_gradients(self, frozen_groups: int) -> list[tf.Tensor]:
        """Returns the gradients added since the last call, summed over all replicas."""
        return read_and_reset([slot.gradient for slot in self._get_unfrozen_slots(frozen_groups)])

    def apply_gradients(self, gradients: list[tf.Tensor], coefficients: tf.Tensor, frozen_groups: int) -> tf.Tensor:
        """Takes one step with the result of `collect_gradients`, and returns its norm before clipping."""
        training_config, slots = self._training_config, self._get_unfrozen_slots(frozen_groups)
        if training_config.l2:
            pairs = zip(slots, gradients, strict=True)
            gradients = [
                gradient + training_config.l2 * slot.weight if slot.decays else gradient for slot, gradient in pairs
            ]
        norm = tf.linalg.global_norm(gradients)
        if training_config.clip_norm:
            scale = training_config.clip_norm / tf.maximum(norm, training_config.clip_norm)
            gradients = [gradient * scale for gradient in gradients]
        # All replicas hold the same totals, so each updates its own copy through the handle, with no second exchange.
        for slot, gradient in zip(slots, gradients, strict=True):
            step_size, decay, beta_1 = tf.unstack(coefficients[slot.group])
            if slot.name.startswith(CLASS_HEAD) and isinstance(training_config, FinetuneTrainingConfig):
                step_size *= training_config.class_head_rate_ratio
            if training_config.weight_decay and slot.decays:
                tf.raw_ops.AssignSubVariableOp(resource=slot.weight.handle, value=decay * slot.weight)
            tf.raw_ops.ResourceApplyAdam(
                var=slot.weight.handle,
                m=slot.first_moment.handle,
                v=slot.second_moment.handle,
                beta1_power=0.0,
                beta2_power=0.0,
                lr=step_size,
                beta1=beta_1,
                beta2=training_config.beta_2,
                epsilon=training_config.epsilon,
                grad=gradient,
            )
        return norm

    def _get_unfrozen_slots(self, frozen_groups: int) -> list[_Slot]:
        return [slot for slot in self._slots if slot.group >= frozen_groups]
