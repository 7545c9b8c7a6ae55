"""The base class of the Keras models that take raw strings."""

from collections.abc import Callable
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from fnf_tf.config.training import Masking
from fnf_tf.data.pipelines.batches import Features, split_seed
from fnf_tf.layers.dropout import draw_seed
from fnf_tf.models.backbone import Backbone
from fnf_tf.models.losses import create_lm_target_adder, sparse_cross_entropy
from fnf_tf.models.multitask_model import add_heads
from fnf_tf.models.preprocessor import Preprocessor
from fnf_tf.models.storage import StoredModel
from fnf_tf.models.string_inputs import convert_data, convert_strings
from fnf_tf.models.weights import assign_weights

_DEFAULT_LEARNING_RATE = 5e-5


class Task(keras.Model):
    """A preprocessor, a backbone and its heads. It comes compiled with Adam and cross-entropy, as in keras-hub.

    Args:
        backbone: A `Backbone` of any family.
        preprocessor: The `Preprocessor` for its vocabulary.
        num_classes: The size of the class head; 0 for none.
        is_head_used: Whether this task's loss reaches the head weight of a given stored key.
    """

    trainable: bool

    def __init__(
        self,
        backbone: Backbone,
        preprocessor: Preprocessor,
        num_classes: int,
        is_head_used: Callable[[str], bool],
        **kwargs: Any,
    ) -> None:
        super().__init__(**{"dtype": backbone.dtype_policy, **kwargs})
        self.preprocessor = preprocessor
        self.multitask_model = add_heads(backbone, num_classes)
        for name, variable in self._get_head_weights().items():
            # Keras warns about a trainable weight that gets no gradient.
            variable.trainable &= is_head_used(name)
        if not self.trainable:
            self.trainable = False
        # XLA has no string ops.
        self.supports_jit, self.built = False, True
        self.compile()

    @property
    def backbone(self) -> Any:
        return self.multitask_model.backbone

    def compile(self, optimizer: Any = "auto", loss: Any = "auto", **kwargs: Any) -> None:
        """As `keras.Model.compile`. "auto" is Adam at a rate of 5e-5, and cross-entropy on logits."""
        optimizer = keras.optimizers.Adam(_DEFAULT_LEARNING_RATE) if optimizer == "auto" else optimizer
        super().compile(optimizer, sparse_cross_entropy if loss == "auto" else loss, **kwargs)

    def compile_from_config(self, config: dict[str, Any]) -> None:
        # Keras skips this for a model with its own `compile`, and would then drop the saved optimizer state.
        self.compile(**keras.saving.deserialize_keras_object(config))
        self.optimizer.build(self.trainable_variables)

    def __call__(self, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        return super().__call__(convert_strings(inputs), *args, **kwargs)

    def fit(self, x: Any = None, y: Any = None, *args: Any, **kwargs: Any) -> Any:
        if isinstance(data := kwargs.get("validation_data"), tuple | list):
            # A language model's validation data may be the texts alone.
            kwargs["validation_data"] = convert_data(data) if isinstance(data[0], str) else convert_data(*data)
        return super().fit(*convert_data(x, y), *args, **_convert_sample_weight(kwargs))

    def evaluate(self, x: Any = None, y: Any = None, *args: Any, **kwargs: Any) -> Any:
        return super().evaluate(*convert_data(x, y), *args, **_convert_sample_weight(kwargs))

    def predict(self, x: Any, *args: Any, **kwargs: Any) -> Any:
        return super().predict(convert_strings(x), *args, **kwargs)

    def train_on_batch(self, x: Any, y: Any = None, *args: Any, **kwargs: Any) -> Any:
        return super().train_on_batch(*convert_data(x, y), *args, **_convert_sample_weight(kwargs))

    def test_on_batch(self, x: Any, y: Any = None, *args: Any, **kwargs: Any) -> Any:
        return super().test_on_batch(*convert_data(x, y), *args, **_convert_sample_weight(kwargs))

    def predict_on_batch(self, x: Any) -> Any:
        return super().predict_on_batch(convert_strings(x))

    def get_config(self) -> dict[str, Any]:
        layers = {"backbone": self.backbone, "preprocessor": self.preprocessor}
        return {**super().get_config(), **keras.saving.serialize_keras_object(layers)}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Any:
        return cls(**keras.saving.deserialize_keras_object(config))

    @staticmethod
    def _load_backbone(stored: StoredModel, kwargs: dict[str, Any]) -> Backbone:
        """Loads the backbone of `stored`, with those of `kwargs` that are its own. Removes them from `kwargs`."""
        names = kwargs.keys() & {*vars(stored.config), "dtype"}
        return Backbone.from_preset(stored, **{name: kwargs.pop(name) for name in names})

    def _load_heads(self, stored: StoredModel) -> None:
        """Assigns the stored head weights. Those that are absent, or are for other classes, stay random."""
        variables = {
            name: variable
            for name, variable in self._get_head_weights().items()
            if name in stored.weights and variable.shape == stored.weights[name].shape
        }
        assign_weights(variables, {name: stored.weights[name] for name in variables})

    def _get_head_weights(self) -> dict[str, keras.Variable]:
        backbone_names = self.backbone.get_named_weights()
        weights = self.multitask_model.get_named_weights()
        return {name: variable for name, variable in weights.items() if name not in backbone_names}

    def _create_features(self, text: tf.Tensor, training: bool, with_lm_targets: bool) -> Features:
        """Returns a random window of each cleaned text in training, and otherwise its first, with fixed masks."""
        encoder = self.preprocessor.encoder
        window_seed, mask_seed = split_seed(draw_seed() if training else tf.zeros(2, tf.int32), 2)
        features = encoder.encode_windows(text, window_seed if training else None)
        if not with_lm_targets:
            return features
        add_targets = create_lm_target_adder(self.backbone.is_causal, encoder.vocabulary, encoder.frame, Masking())
        return add_targets(features, mask_seed)


def _convert_sample_weight(kwargs: dict[str, Any]) -> dict[str, Any]:
    if isinstance(kwargs.get("sample_weight"), list):
        kwargs["sample_weight"] = np.asarray(kwargs["sample_weight"], np.float32)
    return kwargs
