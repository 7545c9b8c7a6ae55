"""A Keras classifier of raw strings, with the paper's multitask loss."""

from typing import Any

import keras
import tensorflow as tf

from fnf_tf.layers.dropout import DropoutRng
from fnf_tf.models.backbone import Backbone
from fnf_tf.models.losses import combine_losses, run_multitask_forward
from fnf_tf.models.preprocessor import Preprocessor
from fnf_tf.models.presets import Preset, load_preset
from fnf_tf.models.registry import FAMILIES
from fnf_tf.models.task import Task
from fnf_tf.tokenization.preprocessing import TextCleaner
from fnf_tf.utils.errors import UserError


@keras.saving.register_keras_serializable("fnf_tf")
class TextClassifier(Task):
    """Maps strings of shape `(batch_size,)` to logits of shape `(batch_size, num_classes)`.

    Training reads a random window of each text. Inference averages all its windows, as an export does.

    Args:
        backbone: A `Backbone` of any family.
        preprocessor: The `Preprocessor` for its vocabulary.
        num_classes: The number of classes, at least 2.
        lm_weight: The weight of the language-model loss, which is added to the compiled loss.

    Example:
        >>> classifier = TextClassifier.from_preset("gpt2_small", num_classes=2, lm_weight=0.5)
        >>> classifier.fit(texts, labels, batch_size=16)
        >>> classifier.predict(texts)
    """

    def __init__(
        self, backbone: Backbone, preprocessor: Preprocessor, num_classes: int, lm_weight: float = 0.0, **kwargs: Any
    ) -> None:
        if num_classes < 2:
            raise UserError(f"num_classes={num_classes} is too few for a classifier. Pass 2 or more.")
        if lm_weight < 0:
            raise UserError(f"lm_weight={lm_weight} is negative. Pass 0 or more.")
        if lm_weight and not FAMILIES[backbone.config.family].pretraining_task:
            raise UserError(f"{backbone.config.family} has no language-model head for lm_weight={lm_weight}. Pass 0.")
        unused_heads = ("next_sentence",) if lm_weight else ("next_sentence", "lm_")
        super().__init__(backbone, preprocessor, num_classes, lambda name: not name.startswith(unused_heads), **kwargs)
        self.num_classes, self.lm_weight = num_classes, lm_weight

    @classmethod
    def from_preset(
        cls, preset: Preset, num_classes: int | None = None, sequence_length: int | None = None, **kwargs: Any
    ) -> "TextClassifier":
        """Loads a pretrained model, and gives it a class head.

        Args:
            preset: A bundled model's name, a run directory, `hf://ID`, or a Hugging Face directory.
            num_classes: Defaults to that of a finetuned run, whose class head is kept if the number is the same.
            sequence_length: The length of a window. Defaults to the preset's.
            **kwargs: `lm_weight`, `dtype`, and the backbone's arguments, such as `dropout`.
        """
        stored = load_preset(preset)
        if num_classes is None and not stored.classes:
            raise UserError(f"{preset} has no class head. Pass num_classes.")
        text_cleaner = stored.text_cleaner if stored.classes else TextCleaner()
        preprocessor = Preprocessor.from_preset(stored, sequence_length, text_cleaner=text_cleaner)
        backbone = cls._load_backbone(stored, kwargs)
        classifier = cls(backbone, preprocessor, len(stored.classes) if num_classes is None else num_classes, **kwargs)
        classifier._load_heads(stored)
        return classifier

    def call(self, inputs: tf.Tensor, training: bool | None = None) -> tf.Tensor:
        text = self.preprocessor.clean_text(inputs)
        if not self.preprocessor.encoder:
            return self.multitask_model(text)
        if not training:
            return self.preprocessor.encoder.classify_articles(text, self.multitask_model)
        return self._run_window(text, training=True)

    def compute_loss(
        self, x: Any = None, y: Any = None, y_pred: Any = None, sample_weight: Any = None, training: bool = True
    ) -> tf.Tensor:
        if self.lm_weight and not training:
            # In inference `call` skips the language-model head, which `predict` has no use for.
            self._run_window(self.preprocessor.clean_text(x), training=False)
        return super().compute_loss(x, y, y_pred, sample_weight, training)

    def compute_output_spec(self, inputs: keras.KerasTensor, training: bool | None = None) -> keras.KerasTensor:
        return keras.KerasTensor((inputs.shape[0], self.num_classes), "float32")

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "num_classes": self.num_classes, "lm_weight": self.lm_weight}

    def _run_window(self, text: tf.Tensor, training: bool) -> tf.Tensor:
        """Returns the logits of one window of each text, and adds its language-model loss."""
        features = self._create_features(text, training, with_lm_targets=bool(self.lm_weight))
        rng = DropoutRng.create(training, text)
        logits, sums = run_multitask_forward(self.multitask_model, features, 1, bool(self.lm_weight), rng)
        if sums:
            means = {name: tf.math.divide_no_nan(total, weight) for name, (total, weight) in sums.items()}
            self.add_loss(combine_losses(means, self.lm_weight))
        for variable in self.multitask_model.non_trainable_weights:
            if variable.path in rng.updates:
                variable.assign(rng.updates[variable.path])
        return logits[:, 0]
