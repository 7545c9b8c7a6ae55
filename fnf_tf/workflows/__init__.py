"""One typed function per command.

from fnf_tf import experiments, workflows
metrics = workflows.finetune(experiments.finetune_config("gpt2_small", data="articles.csv"))
"""

import importlib
import sys
import types
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fnf_tf.workflows.adapt import adapt
    from fnf_tf.workflows.audit import audit
    from fnf_tf.workflows.calibrate import calibrate
    from fnf_tf.workflows.drift import drift
    from fnf_tf.workflows.evaluate import evaluate
    from fnf_tf.workflows.export import export
    from fnf_tf.workflows.finetune import finetune
    from fnf_tf.workflows.predict import predict
    from fnf_tf.workflows.prepare import prepare
    from fnf_tf.workflows.pretrain import pretrain
    from fnf_tf.workflows.reproduce import reproduce
    from fnf_tf.workflows.select import select
    from fnf_tf.workflows.serve import serve

__all__ = [
    "adapt",
    "audit",
    "calibrate",
    "drift",
    "evaluate",
    "export",
    "finetune",
    "predict",
    "prepare",
    "pretrain",
    "reproduce",
    "select",
    "serve",
]


class _LazyWorkflows(types.ModuleType):
    """Imports a workflow on first use, so that `predict` does not wait for the training stack."""

    def __getattr__(self, name: str) -> Any:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"{__name__}.{name}"), name)

    def __setattr__(self, name: str, value: Any) -> None:
        # Importing the submodule `finetune` would otherwise shadow the function of that name.
        if not (name in __all__ and isinstance(value, types.ModuleType)):
            super().__setattr__(name, value)


sys.modules[__name__].__class__ = _LazyWorkflows
