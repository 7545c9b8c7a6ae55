"""Configures the process for TensorFlow: logging, the memory allocators, and the TPU library."""

import ctypes
import gc
import importlib.util
import os
import platform
import sys

# From glibc's malloc.h.
_M_TRIM_THRESHOLD, _M_MMAP_MAX, _M_ARENA_MAX = -1, -4, -8


def import_tensorflow(tpu: str | None = None) -> None:
    """Imports TensorFlow as the commands do. It has no effect once TensorFlow is imported.

    TensorFlow's own log is hidden, unless `TF_CPP_MIN_LOG_LEVEL=0` is set.

    Args:
        tpu: The TPU's name, which is `"local"` on a single TPU VM, or None to use no TPU.
    """
    if "tensorflow" in sys.modules:
        return
    prefer_onednn()
    enable_gpu_memory_growth()
    _configure_malloc()
    if tpu:
        _configure_libtpu(tpu)
    os.environ["KERAS_BACKEND"] = "tensorflow"
    if os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3") == "0":
        return
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    sys.stderr.flush()
    # C++ code writes to file descriptor 2 during the import, whatever the log level.
    stderr_descriptor = os.dup(2)
    try:
        with open(os.devnull, "wb") as null_device:
            os.dup2(null_device.fileno(), 2)
        # The import allocates a million permanent objects, which the garbage collector would scan for seconds.
        gc.disable()
        import tensorflow as tf

        gc.freeze()
    finally:
        gc.enable()
        os.dup2(stderr_descriptor, 2)
        os.close(stderr_descriptor)
    tf.get_logger().setLevel("ERROR")


def prefer_onednn() -> None:
    """Enables oneDNN on every x86 CPU. TensorFlow's default covers only recent Intel CPUs, but AMD's gain too."""
    if platform.machine() == "x86_64" and "tensorflow" not in sys.modules:
        os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")


def enable_gpu_memory_growth() -> None:
    """Allocates GPU memory on demand. By default TensorFlow reserves nearly all of it at the first op."""
    # Unlike tf.config's setter, the variable does not raise an error when the caller has already run an op.
    os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")


def _configure_malloc() -> None:
    """Keeps freed buffers in the process. Otherwise glibc unmaps them, and each step page-faults them in again.

    This has no effect on threads that have already started, so it precedes the import.
    """
    if platform.libc_ver()[0] == "glibc":
        for parameter, value in ((_M_ARENA_MAX, 1), (_M_MMAP_MAX, 0), (_M_TRIM_THRESHOLD, 2**30)):
            ctypes.CDLL(None).mallopt(parameter, value)


def _configure_libtpu(tpu: str) -> None:
    """Sets the variables that TensorFlow reads at import."""
    libtpu = importlib.util.find_spec("libtpu")
    if tpu != "local":
        # A pod's coordinator must not lock the chips that the worker process on the same host uses.
        os.environ.setdefault("TPU_LOAD_LIBRARY", "0")
    if libtpu and libtpu.origin:
        library_path = os.path.join(os.path.dirname(libtpu.origin), "libtpu.so")
        os.environ.setdefault("NEXT_PLUGGABLE_DEVICE_USE_C_API", "true")
        os.environ.setdefault("TF_PLUGGABLE_DEVICE_LIBRARY_PATH", library_path)
