"""A run directory's identity, refusals, and recovery from faults."""

import json
import shutil
from unittest import mock

import numpy as np
import pytest

from fnf_tf import UserError, experiments, workflows
from fnf_tf.config import options
from fnf_tf.config.corpus import PrepareConfig
from fnf_tf.config.runs import ExportConfig
from fnf_tf.data.labelled.examples import Examples
from fnf_tf.models.storage import StoredModel
from fnf_tf.tokenization.tokenizer import Tokenizer
from fnf_tf.tokenization.vocabulary import SPECIAL_TOKENS, Vocabulary
from fnf_tf.training.cluster import Cluster
from fnf_tf.utils import files
from fnf_tf.utils.files import Path
from fnf_tf.workflows.pretrain import _infer_casing
from fnf_tf.workflows.stages.trainers import create_trainer
from tests.serving_checks import assert_servable
from tests.support import SAMPLE, finetune, load_last_checkpoint, pretrain, read_files, read_sample_rows, write_table

pytestmark = pytest.mark.xdist_group("runs")


@pytest.fixture(scope="module")
def language_model(corpus, tmp_path_factory):
    directory = tmp_path_factory.mktemp("language_model")
    pretrain("gpt2_tiny", corpus, directory, checkpoint_steps=5)
    return directory


@pytest.fixture(scope="module")
def detector(language_model, tmp_path_factory):
    directory = tmp_path_factory.mktemp("detector")
    finetune(
        "gpt2_tiny",
        directory,
        init=language_model,
        train_steps=2,
        learning_rate=1e-5,
        lm_weight=0,
        precision="bfloat16",
    )
    return directory


def test_pretraining_learns_and_reports_bits_per_byte(language_model, corpus):
    metrics = json.loads((language_model / "metrics.json").read_text())
    counts = json.loads((corpus / "manifest.json").read_text())["splits"]["test"]
    assert metrics["validation"]["loss"] < np.log(600) - 0.1
    assert metrics["test"]["bits_per_byte"] == pytest.approx(
        np.log2(metrics["test"]["perplexity"]) * counts["tokens"] / counts["bytes"]
    )


def test_finetuning_starts_from_the_pretrained_weights_and_logs_both_losses(language_model, detector):
    before, after = (StoredModel.load(Path(directory)) for directory in (language_model, detector))
    assert after.vocabulary == before.vocabulary
    assert max(np.abs(after.weights[name] - value).max() for name, value in before.weights.items()) < 1e-4
    assert {"class_loss", "lm_loss"} <= json.loads((detector / "metrics.json").read_text())["validation"].keys()
    assert_servable(detector / "saved_model" / "1")


def test_another_run_is_refused_with_what_differs(language_model, detector, tmp_path):
    same = {"init": language_model, "train_steps": 2, "learning_rate": 1e-5, "lm_weight": 0}
    rows = read_sample_rows()
    corrected = write_table(tmp_path / "a.csv", [("fake" if rows[0][0] == "real" else "real", rows[0][1]), *rows[1:]])
    changes = {
        "data changed": {"data": corrected},
        "--seed was 0 and is 1": {"seed": 1},
        "cannot be reduced": {"train_steps": 1},
    }
    before = read_files(detector)
    for message, change in {**changes, "starting weights changed": {"init": detector, "reset_detector": True}}.items():
        with pytest.raises(UserError, match=message):
            finetune("gpt2_tiny", detector, **{**same, **change})
    assert read_files(detector) == before


def test_a_run_extends_and_survives_a_cut_checkpoint(language_model, corpus, tmp_path, caplog):
    directory = shutil.copytree(language_model, tmp_path / "moved")
    newest = max(directory.glob("checkpoints/step-*"))
    newest.write_bytes(newest.read_bytes()[:-100])
    assert pretrain("gpt2_tiny", corpus, directory, train_steps=22, micro_batch_size=4)["training"]["steps"] == 22
    assert "step 20, or its best, is damaged" in caplog.text


def test_a_loss_that_is_not_finite_leaves_the_last_good_checkpoint(corpus, tmp_path):
    with pytest.raises(UserError, match="not finite at step"):
        pretrain("gpt2_tiny", corpus, tmp_path, learning_rate=1e25, checkpoint_steps=1)
    assert all(np.isfinite(values).all() for values in load_last_checkpoint(tmp_path).values())
    assert not (tmp_path / "weights.safetensors").exists()


def test_directories_in_use_are_left_alone(corpus, tmp_path):
    with files.lock_directory(Path(tmp_path)), pytest.raises(UserError, match="Another command"):
        pretrain("gpt2_tiny", corpus, tmp_path)
    (tmp_path / "vocab.txt").write_text("mine")
    with pytest.raises(UserError, match="its own vocab.txt"):
        pretrain("gpt2_tiny", corpus, tmp_path)
    assert (tmp_path / "vocab.txt").read_text() == "mine"


def test_initial_weights_that_do_not_fit_are_refused(language_model, tmp_path):
    other = tmp_path / "corpus"
    workflows.prepare(options.build_options(PrepareConfig, {"input": SAMPLE, "output_dir": other, "vocab_size": 500}))
    with pytest.raises(UserError, match="different vocabularies"):
        pretrain("gpt2_tiny", other, tmp_path / "run", init=language_model)
    with pytest.raises(UserError, match="is a gpt2 model"):
        finetune("bert_tiny", tmp_path / "run", init=language_model)
    with pytest.raises(UserError, match="Leave out --width"):
        finetune("gpt2_tiny", tmp_path / "run", init=language_model, width=64)
    russian = write_table(tmp_path / "ru.csv", [(n % 2, f"Сегодня в городе номер {n}") for n in range(20)])
    with pytest.raises(UserError, match="fits this text badly.*--init=none"):
        finetune("gpt2_small", tmp_path / "run", data=russian)
    assert not (tmp_path / "run").exists()


def test_export_adds_versions_and_copies_language_models(language_model, detector, tmp_path):
    (tmp_path / "serving" / "7").mkdir(parents=True)
    assert workflows.export(ExportConfig(detector, tmp_path / "serving")) == Path(tmp_path / "serving" / "8")
    assert sorted(path.name for path in (tmp_path / "serving").iterdir()) == ["7", "8"]
    copy = StoredModel.load(workflows.export(ExportConfig(language_model, tmp_path / "small", float16=True)))
    for name, value in StoredModel.load(Path(language_model)).weights.items():
        np.testing.assert_allclose(copy.weights[name], value, atol=1e-3)


def test_a_model_that_reads_strings_trains_on_the_host_of_a_tpu():
    config = experiments.finetune_config("ngram", data=SAMPLE, buckets=64)
    examples, strategy = Examples(["oo", "hindi"], np.array([0, 1], np.int32)), mock.Mock()
    initial = StoredModel(config.model, None, {}, ("a", "b"))
    tpu = Cluster(strategy, "tpu", "TPU", bfloat16=True)
    trainer = create_trainer(initial, config.training_config, examples, examples, tpu, config.execution)
    assert trainer.evaluate(examples)["brier"] == pytest.approx(0.5) and not strategy.mock_calls


@pytest.mark.parametrize(("token", "expected"), [("<S>", "bayan"), ("Maynila", "[UNK]"), ("Ñ", "[UNK]")])
def test_only_words_make_googles_vocabulary_cased(token, expected):
    vocabulary = _infer_casing(Vocabulary((*SPECIAL_TOKENS, "[unused1]", token, "bayan"), "bert"), None)
    assert [vocabulary.tokens[token_id] for token_id in Tokenizer(vocabulary).encode(["Bayan"])[0]] == [expected]
