"""What earlier releases stored. See stored/README.md."""

import csv
import json
import zipfile

import numpy as np
import pytest
import scipy.special

from fnf_tf import Detector, UserError, models, workflows
from fnf_tf.config.runs import ExportConfig
from fnf_tf.models.storage import StoredModel
from fnf_tf.utils.files import Path
from tests.support import ROOT, compute_max_difference, finetune, pretrain, read_sample_rows

pytestmark = pytest.mark.xdist_group("stored")
SIZES = {"width": 4, "layers": 1, "heads": 1, "feed_forward": 4}


@pytest.fixture
def stored(tmp_path):
    for version in (1, 2):
        zipfile.ZipFile(ROOT / "tests" / "stored" / f"format_{version}.zip").extractall(tmp_path / str(version))
    return tmp_path


def read_test_rows(run):
    """Returns a run's test texts, and the probabilities of `fake` that its release gave them."""
    with (run / "predictions.csv").open() as stream:
        rows = list(csv.DictReader(stream))
    texts = [read_sample_rows()[int(row["id"].split(":")[1]) - 2][1] for row in rows]
    return texts, [float(row["probability_fake"]) for row in rows]


def load_weights(run):
    branches = StoredModel.load(Path(run)).branches
    return {(index, name): value for index, branch in enumerate(branches) for name, value in branch.weights.items()}


@pytest.mark.parametrize("run", ["1/run", "2/best"])
def test_a_run_and_its_export_score_as_they_did(stored, run):
    texts, expected = read_test_rows(stored / run)
    results = []
    for directory in (stored / run, workflows.export(ExportConfig(stored / run, stored / "serving"))):
        predictions = Detector.load(directory).predict(texts)
        np.testing.assert_allclose(
            [prediction.probabilities["fake"] for prediction in predictions], expected, atol=1e-5
        )
        results.append([prediction.reason for prediction in predictions])
    assert results[0] == results[1]


def test_a_version_1_export_says_how_to_get_explanations(stored):
    with pytest.raises(UserError, match="no explanations. Run `fnf export`"):
        Detector.load(stored / "1" / "run").predict(["oo"], explain=True)


@pytest.mark.parametrize("family", ["bert", "awd_lstm", "siamese", "ngram"])
def test_every_family_of_version_2_opens_whole(stored, family):
    run = stored / "2" / family
    texts, expected = read_test_rows(run)
    logits = models.TextClassifier.from_preset(run)(texts) * StoredModel.load(Path(run)).calibration.scales[0]
    np.testing.assert_allclose(scipy.special.softmax(logits, axis=1)[:, 0], expected, atol=1e-5)


def test_version_1_runs_resume_on_their_corpus(stored):
    directory = stored / "1"
    assert (
        pretrain("gpt2_tiny", directory / "corpus", directory / "lm", train_steps=3, **SIZES)["training"]["steps"] == 3
    )
    metrics = finetune("gpt2_tiny", directory / "run", vocab_size=250, train_steps=21, export=False, **SIZES)
    assert metrics["training"]["steps"] == 21


def test_an_unfinished_version_2_pretraining_ends_where_its_release_did(stored):
    directory, sizes = stored / "2", {"width": 4, "hidden_size": 4, "layers": 2}
    pretrain("awd_lstm_tiny", directory / "corpus", directory / "awd_lstm_lm_unfinished", train_steps=4, **sizes)
    actual, expected = (load_weights(directory / name) for name in ("awd_lstm_lm_unfinished", "awd_lstm_lm"))
    assert compute_max_difference(actual, expected) < 1e-6


def test_an_unfinished_version_2_finetuning_ends_where_its_release_did(stored, caplog, monkeypatch):
    directory = stored / "2"
    flags = {"init": "none", "vocab_size": 250, "train_steps": 4, "lm_stage_epochs": 1, "xla": False, "export": False}
    # The run records this path as it was typed.
    monkeypatch.chdir(directory)
    finetune("best", directory / "best_unfinished", ngram_branch="branch.toml", **flags, **SIZES)
    assert "before case folding" in caplog.text
    assert compute_max_difference(load_weights(directory / "best_unfinished"), load_weights(directory / "best")) < 1e-3


def test_a_run_from_before_an_option_has_its_own_familys_default(stored):
    directory = stored / "1"
    path = directory / "lm" / "config.json"
    recorded = json.loads(path.read_text())
    del recorded["identity"]["init_scale"]
    path.write_text(json.dumps(recorded))
    assert (
        pretrain("gpt2_tiny", directory / "corpus", directory / "lm", train_steps=2, **SIZES)["training"]["steps"] == 2
    )


def test_a_later_format_is_refused(stored):
    path = stored / "1" / "run" / "model.json"
    path.write_text(json.dumps({**json.loads(path.read_text()), "format_version": 99}))
    with pytest.raises(UserError, match="format version 99.*Upgrade"):
        workflows.export(ExportConfig(path.parent, stored / "serving"))
