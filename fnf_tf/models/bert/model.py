"""BERT with Google's masked-token, next-sentence and class heads."""

from typing import Any

import tensorflow as tf
from keras import ops

from fnf_tf.layers.dropout import INFERENCE, DropoutRng
from fnf_tf.layers.transformer_block import gelu
from fnf_tf.models.multitask_model import LanguageModel
from fnf_tf.models.weights import CLASS_HEAD


class BertModel(LanguageModel):
    """The next-sentence head and the class head share the pooler."""

    def build(self, _: Any) -> None:
        factory, hidden_dim = self.backbone.factory, self.config.hidden_dim
        self.lm_transform = factory.create_dense(hidden_dim, self.backbone.embedding_dim, "lm_transform")
        self.lm_norm = factory.create_layer_norm("lm_norm", self.backbone.embedding_dim)
        self.lm_bias = self.add_weight((self.backbone.vocabulary_size,), "zeros", name="lm_bias")
        self.pooler = factory.create_dense(hidden_dim, hidden_dim, "pooler")
        self.next_sentence_dense = factory.create_dense(hidden_dim, 2, "next_sentence")
        if self.num_classes:
            self.class_dense = factory.create_dense(hidden_dim, self.num_classes, CLASS_HEAD)

    def get_output_embeddings(self) -> tf.Tensor:
        if not (self.config.lm_vocabulary_size or self.config.quantized_embeddings):
            return super().get_output_embeddings()
        return self.backbone.token_embedding(tf.range(self.config.lm_vocabulary_size or self.backbone.vocabulary_size))

    def predict_tokens(self, hidden: tf.Tensor) -> tf.Tensor:
        transformed = self.lm_norm(gelu(self.lm_transform(hidden), self.config.exact_gelu))
        logits = super().predict_tokens(transformed)
        return logits + ops.cast(self.lm_bias, "float32")[: logits.shape[-1]]

    def predict_next_sentence(self, hidden: tf.Tensor) -> tf.Tensor:
        """Returns logits of shape `(batch_size, 2)`. Class 1 means that the second segment is random."""
        return ops.cast(self.next_sentence_dense(ops.tanh(self.pooler(hidden[:, 0]))), "float32")

    def find_class_positions(self, input_mask: tf.Tensor, max_segments: int = 1) -> tf.Tensor | None:
        return self.backbone.find_pooled_positions(input_mask, max_segments)

    def classify(
        self, hidden: tf.Tensor, input_mask: tf.Tensor, max_segments: int = 1, rng: DropoutRng = INFERENCE
    ) -> tf.Tensor:
        pooled = self.backbone.pool_segments(hidden, input_mask, max_segments)
        if self.config.use_pooler:
            pooled = ops.tanh(self.pooler(pooled))
        return ops.cast(self.class_dense(rng.dropout(pooled, self.config.dropout)), "float32")
