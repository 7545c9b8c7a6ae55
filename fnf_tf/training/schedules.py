"""How the rates, the loss weight and the frozen layers change over a run. Computed in Python for each step."""

import dataclasses
import math

from fnf_tf.config.training import FinetuneTrainingConfig, TrainingConfig

# ULMFiT's slanted triangle starts and ends this many times below its peak.
_SLANT_RATIO = 32
# Gradual unfreezing unfreezes one more group in each of this many epochs, and then all.
_UNFREEZING_STAGES = 3


@dataclasses.dataclass(frozen=True)
class StepSettings:
    """`rates` and `updates` have an entry for each group of layers, bottom first."""

    rates: list[float]
    # The updates that a group will have had, this step's included.
    updates: list[int]
    beta_1: float
    lm_weight: float

    @property
    def frozen_groups(self) -> int:
        return sum(count < 1 for count in self.updates)


@dataclasses.dataclass(frozen=True)
class Schedule:
    """The length of a run, and each step's settings.

    Args:
        training_config: The hyperparameters.
        steps_per_epoch: The number of batches in the training data.
        num_groups: The number of layer groups.
    """

    training_config: TrainingConfig
    steps_per_epoch: int
    num_groups: int

    @property
    def steps(self) -> int:
        return self.training_config.train_steps or max(
            self.training_config.epochs * self.steps_per_epoch, self.training_config.min_train_steps
        )

    @property
    def stage_steps(self) -> int:
        """An epoch, or several where `min_train_steps` repeats a small data set."""
        return (
            self.steps_per_epoch if self.training_config.train_steps else -(-self.steps // self.training_config.epochs)
        )

    def compute_step_settings(self, step: int) -> StepSettings:
        """`step` counts from 0."""
        training_config, lr_multiplier = self.training_config, self._compute_lr_multiplier(step)
        peak_fraction = (
            (1 + lr_multiplier * (_SLANT_RATIO - 1)) / _SLANT_RATIO
            if training_config.schedule == "slanted"
            else lr_multiplier
        )
        ratio, unfreezes_gradually, lm_weight = 1.0, False, 1.0
        if isinstance(training_config, FinetuneTrainingConfig):
            ratio, unfreezes_gradually = training_config.layer_rate_ratio, training_config.gradual_unfreezing
            lm_weight = training_config.lm_weight * (
                1 - (1 - training_config.lm_weight_decay_to) * step / max(self.steps - 1, 1)
            )
        depths = range(self.num_groups - 1, -1, -1)
        frozen_epochs = [min(depth, _UNFREEZING_STAGES) if unfreezes_gradually else 0 for depth in depths]
        return StepSettings(
            rates=[training_config.learning_rate * peak_fraction / ratio**depth for depth in depths],
            updates=[step + 1 - epochs * self.stage_steps for epochs in frozen_epochs],
            beta_1=training_config.beta_1 - training_config.beta_1_dip * lr_multiplier,
            lm_weight=lm_weight,
        )

    def _compute_lr_multiplier(self, step: int) -> float:
        """Rises from 0 to 1 over the warm-up, then decays."""
        warmup = self.training_config.warmup_steps or int(self.training_config.warmup_fraction * self.steps)
        if step < warmup:
            return (step + (self.training_config.schedule != "slanted")) / warmup
        if self.training_config.schedule == "constant":
            return 1.0
        decay_fraction = (step - warmup) / (self.steps - warmup)
        return (
            (1 + math.cos(math.pi * decay_fraction)) / 2
            if self.training_config.schedule == "cosine"
            else 1 - decay_fraction
        )
