"""What every model family must do, through the public workflows."""

import csv
import json
from typing import NamedTuple
from unittest import mock

import numpy as np
import pytest
import tensorflow as tf

from fnf_tf import Detector
from fnf_tf.models.multitask_model import LanguageModel, TokenModel, build_model
from fnf_tf.models.registry import FAMILIES
from fnf_tf.models.storage import StoredModel
from fnf_tf.tokenization.tokenizer import Tokenizer
from fnf_tf.utils.files import Path
from fnf_tf.workflows.stages import detector
from tests.serving_checks import assert_servable, serve_in_session
from tests.support import compute_max_difference, finetune, interrupt_after, load_last_checkpoint, read_sample_rows

CONFIGS = [f"{name}_tiny" if family.has_vocabulary else name for name, family in FAMILIES.items()]


class Run(NamedTuple):
    config: str
    directory: object
    metrics: dict


@pytest.fixture(scope="module", params=[pytest.param(name, marks=pytest.mark.xdist_group(name)) for name in CONFIGS])
def run(request, tmp_path_factory):
    directory = tmp_path_factory.mktemp(request.param)
    return Run(request.param, directory, finetune(request.param, directory))


def test_it_overfits_and_reports_the_exports_scores(run):
    with (run.directory / "split.csv").open() as stream:
        split_names = np.array([row["split"] for row in csv.DictReader(stream)])
    labels, texts = zip(*read_sample_rows(), strict=True)
    is_correct = np.array([prediction.label for prediction in Detector.load(run.directory).predict(texts)]) == labels
    assert is_correct[split_names == "train"].mean() >= 0.95
    stored = json.loads((run.directory / "metrics.json").read_text())
    assert (stored["test"]["n"], stored["test"]["accuracy"]) == (30, is_correct[split_names == "test"].mean())
    assert list((run.directory / "logs").glob("events.*")) and len(list((run.directory / "checkpoints").iterdir())) <= 4


def test_it_resumes_exactly(run, tmp_path):
    # ULMFiT stops once in its language-model stage, and once with its lower layers still frozen.
    for steps in (4, 30) if run.config == "awd_lstm_tiny" else (7,):
        with interrupt_after(steps):
            finetune(run.config, tmp_path, checkpoint_steps=3)
    assert list(tmp_path.glob("checkpoints/step-*")) and not (tmp_path / "metrics.json").exists()
    assert finetune(run.config, tmp_path, export=False)["test"] == run.metrics["test"]
    assert compute_max_difference(load_last_checkpoint(tmp_path), load_last_checkpoint(run.directory)) == 0
    assert (tmp_path / "weights.safetensors").read_bytes() == (run.directory / "weights.safetensors").read_bytes()


def test_it_serves_in_a_graph_session_as_the_trained_model_scores(run):
    export, texts = run.directory / "saved_model" / "1", ["Ayon sa pulisya, ligtas na.", "GRABE! I-share mo!", ""]
    assert_servable(export)
    served = serve_in_session(export, texts)
    verdicts, heads = served["serving_default"], served["logits"]
    stored = StoredModel.load(Path(run.directory))
    model = build_model(stored)
    for row, text in enumerate(texts[:2]):
        if isinstance(model, TokenModel):
            start_id, end_id, _ = model.backbone.create_frame(stored.vocabulary)
            text_ids = Tokenizer(stored.vocabulary).encode([text.lower()])[0]
            ids = [token_id for token_id in (start_id, *text_ids, end_id) if token_id is not None]
            outputs = model({"input_ids": np.array([ids], np.int32), "input_mask": np.ones((1, len(ids)), np.int32)})
        else:
            outputs = {"class_logits": model(tf.constant([text.lower()]))}
        np.testing.assert_allclose(heads["class_logits"][row], outputs["class_logits"][0], atol=1e-4)
        calibrated = tf.nn.softmax(
            outputs["class_logits"][0] * stored.calibration.scales[0] + stored.calibration.biases
        )
        np.testing.assert_allclose(verdicts["probabilities"][row], calibrated, atol=1e-5)
        if isinstance(model, LanguageModel):
            assert heads["token_ids"][row][: sum(heads["mask"][row])] == ids
            np.testing.assert_allclose(heads["lm_logits"][row][: len(ids)], outputs["lm_logits"][0], atol=1e-4)
    assert ("lm_logits" in heads) == isinstance(model, LanguageModel)
    assert verdicts["classes"] == [["fake", "real"]] * 3 and set(verdicts["reason"]) == {
        "too_short" if stored.calibration.is_reliable else "unreliable_model"
    }
    assert served["explain"]["start"][2] == [-1] * 5 and served["explain"]["end"][0][0] == len(texts[0])


@pytest.mark.parametrize("config", CONFIGS)
def test_two_replicas_match_one_device(config, tmp_path, monkeypatch):
    # The export has its own test, and takes most of the time.
    monkeypatch.setattr(detector, "calibrate_model", lambda *_: (None, None, None))
    monkeypatch.setattr(detector, "results", mock.Mock(**{"evaluate_model.return_value": (None, mock.Mock())}))
    ulmfit = (
        {"gradual_unfreezing": False, "lm_stage_epochs": 0, "learning_rate": 1e-3} if config == "awd_lstm_tiny" else {}
    )
    one, two = (
        finetune(config, tmp_path / strategy, train_steps=3, strategy=strategy, **ulmfit)
        for strategy in ("one_device", "mirrored")
    )
    assert two["validation"] == pytest.approx(one["validation"], rel=1e-3)
    assert (
        compute_max_difference(
            load_last_checkpoint(tmp_path / "one_device"), load_last_checkpoint(tmp_path / "mirrored")
        )
        < 1e-5
    )
