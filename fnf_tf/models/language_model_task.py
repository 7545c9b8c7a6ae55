"""What `CausalLM` and `MaskedLM` share: logits over the vocabulary, and training on text without labels."""

from collections.abc import Mapping
from typing import Any, ClassVar, Self

import keras
import numpy as np
import tensorflow as tf

from fnf_tf.layers.dropout import DropoutRng
from fnf_tf.models.backbone import Backbone, convert_token_inputs
from fnf_tf.models.losses import get_lm_targets
from fnf_tf.models.preprocessor import Preprocessor
from fnf_tf.models.presets import Preset, load_preset
from fnf_tf.models.registry import FAMILIES
from fnf_tf.models.storage import StoredModel
from fnf_tf.models.task import Task
from fnf_tf.tokenization.vocabulary import SPECIAL_TOKENS
from fnf_tf.utils.errors import UserError


class LanguageModelTask(Task):
    """Maps strings, or `token_ids` and `padding_mask`, to logits of shape `(batch_size, length, vocabulary_size)`.

    `fit` and `evaluate` take strings alone. The compiled loss and metrics see only the predicted tokens, not padding.
    """

    is_causal: ClassVar[bool]

    def __init__(self, backbone: Backbone, preprocessor: Preprocessor, **kwargs: Any) -> None:
        self._require_family(backbone.config.family)
        super().__init__(backbone, preprocessor, 0, lambda name: name.startswith("lm_"), **kwargs)

    @classmethod
    def from_preset(cls, preset: Preset, sequence_length: int | None = None, **kwargs: Any) -> Self:
        """Loads a pretrained language model with its head.

        Args:
            preset: A bundled model's name, a run directory, `hf://ID`, or a Hugging Face directory.
            sequence_length: The length of a window. Defaults to the preset's.
            **kwargs: `dtype`, and the backbone's arguments, such as `dropout`.
        """
        stored = load_preset(preset)
        cls._require_family(stored.config.family)
        model = cls(cls._load_backbone(stored, kwargs), cls._load_preprocessor(stored, sequence_length), **kwargs)
        model._load_heads(stored)
        return model

    def call(self, inputs: Any, training: bool | None = None) -> tf.Tensor:
        features = convert_token_inputs(inputs if isinstance(inputs, Mapping) else self.preprocessor(inputs))
        encoding = self.multitask_model.encode(features, DropoutRng.create(training, features["input_ids"]))
        if "output_indexes" not in features:
            return self.multitask_model.predict_sequences(encoding.hidden)
        indexes = features["output_indexes"]
        if encoding.activation_loss is not None:
            losses = tf.gather_nd(encoding.activation_loss, indexes)
            self.add_loss(tf.math.divide_no_nan(tf.reduce_sum(losses), tf.cast(tf.size(losses), tf.float32)))
        return self.multitask_model.predict_tokens(tf.gather_nd(encoding.hidden, indexes))

    def compute_output_spec(self, inputs: Any, training: bool | None = None) -> keras.KerasTensor:
        token_ids = (inputs if isinstance(inputs, Mapping) else self.preprocessor(inputs))["token_ids"]
        return keras.KerasTensor((*token_ids.shape, self.backbone.vocabulary_size), "float32")

    def train_step(self, data: Any) -> Any:
        return super().train_step(self._add_labels(data, training=True))

    def test_step(self, data: Any) -> Any:
        return super().test_step(self._add_labels(data, training=False))

    @classmethod
    def _require_family(cls, name: str) -> None:
        family = FAMILIES[name]
        if not family.pretraining_task:
            raise UserError(f"{name} has no language-model head. Use TextClassifier.")
        if family.load_backbone_class().is_causal != cls.is_causal:
            raise UserError(f"{name} is not a {cls.__name__}. Use {'MaskedLM' if cls.is_causal else 'CausalLM'}.")

    @classmethod
    def _load_preprocessor(cls, stored: StoredModel, sequence_length: int | None) -> Preprocessor:
        return Preprocessor.from_preset(stored, sequence_length, text_cleaner=None)

    def _create_special_token_bias(self, allowed: tuple[str, ...] = ()) -> np.ndarray:
        """Returns a vector to add to logits, which excludes the special tokens that are not `allowed`."""
        vocabulary = self.preprocessor.encoder.vocabulary
        bias = np.zeros(len(vocabulary), np.float32)
        bias[[vocabulary.get_special_id(token) for token in SPECIAL_TOKENS]] = -1e9
        bias[[vocabulary.get_special_id(token) for token in allowed]] = 0
        return bias

    def _add_labels(self, data: Any, training: bool) -> Any:
        """Turns a batch of strings into token inputs, with a label and a sample weight for each predicted token."""
        inputs, labels, sample_weight = keras.utils.unpack_x_y_sample_weight(data)
        if isinstance(inputs, Mapping):
            return data
        if labels is not None:
            raise ValueError(f"{type(self).__name__} makes its own labels from strings. Leave out y.")
        features = self._create_features(self.preprocessor.clean_text(inputs), training, with_lm_targets=True)
        positions, target_ids, weights = get_lm_targets(features)
        targets = tf.cast(tf.where(weights > 0), tf.int32)
        rows, columns = targets[:, 0], targets[:, 1] if positions is None else tf.gather_nd(positions, targets)
        inputs = {
            "output_indexes": tf.stack([rows, columns], axis=1),
            "padding_mask": features["input_mask"],
            "token_ids": features["input_ids"],
        }
        token_weights = None if sample_weight is None else tf.gather(sample_weight, rows)
        return inputs, tf.gather_nd(target_ids, targets), token_weights
