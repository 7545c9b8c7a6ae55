"""Fake-news detection for low-resource languages. Importing this package does not import TensorFlow."""

import importlib
import sys
import types
from typing import TYPE_CHECKING, Any

from fnf_tf import runtime
from fnf_tf.inference.predictions import Passage, Prediction
from fnf_tf.utils.errors import UserError

if TYPE_CHECKING:
    from fnf_tf.inference.detector import Detector

__version__ = "0.5.0"
__all__ = ["Detector", "Passage", "Prediction", "UserError"]


class _LazyPackage(types.ModuleType):
    """Imports TensorFlow when `Detector` or `models` is first used."""

    def __getattr__(self, name: str) -> Any:
        if name not in ("Detector", "models"):
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        runtime.prefer_onednn()
        if name == "Detector":
            return importlib.import_module(f"{__name__}.inference.detector").Detector
        # `from fnf_tf import models` must be enough for `keras.models.load_model` to find the classes.
        importlib.import_module(f"{__name__}.models.api")
        return sys.modules[f"{__name__}.models"]

    def __setattr__(self, name: str, value: Any) -> None:
        # Importing a family's config binds the subpackage here, which would bypass `__getattr__`.
        if name != "models":
            super().__setattr__(name, value)


sys.modules[__name__].__class__ = _LazyPackage
