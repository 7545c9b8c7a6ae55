"""The interface between a task and the training loop."""

import abc
from typing import Any, ClassVar

import keras
import numpy as np
import tensorflow as tf

from fnf_tf.config.models import TransformerConfig
from fnf_tf.config.training import TrainingConfig
from fnf_tf.data.pipelines.batches import Batches, Features
from fnf_tf.layers.dropout import DropoutRng
from fnf_tf.models.losses import WeightedSums


class Task[Data](abc.ABC):
    """Create it under the strategy's scope, like its model.

    Args:
        model: A `MultitaskModel`.
        vocabulary: Its vocabulary, or None.
        training_config: The hyperparameters.
    """

    # The validation metric whose lowest value marks the best checkpoint.
    criterion: ClassVar[str] = "loss"
    supports_xla: ClassVar[bool] = True

    def __init__(self, model: Any, vocabulary: Any, training_config: TrainingConfig) -> None:
        self.model, self.vocabulary, self.training_config = model, vocabulary, training_config
        # A step replaces each of these with the sum of its `DropoutRng.updates` over all micro-batches.
        self.state: list[keras.Variable] = []
        self.uses_all_reduce = False
        # An LSTM is fastest with as many rows as there are.
        self.prefers_micro_batches = isinstance(model.config, TransformerConfig)

    @abc.abstractmethod
    def create_batches(self, data: Data, training: bool) -> Batches: ...

    @abc.abstractmethod
    def compute_losses(self, batch: Features, rng: DropoutRng) -> WeightedSums:
        """Runs the model. In training it returns only losses, whose sum is minimised; otherwise metrics too."""

    def summarize_metrics(self, totals: dict[str, np.ndarray]) -> dict[str, float]:
        """Turns the `WeightedSums` of a whole evaluation into means."""
        means = {name: float(total / max(weight, 1e-9)) for name, (total, weight) in totals.items()}
        return {"loss": sum(mean for name, mean in means.items() if name.endswith("_loss")), **means}

    def count_tokens(self, batch: Features) -> tf.Tensor:
        return tf.reduce_sum(tf.cast(batch["input_mask"] > 0, tf.float32))

    def initialize_weights(self, train: Data) -> None:  # noqa: B027
        """Before training, sets the weights that come from the data without gradients."""

    def finalize_weights(self, train: Data) -> None:  # noqa: B027
        """After training, sets the weights that come from the trained model."""
