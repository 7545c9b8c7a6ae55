"""Buckets go through TensorFlow's file layer. Its file:// scheme stands in for gs://, which no test may touch."""

import pytest
from etils.epath import backend, gpath, register

from fnf_tf import Detector, workflows
from fnf_tf.config import options
from fnf_tf.config.corpus import PrepareConfig
from fnf_tf.config.runs import ExportConfig
from tests.support import SAMPLE, finetune, interrupt_after, pretrain


@pytest.fixture
def bucket(tmp_path, monkeypatch):
    monkeypatch.setattr(gpath, "_URI_PREFIXES", ("file://",))
    monkeypatch.setattr(gpath, "_URI_SCHEMES", {"file"})
    monkeypatch.setitem(gpath._URI_MAP_ROOT, "file://", "/file/")
    monkeypatch.setitem(gpath._PREFIX_TO_BACKEND, "file", backend.tf_backend)
    monkeypatch.setitem(register._URI_PREFIXES_TO_CLS, "file://", gpath.PosixGPath)
    (tmp_path / "sample.csv").write_bytes(SAMPLE.read_bytes())
    # TensorFlow ignores the host, which stands for the bucket's name.
    return f"file://bucket{tmp_path}"


def test_every_command_reads_and_writes_a_bucket(bucket, tmp_path):
    workflows.prepare(
        options.build_options(PrepareConfig, {"input": f"{bucket}/sample.csv", "output_dir": f"{bucket}/corpus"})
    )
    with interrupt_after(4):
        pretrain("gpt2_tiny", f"{bucket}/corpus", f"{bucket}/lm", checkpoint_steps=1)
    assert len(list((tmp_path / "lm" / "checkpoints").iterdir())) == 2
    assert pretrain("gpt2_tiny", f"{bucket}/corpus", f"{bucket}/lm")["training"]["steps"] == 20
    finetune("gpt2_tiny", f"{bucket}/run", data=f"{bucket}/sample.csv", init=f"{bucket}/lm", train_steps=1)
    workflows.export(ExportConfig(f"{bucket}/run", f"{bucket}/serving"))
    assert Detector.load(f"{bucket}/serving").predict(["oo"]) == Detector.load(tmp_path / "run").predict(["oo"])
