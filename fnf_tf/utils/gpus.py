"""Explains why TensorFlow sees no GPU on a machine that has an NVIDIA driver. Its own warning is hidden."""

import functools
import importlib.metadata
import logging
import os
import shutil

import tensorflow as tf

logger = logging.getLogger(__name__)

_DRIVER_VERSION_FILE = "/proc/driver/nvidia/version"
_CUDA_VERSION = 12
# The packages of `tensorflow[and-cuda]` whose libraries TensorFlow must load before it registers a GPU.
_CUDA_PACKAGES = [
    f"nvidia-{name}-cu{_CUDA_VERSION}" for name in ("cuda-runtime", "cublas", "cufft", "cusolver", "cusparse", "cudnn")
]


def diagnose_missing_gpu() -> str | None:
    """Returns the cause and the fix, or None if TensorFlow sees a GPU or there is no NVIDIA driver."""
    # WSL2 has nvidia-smi but no /proc entry. A container may have only the /proc entry.
    has_driver = shutil.which("nvidia-smi") or os.path.exists(_DRIVER_VERSION_FILE)
    if not has_driver or tf.config.list_physical_devices("GPU"):
        return None
    return f"An NVIDIA driver is present, but TensorFlow {tf.__version__} sees no GPU: {_find_cause()}"


@functools.cache
def warn_if_gpu_is_missing() -> None:
    """Logs the diagnosis, if there is one, once per process."""
    if diagnosis := diagnose_missing_gpu():
        logger.warning("Warning: Running on the CPU. %s", diagnosis)


def _find_cause() -> str:
    visible_devices = os.environ.get("CUDA_VISIBLE_DEVICES")
    if visible_devices in ("", "-1"):
        return f"CUDA_VISIBLE_DEVICES={visible_devices!r} hides every GPU. Unset it to use one."
    if not tf.test.is_built_with_cuda():
        return "this build has no CUDA support. Reinstall fnf_tf with the gpu extra, in a new environment."
    if missing := [name for name in _CUDA_PACKAGES if not any(importlib.metadata.distributions(name=name))]:
        return f'the CUDA libraries are not installed ({", ".join(missing)}). Install the gpu extra, ".[gpu]".'
    return (
        "the CUDA libraries are installed, but found no usable device. Check that nvidia-smi lists a GPU and CUDA "
        f"{_CUDA_VERSION} or later, and check CUDA_VISIBLE_DEVICES. TF_CPP_MIN_LOG_LEVEL=0 shows TensorFlow's error."
    )
