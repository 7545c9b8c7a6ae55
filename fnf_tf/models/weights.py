"""Copies weights between NumPy arrays and a model's variables, by their stored keys."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from fnf_tf.utils.errors import UserError

# The keys of the weights that depend on the classes start with this.
CLASS_HEAD = "class_head"

type Weights = dict[str, np.ndarray]


def read_weights(variables: Mapping[str, Any]) -> Weights:
    return {name: variable.numpy() for name, variable in variables.items()}


def assign_weights(variables: Mapping[str, Any], weights: Mapping[str, np.ndarray]) -> None:
    """Assigns `weights` to the `variables` of the same keys. Only the class head's may be missing."""
    missing = {name for name in variables.keys() - weights.keys() if not name.startswith(CLASS_HEAD)}
    misshapen = {name for name in variables.keys() & weights.keys() if variables[name].shape != weights[name].shape}
    if unmatched := sorted(missing | misshapen | (weights.keys() - variables.keys())):
        raise UserError(f"The weights do not match their model at {', '.join(unmatched[:3])}. Use a complete model.")
    for name, value in weights.items():
        variables[name].assign(value)
