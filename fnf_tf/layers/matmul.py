"""Matrix multiplications whose gradients are fast under XLA on a CPU.

There, a matmul with a transposed left operand runs at half speed, and every weight's gradient is one. So the smaller
operand is transposed in memory first, behind a barrier that stops XLA from folding it back.
"""

import contextlib
import contextvars
from collections.abc import Callable, Iterator

import keras
import tensorflow as tf
from keras import ops
from tensorflow.compiler.tf2xla.python import xla

_IS_CPU_XLA = contextvars.ContextVar("is_cpu_xla", default=False)


@contextlib.contextmanager
def trace_for_cpu_xla(enabled: bool) -> Iterator[None]:
    """Trace inside this only what XLA will compile: the barrier has no other kernel."""
    token = _IS_CPU_XLA.set(enabled)
    try:
        yield
    finally:
        _IS_CPU_XLA.reset(token)


def is_cpu_xla() -> bool:
    return _IS_CPU_XLA.get()


def matmul(left: tf.Tensor, right: tf.Tensor) -> tf.Tensor:
    """`left @ right`, in the dtype of `left`."""
    right = ops.cast(right, left.dtype)
    use_custom_gradient = _IS_CPU_XLA.get() and left.shape.rank == right.shape.rank
    return _matmul_with_gradient(left, right) if use_custom_gradient else tf.matmul(left, right)


def linear(inputs: tf.Tensor, kernel: tf.Tensor, bias: tf.Tensor) -> tf.Tensor:
    return tf.nn.bias_add(matmul(inputs, kernel), ops.cast(bias, inputs.dtype))


class Linear(keras.layers.Dense):
    """A dense layer with no activation, on `matmul`."""

    def call(self, inputs: tf.Tensor) -> tf.Tensor:
        return linear(inputs, self.kernel, self.bias)

    def compute_columns(self, inputs: tf.Tensor, columns: slice) -> tf.Tensor:
        """Returns only those `columns` of the output."""
        return linear(inputs, self.kernel[:, columns], self.bias[columns])


def transposed_matmul(left: tf.Tensor, right: tf.Tensor) -> tf.Tensor:
    """`transpose(left) @ right`."""
    if not _IS_CPU_XLA.get():
        return tf.matmul(left, right, transpose_a=True)
    if left.shape[-1] > right.shape[-1]:
        return _add_barrier(tf.linalg.matrix_transpose(transposed_matmul(right, left)))
    return _add_barrier(tf.matmul(_add_barrier(tf.linalg.matrix_transpose(left)), right))


@tf.custom_gradient
def _matmul_with_gradient(
    left: tf.Tensor, right: tf.Tensor
) -> tuple[tf.Tensor, Callable[..., tuple[tf.Tensor, tf.Tensor]]]:
    def compute_gradients(upstream: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        return tf.matmul(upstream, right, transpose_b=True), transposed_matmul(left, upstream)

    return tf.matmul(left, right), compute_gradients


def _add_barrier(values: tf.Tensor) -> tf.Tensor:
    return xla.optimization_barrier(values)[0]
