"""The defaults that depend on the accelerator, with stand-ins for its description."""

import dataclasses
from types import SimpleNamespace
from unittest import mock

import pytest
import tensorflow as tf

from fnf_tf.config.execution import Execution
from fnf_tf.models.gpt2.config import Gpt2Config
from fnf_tf.training import cluster as clusters
from fnf_tf.training.micro_batches import get_default_micro_batch_size
from fnf_tf.training.steps import StepRunner
from tests.support import compute_max_difference, create_model, finetune, load_last_checkpoint


@pytest.mark.parametrize(
    ("capabilities", "precision", "expected"),
    [
        ([(9, 0)], "auto", True),
        ([(7, 5)], "auto", False),
        ([(8, 0), (7, 0)], "auto", False),
        ([(8, 0)], "float32", False),
    ],
)
def test_bfloat16_is_the_default_where_every_gpu_has_it(capabilities, precision, expected, monkeypatch):
    devices = [
        SimpleNamespace(device_type=kind, memory_limit=size) for kind, size in (("CPU", 1), ("GPU", 9), ("GPU", 7))
    ]
    monkeypatch.setattr(tf.config, "list_physical_devices", lambda _: capabilities)
    monkeypatch.setattr(tf.config.experimental, "get_device_details", lambda gpu: {"compute_capability": gpu})
    monkeypatch.setattr(clusters.device_lib, "list_local_devices", lambda: devices)
    cluster = clusters.connect_cluster(Execution(strategy="one_device", precision=precision))
    assert (cluster.device, cluster.bfloat16, cluster.memory_bytes) == ("GPU", expected, 7)


def test_micro_batches_grow_with_the_gpus_memory():
    model, cluster = create_model(Gpt2Config(), 1000), clusters.connect_cluster(Execution())
    unknown, tiny, small, large = (
        get_default_micro_batch_size(dataclasses.replace(cluster, device="GPU", memory_bytes=size), model, 256)
        for size in (0, 10**6, 4 * 10**9, 16 * 10**9)
    )
    assert (unknown, tiny) == (32, 1) and large == pytest.approx(4 * small, rel=0.05)


def test_steps_per_call_change_no_weight_and_stop_for_checkpoints_and_unfreezing(tmp_path):
    settings = {
        "lm_stage_epochs": 0,
        "batch_size": 64,
        "epochs": 2,
        "min_train_steps": 12,
        "eval_steps": 99,
        "checkpoint_steps": 7,
        "export": False,
    }
    finetune("awd_lstm_tiny", tmp_path / "single", **settings)
    with mock.patch.object(StepRunner, "train_steps", autospec=True, side_effect=StepRunner.train_steps) as train_steps:
        finetune("awd_lstm_tiny", tmp_path / "grouped", steps_per_call=4, **settings)
    # A group is unfrozen after step 6.
    assert [len(call.args[2]) for call in train_steps.call_args_list] == [4, 2, 1, 1, 4]
    assert compute_max_difference(*(load_last_checkpoint(tmp_path / name) for name in ("single", "grouped"))) == 0
