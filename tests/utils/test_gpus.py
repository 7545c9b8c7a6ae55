"""The GPU diagnosis, with a stub nvidia-smi on PATH. No GPU takes part."""

import functools
import importlib.metadata
import os
import re
from unittest import mock

import pytest
import tensorflow as tf

from fnf_tf import Detector, UserError
from fnf_tf.config.execution import Execution
from fnf_tf.training.cluster import connect_cluster
from fnf_tf.utils import gpus


@pytest.fixture
def driver_directory(tmp_path, monkeypatch):
    """Simulates a driver, and a CUDA build of TensorFlow that sees no GPU. Packages are looked up in the directory."""
    (tmp_path / "nvidia-smi").touch(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(gpus, "_DRIVER_VERSION_FILE", str(tmp_path / "version"))
    find_distributions = functools.partial(importlib.metadata.distributions, path=[str(tmp_path)])
    monkeypatch.setattr(importlib.metadata, "distributions", find_distributions)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr(tf.config, "list_physical_devices", lambda _: [])
    monkeypatch.setattr(tf.test, "is_built_with_cuda", lambda: True)
    return tmp_path


def test_the_checked_packages_are_in_tensorflows_cuda_extra():
    requirements = [line for line in importlib.metadata.requires("tensorflow") if "and-cuda" in line]
    assert set(gpus._CUDA_PACKAGES) <= {re.match(r"[\w-]+", line)[0] for line in requirements}


def test_each_cause_is_named(driver_directory, monkeypatch):
    def install_library(name):
        metadata_directory = driver_directory / f"nvidia_{name}_cu12-1.dist-info"
        metadata_directory.mkdir()
        importlib.invalidate_caches()

    for name in ("cuda_runtime", "cublas", "cufft", "cusparse", "cudnn"):
        install_library(name)
    assert "not installed (nvidia-cusolver-cu12). Install the gpu extra" in gpus.diagnose_missing_gpu()
    install_library("cusolver")
    assert "nvidia-smi lists a GPU and CUDA 12 or later" in gpus.diagnose_missing_gpu()
    monkeypatch.setattr(tf.test, "is_built_with_cuda", lambda: False)
    assert "no CUDA support" in gpus.diagnose_missing_gpu()
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "-1")
    assert "CUDA_VISIBLE_DEVICES='-1' hides every GPU" in gpus.diagnose_missing_gpu()


def test_there_is_no_diagnosis_without_a_driver_or_with_a_gpu(driver_directory, monkeypatch):
    (driver_directory / "nvidia-smi").unlink()
    assert gpus.diagnose_missing_gpu() is None
    (driver_directory / "version").touch()
    assert "An NVIDIA driver is present" in gpus.diagnose_missing_gpu()
    monkeypatch.setattr(tf.config, "list_physical_devices", lambda _: ["GPU:0"])
    assert gpus.diagnose_missing_gpu() is None


def test_training_warns_once_and_enables_memory_growth(driver_directory, monkeypatch):
    monkeypatch.delenv("TF_FORCE_GPU_ALLOW_GROWTH")
    gpus.warn_if_gpu_is_missing.cache_clear()
    with mock.patch.object(gpus.logger, "warning") as log_warning:
        assert [connect_cluster(Execution()).device for _ in range(2)] == ["CPU", "CPU"]
    log_warning.assert_called_once_with(mock.ANY, gpus.diagnose_missing_gpu())
    assert os.environ["TF_FORCE_GPU_ALLOW_GROWTH"] == "true"


def test_mirrored_fails_with_the_diagnosis(driver_directory, monkeypatch):
    monkeypatch.setattr(tf.config, "list_logical_devices", lambda _: ["CPU:0"])
    with pytest.raises(UserError, match="found no GPU. An NVIDIA driver is present"):
        connect_cluster(Execution(strategy="mirrored"))


def test_scoring_warns_and_enables_memory_growth(driver_directory, monkeypatch):
    monkeypatch.delenv("TF_FORCE_GPU_ALLOW_GROWTH")
    gpus.warn_if_gpu_is_missing.cache_clear()
    with mock.patch.object(gpus.logger, "warning") as log_warning, mock.patch.object(tf.saved_model, "load") as load:
        load.return_value.signatures = {"serving_default": mock.Mock(structured_outputs={"verdict": None})}
        Detector.load()
    log_warning.assert_called_once_with(mock.ANY, gpus.diagnose_missing_gpu())
    assert os.environ["TF_FORCE_GPU_ALLOW_GROWTH"] == "true"
