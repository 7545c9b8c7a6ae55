"""Helpers that several test modules share."""

import bz2
import contextlib
import csv
import html
import subprocess
import sys
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import safetensors.numpy

from fnf_tf import experiments, workflows

ROOT = Path(__file__).parent.parent
SAMPLE = ROOT / "examples" / "sample.csv"
FNF = [sys.executable, "-m", "fnf_tf"]


def read_sample_rows():
    with SAMPLE.open(encoding="utf-8", newline="") as stream:
        return [(row["label"], row["text"]) for row in csv.DictReader(stream)]


def write_table(path, rows, header=("label", "text")):
    with path.open("w", encoding="utf-8", newline="") as stream:
        csv.writer(stream).writerows([header, *rows])
    return path


def finetune(config, directory, **overrides):
    defaults = {"data": SAMPLE, "output_dir": directory, "calibration_folds": 0}
    return workflows.finetune(experiments.finetune_config(config, **{**defaults, **overrides}))


def pretrain(config, corpus, directory, **overrides):
    return workflows.pretrain(experiments.pretrain_config(config, data=corpus, output_dir=directory, **overrides))


def run_fnf(*arguments, **kwargs):
    return subprocess.run([*FNF, *map(str, arguments)], capture_output=True, text=True, cwd=ROOT, **kwargs)


def load_last_checkpoint(directory):
    """Every variable at the run's last step: weights, moments and carried state."""
    tensors = safetensors.numpy.load_file(max((directory / "checkpoints").glob("step-*")))
    del tensors["progress"]
    return tensors


def compute_max_difference(left, right):
    assert left.keys() == right.keys()
    return max(np.abs(left[name] - right[name]).max() for name in left)


def read_files(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def take_batches(batches, steps, seed=0, first_step=0):
    return [features for _, features in batches.create_dataset(seed, first_step).take(steps).as_numpy_iterator()]


@contextlib.contextmanager
def interrupt_after(steps):
    """Stops the run inside the block, as Ctrl-C would, once it has taken that many steps."""
    from fnf_tf.training.steps import StepRunner

    original, taken = StepRunner.train_step, []

    def train_step(*arguments):
        if len(taken) == steps:
            raise KeyboardInterrupt
        taken.append(None)
        return original(*arguments)

    with mock.patch.object(StepRunner, "train_step", train_step), pytest.raises(KeyboardInterrupt):
        yield


def write_dump(path, texts, extra_pages=""):
    page = "<page><title>{}</title><ns>0</ns><revision><text>{}</text></revision></page>"
    pages = "".join(page.format(n, html.escape(text)) for n, text in enumerate(texts))
    xml = f'<mediawiki xmlns="http://www.mediawiki.org/xml/export-0.11/">{pages}{extra_pages}</mediawiki>'
    path.write_bytes(bz2.compress(xml.encode()))
    return path


def randomize_weights(model):
    """Perturbs every weight, so that zero biases and unit scales hide no mistake."""
    random = np.random.default_rng(0)
    for variable in model.weights:
        variable.assign(variable.numpy() + random.normal(0, 0.15, variable.shape))
    return model


def create_model(config, vocabulary_size, num_classes=0):
    """Returns a model of `config`'s family with seeded random weights."""
    from fnf_tf.models.multitask_model import build_model
    from fnf_tf.models.storage import StoredModel
    from fnf_tf.tokenization.vocabulary import Vocabulary

    vocabulary = Vocabulary(tuple(map(str, range(vocabulary_size))))
    return build_model(StoredModel(config, vocabulary, {}, tuple(map(str, range(num_classes)))))
