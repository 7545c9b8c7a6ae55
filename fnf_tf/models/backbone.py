"""The base classes of the families' backbones."""

import dataclasses
from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple

import keras
import tensorflow as tf
from keras import ops

from fnf_tf.layers.dropout import INFERENCE, DropoutRng
from fnf_tf.models.presets import Preset, load_preset
from fnf_tf.models.registry import FAMILIES
from fnf_tf.models.weights import assign_weights
from fnf_tf.tokenization.vocabulary import PAD, Vocabulary
from fnf_tf.tokenization.windows import Frame
from fnf_tf.utils.errors import UserError


class Encoding(NamedTuple):
    hidden: tf.Tensor  # (batch_size, sequence_length, hidden_dim)
    activation_loss: tf.Tensor | None = None  # (batch_size, sequence_length), added to the language-model loss
    state: tf.Tensor | None = None  # (batch_size, state_size), the initial state for the text that follows


class Backbone(keras.Model):
    """A family's feature extractor, with no heads. It can be a layer of a Functional model.

    Args:
        vocabulary_size: The number of tokens.
        **kwargs: Fields of the family's config class, such as `hidden_dim`, and the arguments of `keras.Model`.

    Example:
        >>> backbone = Backbone.from_preset("gpt2_small")
        >>> pooled = keras.layers.GlobalAveragePooling1D()(backbone(backbone.input))
        >>> model = keras.Model(backbone.input, keras.layers.Dense(2)(pooled))
    """

    config_class: ClassVar[Any]
    trainable: bool
    # Stored files key this backbone's weights under this prefix.
    weight_prefix: ClassVar[str] = "backbone/"

    def __init__(self, vocabulary_size: int = 0, **kwargs: Any) -> None:
        field_names = {field.name for field in dataclasses.fields(self.config_class)}
        config = self.config_class(**{name: kwargs.pop(name) for name in field_names & kwargs.keys()})
        super().__init__(**kwargs)
        self.config, self.vocabulary_size = config, vocabulary_size
        self.build(None)
        # `export` would trace a float input of the shape that `build` was given.
        self._build_shapes_dict = None
        # The setter reaches the sublayers, which the constructor's argument does not.
        self.trainable = self.trainable
        for layer in self.get_frozen_layers():
            layer.trainable = False

    @property
    def input(self) -> Any:
        """The symbolic inputs, as on a Functional model."""
        self._ensure_called()
        # The node's own `input_tensors` are flattened.
        return self._inbound_nodes[0].arguments.args[0]

    @property
    def output(self) -> Any:
        self._ensure_called()
        return super().output

    @classmethod
    def from_preset(cls, preset: Preset, **kwargs: Any) -> "Backbone":
        """Loads a pretrained backbone of any family.

        Args:
            preset: A bundled model's name, a run directory, `hf://ID`, or a Hugging Face directory.
            **kwargs: Constructor arguments to override, such as `dropout` or `dtype`.
        """
        stored = load_preset(preset)
        backbone_class = FAMILIES[stored.config.family].load_backbone_class()
        if not issubclass(backbone_class, cls):
            raise UserError(f"{preset} is a {stored.config.family} model, not a {cls.__name__}. Use Backbone.")
        backbone = backbone_class(stored.vocabulary_size, **{**dataclasses.asdict(stored.config), **kwargs})
        variables = backbone.get_named_weights()
        assign_weights(variables, {name: stored.weights[name] for name in variables.keys() & stored.weights.keys()})
        return backbone

    def create_inputs(self) -> Any:
        """Returns new symbolic inputs, to build a Functional model on."""
        raise NotImplementedError

    def get_layer_groups(self) -> list[list[keras.Layer]]:
        """Returns the layers that share a learning rate and are unfrozen together, bottom first."""
        return []

    def get_frozen_layers(self) -> list[keras.Layer]:
        """Returns the layers whose weights no training changes."""
        return []

    def get_named_weights(self) -> dict[str, keras.Variable]:
        """Returns the variables by the keys that stored files use."""
        return {self.weight_prefix + variable.path.removeprefix(f"{self.path}/"): variable for variable in self.weights}

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "vocabulary_size": self.vocabulary_size, **dataclasses.asdict(self.config)}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "Backbone":
        return cls(**config)

    def _ensure_called(self) -> None:
        # Not in the constructor: loading a Functional model expects a new layer to have no calls yet.
        if not self._inbound_nodes:
            self(self.create_inputs())


class TokenBackbone(Backbone):
    """A backbone that reads token ids.

    It is called on `token_ids`, an int32 tensor of shape `(batch_size, sequence_length)`, or on a dictionary of that,
    an optional `padding_mask` and, for BERT, optional `segment_ids`. It returns the hidden states, of shape
    `(batch_size, sequence_length, output_dim)`.
    """

    # The special tokens before and after each window of text.
    start_token: ClassVar[str | None] = None
    end_token: ClassVar[str | None] = None
    # Whether a position's state depends on earlier positions only.
    is_causal: ClassVar[bool] = True
    output_dim: int

    @classmethod
    def create_frame(cls, vocabulary: Vocabulary) -> Frame:
        start, end = (vocabulary.get_special_id(token) if token else None for token in (cls.start_token, cls.end_token))
        return Frame(start, end, vocabulary.get_special_id(PAD))

    def create_inputs(self) -> dict[str, keras.KerasTensor]:
        return {name: keras.Input((None,), dtype="int32", name=name) for name in ("token_ids", "padding_mask")}

    def encode(
        self,
        features: Mapping[str, tf.Tensor],
        rng: DropoutRng = INFERENCE,
        output_positions: tf.Tensor | None = None,
    ) -> Encoding:
        """Runs the backbone on packed rows, whose segments never attend to each other.

        Args:
            features: `input_ids` and `input_mask`, int32 tensors of shape `(batch_size, sequence_length)`. The mask
                numbers each row's segments from 1, and is 0 on padding.
            rng: The forward pass's randomness.
            output_positions: Optional int32 tensor of shape `(batch_size, num_positions)`. If set, the hidden states
                at other positions are undefined.
        """
        raise NotImplementedError

    def call(self, inputs: Any, training: bool | None = None) -> tf.Tensor:
        features = convert_token_inputs(inputs)
        return self.encode(features, DropoutRng.create(training, features["input_ids"])).hidden

    def compute_output_spec(self, inputs: Any, training: bool | None = None) -> keras.KerasTensor:
        token_ids = inputs["token_ids"] if isinstance(inputs, Mapping) else inputs
        return keras.KerasTensor((*token_ids.shape, self.output_dim), self.compute_dtype)


def convert_token_inputs(inputs: Any) -> dict[str, tf.Tensor]:
    """Converts keras-hub's input names to the features that `TokenBackbone.encode` takes."""
    features = dict(inputs) if isinstance(inputs, Mapping) else {"token_ids": inputs}
    input_ids = ops.cast(features.pop("token_ids"), "int32")
    input_mask = ops.cast(features.pop("padding_mask", ops.ones_like(input_ids)), "int32")
    return {**features, "input_ids": input_ids, "input_mask": input_mask}
