"""The Keras models. The API follows keras-hub's.

Example:
    >>> from fnf_tf import models
    >>> classifier = models.TextClassifier.from_preset("gpt2_small", num_classes=2, lm_weight=0.5)
    >>> classifier.fit(["Walang pasok bukas.", "I-share bago burahin!"], [0, 1])
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fnf_tf.models.api import Backbone, CausalLM, MaskedLM, Preprocessor, TextClassifier

__all__ = ["Backbone", "CausalLM", "MaskedLM", "Preprocessor", "TextClassifier"]


def __getattr__(name: str) -> Any:
    # Lazy, so that the command line can read the families' configs without importing TensorFlow.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.api"), name)
