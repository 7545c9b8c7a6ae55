"""The transformer that BERT and GPT-2 share."""

import dataclasses
from collections.abc import Mapping
from typing import Any, ClassVar

import keras
import tensorflow as tf
from keras import ops

from fnf_tf.config.models import TransformerConfig
from fnf_tf.layers.building import build_layer
from fnf_tf.layers.dropout import INFERENCE, DropoutRng
from fnf_tf.layers.pooling import find_segment_boundaries, pool_mean
from fnf_tf.layers.transformer_block import LayerFactory, TransformerBlock
from fnf_tf.models.backbone import Encoding, TokenBackbone


class TransformerBackbone(TokenBackbone):
    """Embeddings and a stack of blocks. It also takes a `head_mask` of shape `(num_layers, num_heads)`."""

    config: TransformerConfig
    initializer_class: ClassVar[type]

    def build(self, _: Any) -> None:
        config = self.config
        self.output_dim = config.hidden_dim
        self.factory = LayerFactory(config, self.initializer_class, self.dtype_policy)
        self.token_embedding = self.create_token_embedding()
        self.position_embedding = self.factory.create_embedding(config.max_length, self.embedding_dim, "positions")
        if not self.is_causal:
            self.segment_embedding = self.factory.create_embedding(2, self.embedding_dim, "segments")
        self.blocks = [self._create_block(index) for index in range(config.num_layers)]
        # GPT-2 applies this after the last block, and BERT before the first.
        self.norm = self.factory.create_layer_norm("norm", self.embedding_dim)
        self.embedding_projection = None
        if self.embedding_dim != config.hidden_dim:
            sizes = (self.embedding_dim, config.hidden_dim)
            self.embedding_projection = self.factory.create_dense(*sizes, "embedding_projection")

    @property
    def embedding_dim(self) -> int:
        return self.config.hidden_dim

    def create_token_embedding(self) -> keras.Layer:
        return self.factory.create_embedding(self.vocabulary_size, self.embedding_dim, "tokens")

    def get_layer_groups(self) -> list[list[keras.Layer]]:
        groups = [[self.token_embedding, self.position_embedding], *([block] for block in self.blocks)]
        if self.is_causal:
            groups[-1].append(self.norm)
        else:
            groups[0] += [self.segment_embedding, self.norm]
        if self.embedding_projection:
            groups[0].append(self.embedding_projection)
        return groups

    def get_frozen_layers(self) -> list[keras.Layer]:
        frozen_groups = self.get_layer_groups()[: self.config.frozen_layers + 1] if self.config.frozen_layers else []
        return [layer for group in frozen_groups for layer in group]

    def encode(
        self,
        features: Mapping[str, tf.Tensor],
        rng: DropoutRng = INFERENCE,
        output_positions: tf.Tensor | None = None,
    ) -> Encoding:
        config, input_ids, input_mask = self.config, features["input_ids"], features["input_mask"]
        length = ops.shape(input_ids)[1]
        columns = ops.arange(length)
        same_segment = input_mask[:, :, None] == input_mask[:, None, :]
        causal_mask = same_segment & (columns[None, :] <= columns[:, None])
        hidden = rng.dropout(self.token_embedding(input_ids), config.token_dropout, row_shape=(length, 1))
        hidden += self.position_embedding(ops.sum(ops.cast(causal_mask, "int32"), axis=2) - 1)
        if not self.is_causal:
            hidden += self.segment_embedding(features.get("segment_ids", ops.zeros_like(input_ids)))
        # On a matrix, a dense layer and its gradient are each one matmul, not one for each row.
        hidden = ops.reshape(hidden, (-1, self.embedding_dim))
        hidden = rng.dropout(hidden if self.is_causal else self.norm(hidden), config.dropout)
        if self.embedding_projection:
            hidden = self.embedding_projection(hidden)
        attention_bias = tf.where(causal_mask if self.is_causal else same_segment, 0.0, -1e9)
        for index, block in enumerate(self.blocks):
            positions = output_positions if index == len(self.blocks) - 1 else None
            block_rng = INFERENCE if index < config.frozen_layers else rng
            hidden = block(hidden, attention_bias, positions, self._get_head_mask(features, index), rng=block_rng)
        hidden = self.norm(hidden) if self.is_causal else hidden
        if output_positions is None:
            return Encoding(ops.reshape(hidden, (*ops.shape(input_ids), config.hidden_dim)))
        hidden = ops.reshape(hidden, (*ops.shape(output_positions), config.hidden_dim))
        is_match = columns[:, None] == output_positions[:, None, :]
        indexes = tf.reduce_max(tf.where(is_match, ops.arange(ops.shape(output_positions)[1]), 0), axis=2)
        return Encoding(tf.gather(hidden, indexes, batch_dims=1))

    def find_pooled_positions(self, input_mask: tf.Tensor, max_segments: int) -> tf.Tensor | None:
        """Returns the position of each segment's [CLS], or None if `pool_segments` reads every position."""
        if self.config.mean_pooling:
            return None
        return find_segment_boundaries(input_mask, max_segments, last=self.is_causal)

    def pool_segments(self, hidden: tf.Tensor, input_mask: tf.Tensor, max_segments: int) -> tf.Tensor:
        """Returns the class head's input, of shape `(batch_size, max_segments, hidden_dim)`."""
        positions = self.find_pooled_positions(input_mask, max_segments)
        if positions is None:
            return pool_mean(hidden, input_mask, max_segments)
        return tf.gather(hidden, positions, batch_dims=1)

    def _create_block(self, index: int) -> keras.Layer:
        factory = dataclasses.replace(self.factory, is_frozen=index < self.config.frozen_layers)
        return build_layer(TransformerBlock(factory, self.is_causal, name=f"block_{index}"))

    def _get_head_mask(self, features: Mapping[str, tf.Tensor], layer_index: int) -> tf.Tensor | None:
        if "head_mask" in features:
            return features["head_mask"][layer_index]
        return ops.arange(self.config.num_heads) < self.config.active_heads if self.config.active_heads else None
