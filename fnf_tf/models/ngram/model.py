"""A linear classifier on n-gram features."""

from typing import Any

import tensorflow as tf

from fnf_tf.models.multitask_model import MultitaskModel


class NgramModel(MultitaskModel):
    """Maps a string tensor of shape `(batch_size,)` to logits of shape `(batch_size, num_classes)`."""

    def build(self, _: Any) -> None:
        self.kernel = self.add_weight((self.backbone.output_dim, self.num_classes), "zeros", name="kernel")
        self.bias = self.add_weight((self.num_classes,), "zeros", name="bias")

    def call(self, text: tf.Tensor) -> tf.Tensor:
        rows, features, values = self.backbone.compute_tf_idf(text)
        scores = values[:, None] * tf.gather(self.kernel.value, features)
        return tf.math.unsorted_segment_sum(scores, rows, tf.size(text)) + self.bias
