"""A full disk, two writers, and a memory limit. Kills, truncated files and closed pipes are tested per module."""

import errno
import json
import subprocess
import sys
from unittest import mock

import pytest

from fnf_tf import Detector, UserError, workflows
from fnf_tf.config.constants import MAX_ARTICLE_BYTES
from fnf_tf.config.runs import ExportConfig
from fnf_tf.utils import files
from tests.support import FNF, SAMPLE, finetune, read_files, read_sample_rows, write_table

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full and RLIMIT_DATA")


@on_linux
def test_a_full_disk_is_one_line():
    with open("/dev/full", "w") as full:
        result = subprocess.run([*FNF, "audit", f"--data={SAMPLE}"], stdout=full, stderr=subprocess.PIPE, text=True)
    assert result.returncode == 1 and result.stderr.count("\n") == 1 and "No space left" in result.stderr


def test_a_disk_that_fills_leaves_no_model_half_written(tmp_path):
    run, full = tmp_path / "run", OSError(errno.ENOSPC, "No space left on device")
    finetune("ngram", run, buckets=64, train_steps=2)
    before = read_files(run / "saved_model")
    with mock.patch("fnf_tf.exporting.saved_model.write_warmup", side_effect=full), pytest.raises(OSError):
        finetune("ngram", run, buckets=64, train_steps=3)
    assert read_files(run / "saved_model") == before and Detector.load(run).classes == ("fake", "real")
    # These weights are newer than the calibration beside them.
    (run / "weights.safetensors").write_bytes((run / "weights.safetensors").read_bytes()[:-4] + b"\1\1\1\1")
    with pytest.raises(UserError, match="damaged or unfinished"):
        workflows.export(ExportConfig(run, tmp_path / "serving"))


def test_two_writers_of_one_file_do_not_mix(tmp_path):
    target = files.Path(tmp_path / "scored.csv")
    with files.stage_file(target) as first, files.stage_file(target) as second:
        first.write(b"first")
        second.write(b"the second")
    assert read_files(tmp_path) == {tmp_path / "scored.csv": b"first"}


def test_the_partial_file_of_a_killed_writer_is_removed(tmp_path):
    (tmp_path / ".scored.csv.0123abcd.partial").write_bytes(b"unfinished")
    with files.stage_file(files.Path(tmp_path / "scored.csv")) as stream:
        stream.write(b"finished")
    assert read_files(tmp_path) == {tmp_path / "scored.csv": b"finished"}


@on_linux
def test_articles_at_the_size_limit_fit_in_capped_memory(tmp_path):
    article = read_sample_rows()[0][1]
    below, above = (
        (f"{article} " * 1000).encode()[: MAX_ARTICLE_BYTES + extra].decode(errors="ignore") for extra in (0, 9)
    )
    # Each punctuation mark is a token, so no article has more.
    texts = [article, below, "!" * MAX_ARTICLE_BYTES, above, above * 50, article]
    table = write_table(tmp_path / "long.csv", [[text] for text in texts], ["text"])
    capped = ["bash", "-c", 'ulimit -d 3000000 && exec "$@"', "-", *FNF, "predict", table, "--format=jsonl"]
    rows = [json.loads(line) for line in subprocess.check_output(capped, text=True, timeout=120).splitlines()]
    assert [row["reason"] == "too_long" for row in rows] == [False, False, False, True, True, False]
    assert rows[-1]["probabilities"] == pytest.approx(rows[0]["probabilities"], abs=1e-5)
