import json
import os
import shlex
import subprocess
import time
from unittest import mock

import pytest
import tensorflow as tf

from fnf_tf import UserError
from fnf_tf.config.execution import Execution
from fnf_tf.training.cluster import connect_cluster
from tests.support import FNF, ROOT, compute_max_difference, load_last_checkpoint, pretrain


@pytest.fixture(scope="module")
def run_isolated():
    """Runs a script with only a loopback interface: workers listen on every interface."""
    prefix = ["unshare", "--map-root-user", "--net", "sh", "-ec"]
    try:
        subprocess.run([*prefix, "ip link set lo up"], check=True, capture_output=True)
    except (OSError, subprocess.CalledProcessError):
        pytest.skip("needs network namespaces: unshare and ip")
    return lambda script: subprocess.run(
        [*prefix, f"ip link set lo up; {script}"], capture_output=True, text=True, cwd=ROOT, timeout=240
    )


def test_two_workers_match_one_device(run_isolated, corpus, tmp_path):
    flags = [f"--data={corpus}", f"--output_dir={tmp_path / 'two'}", "--dropout=0", "--batch_size=7", "--train_steps=6"]
    command = shlex.join([*FNF, "pretrain", "--config=gpt2_tiny", "--strategy=multi_worker", *flags])
    cluster = {"worker": ["127.0.0.1:2222", "127.0.0.1:2223"]}
    tf_configs = [
        shlex.quote(json.dumps({"cluster": cluster, "task": {"type": "worker", "index": index}})) for index in (0, 1)
    ]
    workers = run_isolated(f"TF_CONFIG={tf_configs[1]} {command} & TF_CONFIG={tf_configs[0]} {command}; wait $!")
    assert workers.returncode == 0, workers.stderr
    expected = pretrain("gpt2_tiny", corpus, tmp_path / "one", dropout=0.0, batch_size=7, train_steps=6)
    assert compute_max_difference(load_last_checkpoint(tmp_path / "one"), load_last_checkpoint(tmp_path / "two")) < 1e-5
    assert json.loads((tmp_path / "two" / "metrics.json").read_text())["test"] == pytest.approx(
        expected["test"], rel=1e-5
    )


def test_without_a_tpu_the_command_prints_its_plan_and_fails_before_any_download(run_isolated, tmp_path):
    result = run_isolated(
        f"cd {tmp_path}; PYTHONPATH={ROOT} TFDS_DATA_DIR=tfds {shlex.join(FNF)} pretrain --strategy=tpu"
    )
    assert result.returncode == 1 and "bert_paper" in result.stderr and "wikitext_tl39" in result.stderr
    assert result.stderr.splitlines()[-1].startswith("Error: --strategy=tpu found no TPU") and not os.listdir(tmp_path)


@pytest.mark.parametrize(
    ("name", "expected_calls"),
    [("local", ["resolve", "initialise", "strategy"]), ("pod", ["resolve", "connect", "initialise", "strategy"])],
)
def test_a_tpu_is_resolved_connected_and_initialised_in_order(monkeypatch, name, expected_calls):
    tpu = mock.Mock()
    monkeypatch.setattr(tf.distribute.cluster_resolver, "TPUClusterResolver", tpu.resolve)
    monkeypatch.setattr(tf.config, "experimental_connect_to_cluster", tpu.connect)
    monkeypatch.setattr(tf.tpu.experimental, "initialize_tpu_system", tpu.initialise)
    monkeypatch.setattr(tf.distribute, "TPUStrategy", tpu.strategy)
    cluster = connect_cluster(Execution(strategy="tpu", tpu=name))
    assert [call[0] for call in tpu.mock_calls] == expected_calls and cluster.bfloat16
    assert [call.args for call in tpu.mock_calls] == [
        (name,),
        *[(tpu.resolve.return_value,)] * (len(expected_calls) - 1),
    ]


def test_multi_worker_without_tf_config_is_an_error(monkeypatch):
    monkeypatch.delenv("TF_CONFIG", raising=False)
    with pytest.raises(UserError, match="TF_CONFIG"):
        connect_cluster(Execution(strategy="multi_worker"))


def test_kill_9_then_the_same_command_gives_the_same_weights(corpus, tmp_path):
    settings = {"train_steps": 60, "checkpoint_steps": 1, "xla": True}
    flags = [f"--{name}={value}" for name, value in settings.items()]
    command = [
        *FNF,
        "pretrain",
        "--config=gpt2_tiny",
        f"--data={corpus}",
        f"--output_dir={tmp_path / 'killed'}",
        *flags,
    ]
    with subprocess.Popen(command, cwd=ROOT, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None and not list(tmp_path.glob("killed/checkpoints/step-0000001*")):
            time.sleep(0.005)
        process.kill()
    assert process.returncode == -9 and not (tmp_path / "killed" / "metrics.json").exists()
    for name in ("killed", "uninterrupted"):
        pretrain("gpt2_tiny", corpus, tmp_path / name, **settings)
    assert (
        compute_max_difference(
            load_last_checkpoint(tmp_path / "killed"), load_last_checkpoint(tmp_path / "uninterrupted")
        )
        == 0
    )
