"""Keras takes no Python strings as data, so the models convert them."""

from typing import Any

import numpy as np
import tensorflow as tf


def convert_strings(inputs: Any) -> Any:
    """Converts a string, or a list, array or Series of them, to a string tensor. Returns anything else as it is."""
    if isinstance(inputs, str | bytes):
        inputs = [inputs]
    is_sequence = isinstance(inputs, list | tuple) or (hasattr(inputs, "__array__") and hasattr(inputs, "tolist"))
    if not is_sequence:
        return inputs
    values = np.asarray(inputs, object if isinstance(inputs, list | tuple) else None)
    if values.dtype.kind not in "OUST" or not any(isinstance(value, str | bytes) for value in values.flat):
        return inputs
    for index, value in enumerate(values.flat):
        if not isinstance(value, str | bytes):
            raise ValueError(f"Text {index} is {value!r}, not a string. Remove it, or replace it with an empty string.")
    return tf.constant(values.ravel().tolist(), tf.string)


def convert_data(x: Any, *others: Any) -> tuple[Any, ...]:
    """Converts the strings in `x`, and any labels and sample weights that are Python lists."""
    return convert_strings(x), *(np.asarray(values) if isinstance(values, list) else values for values in others)
