"""Layers whose weights never train, and so can be held in fewer bits."""

from typing import Any

import keras
import tensorflow as tf
from keras import ops

from fnf_tf.layers.matmul import matmul


class FrozenLinear(keras.Layer):
    """A dense layer with an int8 kernel and a scale for each column. It computes in floating point."""

    def __init__(self, units: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.units = units

    def build(self, input_shape: tuple[int | None, int]) -> None:
        shape = (input_shape[-1], self.units)
        self.quantized = self.add_weight(shape, "zeros", "int8", trainable=False, name="quantized")
        self.scales = self.add_weight((1, self.units), "ones", trainable=False, name="scales")
        self.bias = self.add_weight((self.units,), "zeros", trainable=False, name="bias")

    def call(self, inputs: tf.Tensor) -> tf.Tensor:
        return self.compute_columns(inputs, slice(None))

    def compute_columns(self, inputs: tf.Tensor, columns: slice) -> tf.Tensor:
        # Scaling the outputs also stops oneDNN from fusing the bias, which is slow for a kernel that is not constant.
        scales, bias = (ops.cast(values, inputs.dtype) for values in (self.scales[0, columns], self.bias[columns]))
        return matmul(inputs, self.quantized[:, columns]) * scales + bias


class QuantizedEmbedding(keras.Layer):
    """An int8 table with a scale for each row. Keras's own quantisation first builds the float32 table."""

    def __init__(self, input_dim: int, output_dim: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.input_dim, self.output_dim = input_dim, output_dim

    def build(self, _: Any) -> None:
        shape = (self.input_dim, self.output_dim)
        self.quantized = self.add_weight(shape, "zeros", "int8", trainable=False, name="quantized")
        self.scales = self.add_weight((self.input_dim, 1), "ones", trainable=False, name="scales")

    def call(self, token_ids: tf.Tensor) -> tf.Tensor:
        # `sparse_read` would switch the variable to a mode in which every dense read copies it.
        rows, scales = (tf.gather(tf.identity(table.value), token_ids) for table in (self.quantized, self.scales))
        return ops.cast(rows, self.compute_dtype) * ops.cast(scales, self.compute_dtype)
