"""Raw strings to a backbone's inputs."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf

from fnf_tf.models.presets import Preset, load_preset
from fnf_tf.models.registry import FAMILIES
from fnf_tf.models.string_inputs import convert_strings
from fnf_tf.models.window_encoder import WindowEncoder
from fnf_tf.tokenization.preprocessing import TextCleaner
from fnf_tf.tokenization.vocabulary import Vocabulary
from fnf_tf.tokenization.windows import Frame
from fnf_tf.utils.errors import UserError

_DEFAULT_SEQUENCE_LENGTH = 256


@keras.saving.register_keras_serializable("fnf_tf")
class Preprocessor(keras.Layer):
    """Maps strings of shape `(batch_size,)` to the `token_ids` and `padding_mask` of each text's first window.

    Args:
        vocabulary: The backbone's vocabulary. With None, as for the n-gram model, the output is the cleaned strings.
        frame: The token ids before a window, after it, and as padding. The first two may be None.
        sequence_length: The length of the outputs.
        text_cleaner: Applied before tokenizing, unless None.

    Example:
        >>> features = Preprocessor.from_preset("bert_small", sequence_length=16)(["Magandang umaga"])
        >>> Backbone.from_preset("bert_small")(features)  # (1, 16, 128)
    """

    def __init__(
        self,
        vocabulary: Vocabulary | None = None,
        frame: Sequence[Any] = (None, None, 0),
        sequence_length: int = _DEFAULT_SEQUENCE_LENGTH,
        text_cleaner: TextCleaner | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if vocabulary and sequence_length <= Frame(*frame).size:
            raise UserError(f"sequence_length={sequence_length} leaves no room beside the special tokens. Raise it.")
        self.encoder: Any = vocabulary and WindowEncoder(vocabulary, Frame(*frame), sequence_length)
        self.text_cleaner, self.supports_jit, self.built = text_cleaner, False, True

    @classmethod
    def from_preset(cls, preset: Preset, sequence_length: int | None = None, **kwargs: Any) -> "Preprocessor":
        """Loads a preset's tokenizer. A detector's preprocessor also cleans text as that detector does.

        Args:
            preset: A bundled model's name, a run directory, `hf://ID`, or a Hugging Face directory.
            sequence_length: Defaults to the length that the preset was trained with, or to 256.
            **kwargs: Constructor arguments to override.
        """
        stored = load_preset(preset)
        kwargs.setdefault("text_cleaner", stored.text_cleaner if stored.classes else None)
        if not stored.vocabulary:
            return cls(**kwargs)
        max_length = getattr(stored.config, "max_length", None)
        length = sequence_length or stored.sequence_length or min(_DEFAULT_SEQUENCE_LENGTH, max_length or 2**31)
        if max_length and length > max_length:
            raise UserError(f"sequence_length={length} exceeds the model's max_length={max_length}. Lower it.")
        frame = FAMILIES[stored.config.family].load_backbone_class().create_frame(stored.vocabulary)
        return cls(**{"vocabulary": stored.vocabulary, "frame": frame, "sequence_length": length, **kwargs})

    def clean_text(self, inputs: tf.Tensor) -> tf.Tensor:
        text = tf.reshape(inputs, [-1])
        return self.text_cleaner(text) if self.text_cleaner else text

    def __call__(self, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        return super().__call__(convert_strings(inputs), *args, **kwargs)

    def call(self, inputs: tf.Tensor) -> Any:
        text = self.clean_text(inputs)
        if not self.encoder:
            return text
        features = self.encoder.encode_windows(text)
        return {"token_ids": features["input_ids"], "padding_mask": features["input_mask"]}

    def compute_output_spec(self, inputs: keras.KerasTensor) -> Any:
        if not self.encoder:
            return keras.KerasTensor(inputs.shape[:1], "string")
        shape = (inputs.shape[0], self.encoder.sequence_length)
        return {name: keras.KerasTensor(shape, "int32") for name in ("token_ids", "padding_mask")}

    def get_config(self) -> dict[str, Any]:
        config = {**super().get_config(), "text_cleaner": self.text_cleaner and dataclasses.asdict(self.text_cleaner)}
        if self.encoder:
            config["vocabulary"] = dataclasses.asdict(self.encoder.vocabulary)
            config.update(frame=list(self.encoder.frame), sequence_length=self.encoder.sequence_length)
        return config

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "Preprocessor":
        config = keras.saving.deserialize_keras_object(config)
        vocabulary, text_cleaner = config.pop("vocabulary", None), config.pop("text_cleaner")
        return cls(
            vocabulary and Vocabulary(**vocabulary),
            text_cleaner=text_cleaner and TextCleaner.from_dict(text_cleaner),
            **config,
        )
