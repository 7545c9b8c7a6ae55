"""A backbone with its heads: what the training loop, the export and the task models all run."""

import dataclasses
import random
from collections.abc import Mapping, Sequence
from typing import Any

import keras
import tensorflow as tf
from keras import ops

from fnf_tf.layers.dropout import INFERENCE, DropoutRng
from fnf_tf.layers.matmul import matmul
from fnf_tf.models.backbone import Encoding
from fnf_tf.models.registry import FAMILIES
from fnf_tf.models.storage import StoredModel
from fnf_tf.models.weights import assign_weights


class MultitaskModel(keras.Layer):
    """Base class of the families' models. Subclasses create their heads in `build`.

    Args:
        backbone: The family's backbone, whose dtype policy the heads take.
        num_classes: The size of the class head; 0 for none.
    """

    def __init__(self, backbone: Any, num_classes: int = 0) -> None:
        super().__init__(name=backbone.config.family, dtype=backbone.dtype_policy)
        self.backbone, self.config, self.num_classes = backbone, backbone.config, num_classes
        self.build(None)

    def get_layer_groups(self) -> list[list[keras.Layer]]:
        """Returns the backbone's groups, and a last one for every weight that they leave out."""
        return [*self.backbone.get_layer_groups(), []]

    def get_named_weights(self) -> dict[str, keras.Variable]:
        """Returns the variables by the keys that stored files use."""
        backbone_names = {id(variable): name for name, variable in self.backbone.get_named_weights().items()}
        return {
            backbone_names.get(id(variable), variable.path.removeprefix(f"{self.path}/")): variable
            for variable in self.weights
        }

    def get_mutable_weights(self) -> dict[str, keras.Variable]:
        """Returns the named weights that training may change."""
        frozen = {id(variable) for layer in self.backbone.get_frozen_layers() for variable in layer.weights}
        return {name: variable for name, variable in self.get_named_weights().items() if id(variable) not in frozen}


class TokenModel(MultitaskModel):
    """A model that reads packed rows of token ids, as `TokenBackbone.encode` describes them."""

    def encode(
        self,
        features: Mapping[str, tf.Tensor],
        rng: DropoutRng = INFERENCE,
        output_positions: Sequence[tf.Tensor | None] = (None,),
    ) -> Encoding:
        """Runs the backbone.

        Args:
            features: `input_ids` and `input_mask`.
            rng: The forward pass's randomness.
            output_positions: For each head that will run, the positions that it reads, or None for all of them.
        """
        reads_all = any(positions is None for positions in output_positions)
        return self.backbone.encode(features, rng, None if reads_all else tf.concat(list(output_positions), axis=1))

    def find_class_positions(self, input_mask: tf.Tensor, max_segments: int = 1) -> tf.Tensor | None:
        """Returns the positions that `classify` reads, for `encode`."""
        return None

    def classify(
        self, hidden: tf.Tensor, input_mask: tf.Tensor, max_segments: int = 1, rng: DropoutRng = INFERENCE
    ) -> tf.Tensor:
        """Returns float32 logits of shape `(batch_size, max_segments, num_classes)`."""
        raise NotImplementedError

    def call(self, features: Mapping[str, tf.Tensor]) -> dict[str, tf.Tensor]:
        """Runs every head in inference mode, on rows of one segment each."""
        return self._run_heads(self.encode(features).hidden, features["input_mask"])

    def _run_heads(self, hidden: tf.Tensor, input_mask: tf.Tensor) -> dict[str, tf.Tensor]:
        return {"class_logits": self.classify(hidden, input_mask)[:, 0]} if self.num_classes else {}


class LanguageModel(TokenModel):
    """A model with a language-model head, which is tied to the token embeddings."""

    def get_output_embeddings(self) -> tf.Tensor:
        """Returns the embeddings of the tokens that the head predicts: all, or the first of the vocabulary."""
        return self.backbone.token_embedding.embeddings

    def predict_tokens(self, hidden: tf.Tensor) -> tf.Tensor:
        """Maps `(num_positions, hidden_dim)` to float32 logits of shape `(num_positions, num_predicted_tokens)`."""
        return ops.cast(matmul(hidden, ops.transpose(self.get_output_embeddings())), "float32")

    def predict_sequences(self, hidden: tf.Tensor) -> tf.Tensor:
        """Applies `predict_tokens` to a tensor of shape `(batch_size, num_positions, hidden_dim)`."""
        logits = self.predict_tokens(ops.reshape(hidden, (-1, self.backbone.output_dim)))
        return ops.reshape(logits, (*ops.shape(hidden)[:2], logits.shape[-1]))

    def _run_heads(self, hidden: tf.Tensor, input_mask: tf.Tensor) -> dict[str, tf.Tensor]:
        return {**super()._run_heads(hidden, input_mask), "lm_logits": self.predict_sequences(hidden)}


def add_heads(backbone: Any, num_classes: int = 0) -> Any:
    """Returns the `MultitaskModel` of `backbone`'s family, with new heads."""
    return FAMILIES[backbone.config.family].load_model_class()(backbone, num_classes)


def build_model(stored: StoredModel, seed: int = 0, dtype: str = "float32") -> Any:
    """Builds a stored model.

    Args:
        stored: The config and weights. With no weights the model is random; otherwise only its class head may be.
        seed: Seeds the initial weights.
        dtype: A Keras dtype policy, such as "mixed_bfloat16".
    """
    # Keras seeds its initialisers from Python's global generator, whose state belongs to the caller.
    random_state = random.getstate()
    random.seed(seed)
    try:
        backbone_class = FAMILIES[stored.config.family].load_backbone_class()
        backbone = backbone_class(stored.vocabulary_size, dtype=dtype, **dataclasses.asdict(stored.config))
        model = add_heads(backbone, len(stored.classes))
    finally:
        random.setstate(random_state)
    if stored.weights:
        assign_weights(model.get_named_weights(), stored.weights)
    return model
