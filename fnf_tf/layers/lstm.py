"""An LSTM layer with DropConnect, whose state resets at each segment."""

from collections.abc import Callable
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import ops

from fnf_tf.layers.dropout import INFERENCE, DropoutRng
from fnf_tf.layers.matmul import matmul, transposed_matmul


class Lstm(keras.Layer):
    """Has the weights of `keras.layers.LSTM`, and its outputs when there is no dropout.

    Args:
        units: The size of the output and of the cell.
        weight_dropout: The rate of DropConnect on the recurrent kernel.
        max_timescale: Unless 0, the units are initialised as running means over up to this many tokens (Tallec and
            Ollivier, 2018).
    """

    def __init__(self, units: int, weight_dropout: float = 0.0, max_timescale: int = 0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.units, self.weight_dropout, self.max_timescale = units, weight_dropout, max_timescale

    def build(self, shape: tuple[Any, int]) -> None:
        bias = np.zeros((4, self.units), np.float32)
        bias[1] = np.log(np.linspace(1, self.max_timescale, self.units)) if self.max_timescale else 1
        bias[0] = -bias[1] if self.max_timescale else 0
        gates = 4 * self.units
        self.kernel = self.add_weight(shape=(shape[-1], gates), initializer="glorot_uniform", name="kernel")
        self.recurrent_kernel = self.add_weight(
            shape=(self.units, gates), initializer="glorot_uniform", name="recurrent_kernel"
        )
        self.bias = self.add_weight(shape=(gates,), initializer=lambda *_, **__: tf.constant(bias.ravel()), name="bias")

    def call(
        self, inputs: tf.Tensor, input_mask: tf.Tensor, state: tf.Tensor | None = None, rng: DropoutRng = INFERENCE
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """Runs the layer.

        Args:
            inputs: Tensor of shape `(batch_size, sequence_length, input_dim)`.
            input_mask: Segment numbers of shape `(batch_size, sequence_length)`.
            state: Optional initial output and cell, concatenated to shape `(batch_size, 2 * units)`.
            rng: The forward pass's randomness.

        Returns:
            The outputs, of shape `(batch_size, sequence_length, units)`, and the final state.
        """
        batch_size, length, input_dim = ops.shape(inputs)
        # The input projection needs no loop.
        time_major = ops.reshape(ops.transpose(inputs, (1, 0, 2)), (-1, input_dim))
        projected = ops.reshape(matmul(time_major, self.kernel) + self.bias, (length, batch_size, 4 * self.units))
        same_segment = ops.pad(input_mask[:, 1:] == input_mask[:, :-1], ((0, 0), (1, 0)), constant_values=True)
        continues = ops.cast(ops.transpose(same_segment)[..., None], projected.dtype)
        recurrent_kernel = rng.drop_weights(tf.identity(self.recurrent_kernel), self.weight_dropout)
        if state is None:
            state = ops.zeros((batch_size, 2 * self.units), projected.dtype)
        run_steps = _run_steps_with_gradient if rng.training else _run_steps
        outputs, cells = run_steps(projected, continues, recurrent_kernel, *tf.split(state, 2, axis=1))[:2]
        return ops.transpose(outputs, (1, 0, 2)), ops.concatenate([outputs[-1], cells[-1]], axis=1)


def _apply_gates(gates: tf.Tensor, cell: tf.Tensor) -> list[tf.Tensor]:
    input_gate, forget_gate, candidate, output_gate = tf.split(gates, 4, axis=1)
    cell = tf.sigmoid(forget_gate) * cell + tf.sigmoid(input_gate) * tf.tanh(candidate)
    return [tf.sigmoid(output_gate) * tf.tanh(cell), cell]


def _run_steps(
    projected: tf.Tensor, continues: tf.Tensor, kernel: tf.Tensor, output: tf.Tensor, cell: tf.Tensor
) -> list[tf.Tensor]:
    """Returns the outputs, cells and gates, time-major. Not the fused BlockLSTMV2, whose gradients are wrong."""

    def step_forward(previous: list[tf.Tensor], current: tuple[tf.Tensor, tf.Tensor]) -> list[tf.Tensor]:
        (output, cell, _), (gates, keep) = previous, current
        gates += tf.matmul(output * keep, kernel)
        return [*_apply_gates(gates, cell * keep), gates]

    return list(tf.scan(step_forward, (projected, continues), [output, cell, projected[0]]))


@tf.custom_gradient
def _run_steps_with_gradient(
    projected: tf.Tensor, continues: tf.Tensor, kernel: tf.Tensor, output: tf.Tensor, cell: tf.Tensor
) -> tuple[Any, Callable[..., Any]]:
    """TensorFlow's own gradient stores every intermediate of a step, and accumulates the kernel's in each."""
    outputs, cells, gates = _run_steps(projected, continues, kernel, output, cell)

    def compute_gradients(outputs_grad: tf.Tensor, cells_grad: tf.Tensor) -> tuple[tf.Tensor | None, ...]:
        outputs_before, cells_before = (
            tf.concat([first[None], rest[:-1]], 0) * continues for first, rest in ((output, outputs), (cell, cells))
        )

        def step_backward(later: list[tf.Tensor], current: tuple[tf.Tensor, ...]) -> list[tf.Tensor]:
            gates, cell, keep, output_grad, cell_grad = current
            with tf.GradientTape() as tape:
                tape.watch([gates, cell])
                results = _apply_gates(gates, cell)
            gates_grad, cell_grad = tape.gradient(
                results, [gates, cell], [output_grad + later[0], cell_grad + later[1]]
            )
            return [tf.matmul(gates_grad, kernel, transpose_b=True) * keep, cell_grad * keep, gates_grad]

        steps, zeros = (gates, cells_before, continues, outputs_grad, cells_grad), [output, cell, gates[0]]
        output_grad, cell_grad, gates_grad = tf.scan(
            step_backward, steps, list(map(tf.zeros_like, zeros)), reverse=True
        )
        flat = (tf.reshape(tensor, [-1, tensor.shape[-1]]) for tensor in (outputs_before, gates_grad))
        return gates_grad, None, transposed_matmul(*flat), output_grad[0], cell_grad[0]

    return (outputs, cells), compute_gradients
