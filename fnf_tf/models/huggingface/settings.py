"""The JSON files of a checkpoint."""

import json
from typing import Any

from fnf_tf.utils.errors import UserError
from fnf_tf.utils.files import Path

_IS_EXACT_GELU = {"gelu": True, "gelu_python": True, "gelu_new": False, "gelu_fast": False, "gelu_pytorch_tanh": False}


def read_settings(path: Path) -> dict[str, Any]:
    """Parses a JSON object. A file that does not exist has no settings."""
    try:
        return dict(json.loads(path.read_bytes())) if path.exists() else {}
    except (ValueError, TypeError):
        raise UserError(f"{path} is not a valid JSON object. Download it again.") from None


def is_exact_gelu(source: str, activation: str) -> bool:
    if activation not in _IS_EXACT_GELU:
        raise UserError(f"{source} uses the activation {activation}, which cannot be imported. Use a GELU model.")
    return _IS_EXACT_GELU[activation]
