"""GPT-2 with a language-model head and the paper's class head."""

from typing import Any

import tensorflow as tf
from keras import ops

from fnf_tf.layers.dropout import INFERENCE, DropoutRng
from fnf_tf.models.multitask_model import LanguageModel
from fnf_tf.models.weights import CLASS_HEAD


class Gpt2Model(LanguageModel):
    """Classifies with LayerNorm, then a linear layer."""

    def build(self, _: Any) -> None:
        if self.num_classes:
            factory = self.backbone.factory
            self.class_norm = factory.create_layer_norm(f"{CLASS_HEAD}_norm")
            self.class_dense = factory.create_dense(self.config.hidden_dim, self.num_classes, CLASS_HEAD)

    def find_class_positions(self, input_mask: tf.Tensor, max_segments: int = 1) -> tf.Tensor | None:
        return self.backbone.find_pooled_positions(input_mask, max_segments)

    def classify(
        self, hidden: tf.Tensor, input_mask: tf.Tensor, max_segments: int = 1, rng: DropoutRng = INFERENCE
    ) -> tf.Tensor:
        pooled = self.class_norm(self.backbone.pool_segments(hidden, input_mask, max_segments))
        return ops.cast(self.class_dense(rng.dropout(pooled, self.config.dropout)), "float32")
