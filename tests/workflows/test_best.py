"""The default config, at a tiny size, and the commands that work on its run."""

import csv
import json
from unittest import mock

import numpy as np
import pytest

from fnf_tf import Detector, UserError, experiments, workflows
from fnf_tf.config import options
from fnf_tf.config.evaluation import EvaluateConfig
from fnf_tf.config.runs import ExportConfig
from fnf_tf.config.tables import SplitOptions, TableOptions
from fnf_tf.data.labelled import splits
from fnf_tf.data.labelled.examples import Examples
from fnf_tf.data.loading import load_with_splits
from fnf_tf.utils import files
from fnf_tf.utils.migrations import PREPROCESSING_VERSION
from fnf_tf.workflows.stages.branches import create_branches
from fnf_tf.workflows.stages.distillation import Teacher
from fnf_tf.workflows.stages.initial_model import load_initial_model
from tests.serving_checks import assert_servable, serve_in_session
from tests.support import SAMPLE, finetune, interrupt_after, read_sample_rows, write_table

pytestmark = pytest.mark.xdist_group("best")
TINY = {"init": "none", "width": 16, "layers": 1, "heads": 1, "feed_forward": 16, "vocab_size": 500, "xla": False}
# Enough validation rows to show that it beats chance, without calibration folds.
SPLIT = {"validation_fraction": 0.25}
TEXTS = [text for _, text in read_sample_rows()]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    directory = tmp_path_factory.mktemp("best")
    # It is stopped in its last stage, the n-gram branch, so all that follows is of a resumed run.
    with interrupt_after(20):
        finetune("best", directory, train_steps=4, checkpoint_steps=5, **TINY, **SPLIT)
    assert list(directory.glob("ngram_branch/checkpoints/step-*"))
    finetune("best", directory, train_steps=4, **TINY, **SPLIT)
    return directory


def evaluate_run(run, data, directory, **settings):
    return workflows.evaluate(
        options.build_options(EvaluateConfig, {"model": run, "data": data, "output_dir": directory, **settings})
    )


def test_one_export_has_both_branches_and_both_heads(run):
    metrics = json.loads((run / "metrics.json").read_text())
    assert metrics["test"]["accuracy_by_branch"].keys() == {"gpt2", "ngram"} and metrics["test"]["accuracy"] > 0.8
    assert_servable(run / "saved_model" / "1")
    served = serve_in_session(run / "saved_model" / "1", [TEXTS[0], "Oo nga.", "The town council met today. " * 12])
    assert served["serving_default"]["reason"][1:] == ["too_short", "unfamiliar"] and "lm_logits" in served["logits"]


def test_validation_metrics_all_describe_the_export(run):
    with (run / "split.csv").open() as stream:
        split_names = [row["split"] for row in csv.DictReader(stream)]
    rows = [row for row, name in zip(read_sample_rows(), split_names, strict=True) if name == "validation"]
    predictions = Detector.load(run).predict([text for _, text in rows])
    probabilities = np.array(
        [result.probabilities[label] for result, (label, _) in zip(predictions, rows, strict=True)]
    )
    validation = json.loads((run / "metrics.json").read_text())["validation"]
    assert validation["accuracy"] == np.mean(probabilities > 0.5)
    assert validation["brier"] == pytest.approx(np.mean(2 * (1 - probabilities) ** 2), abs=1e-5)
    assert abs(validation["checkpoint_brier"] - validation["brier"]) > 0.05


@pytest.mark.parametrize(("hide_provenance", "branch"), [(False, "ngram_style"), (True, "ngram")])
def test_each_branch_follows_its_own_hide_provenance(hide_provenance, branch):
    config = experiments.finetune_config(data=SAMPLE, hide_provenance=hide_provenance, ngram_branch=branch, **TINY)
    examples = Examples([f"{text} Source: Courier" for text in TEXTS[:20]], np.arange(20) % 2)
    branches = create_branches(config, ("a", "b"), examples, examples, np.zeros(20, bool), PREPROCESSING_VERSION)
    assert ["courier" in branch.train.texts[0] for branch in branches] == [not hide_provenance, hide_provenance]
    assert [branch.initial.text_cleaner.hide_provenance for branch in branches] == [
        hide_provenance,
        not hide_provenance,
    ]


def test_an_export_of_the_run_is_the_same_detector(run, tmp_path):
    (tmp_path / "card").write_text("Mine")
    version = workflows.export(ExportConfig(run, tmp_path / "serving", tmp_path / "card"))
    assert Detector.load(version).predict(TEXTS[:9]) == Detector.load(run).predict(TEXTS[:9])
    extras = {path.name: path for path in (version / "assets.extra").iterdir()}
    assert extras.keys() == {
        *("model_card.md", "seen_rows.json", "tf_serving_warmup_requests"),
        *("centroids.safetensors", "drift_reference.npz", "trainable"),
    }
    assert (
        extras["model_card.md"].read_text() == "Mine" and "does not check facts" in (run / "model_card.md").read_text()
    )


def test_a_teacher_labels_crops_of_the_training_rows_once_and_never_knows_the_test_rows(run, tmp_path):
    rows, split_names = load_with_splits(str(SAMPLE), TableOptions(), SplitOptions(**SPLIT))
    train, test = (rows.to_examples(np.flatnonzero(split_names == name)) for name in ("train", "test"))
    with pytest.raises(UserError, match=f"trained on {len(train.texts)} of the test rows"):
        Teacher(str(run), rows.classes, train.texts)
    with pytest.raises(UserError, match="same classes"):
        Teacher(str(run), ("a", "b"), test.texts)
    teacher, cache = Teacher(str(run), rows.classes, test.texts), files.Path(tmp_path / "cache")
    crops = teacher.label_crops(train.texts, np.arange(20), cache)
    assert np.mean(crops.probabilities.argmax(axis=1) == train.labels[crops.rows]) > 0.8
    with mock.patch.object(Detector, "stream", side_effect=AssertionError):
        assert np.array_equal(teacher.label_crops(train.texts, np.arange(20), cache).probabilities, crops.probabilities)

    config = experiments.finetune_config(data=SAMPLE, **TINY)
    branch = create_branches(config, rows.classes, train, test, np.zeros(len(train.texts), bool), 3)[-1]
    fold = np.arange(10, 40)
    plain, distilled = (item.select_examples(fold)[0] for item in (branch, branch.add_crops(crops)))
    assert distilled.articles.texts == plain.articles.texts
    # Only rows 10 to 19 are both in the fold and cropped.
    assert distilled.weights.sum() - plain.weights.sum() == pytest.approx(1.5 * plain.weights[:10].sum(), rel=0.011)


def test_evaluate_leaves_out_the_training_rows(run, tmp_path):
    result, test_metrics = evaluate_run(run, SAMPLE, tmp_path), json.loads((run / "metrics.json").read_text())["test"]
    assert (result["trained_rows_left_out"], result["n"], result["accuracy"]) == (70, 30, test_metrics["accuracy"])
    assert "Stress tests" in (tmp_path / "report.html").read_text()
    with (run / "split.csv").open() as stream:
        trained = [
            row
            for row, assignment in zip(read_sample_rows(), csv.DictReader(stream), strict=True)
            if assignment["split"] == "train"
        ]
    with pytest.raises(UserError, match="trained on all"):
        evaluate_run(run, write_table(tmp_path / "a.csv", trained), tmp_path)
    with pytest.raises(UserError, match="--label_names: fake,real if 0 is fake, or real,fake if 0 is real"):
        evaluate_run(run, write_table(tmp_path / "b.csv", [(0, "Oo."), (1, "Hindi.")]), tmp_path)


@pytest.mark.parametrize("init", ["bert_small", "awd_lstm_small"])
def test_it_starts_from_any_family(init):
    assert init.startswith(load_initial_model(experiments.finetune_config(data=SAMPLE, init=init)).config.family)


def test_folds_test_each_row_once_beside_ngram(tmp_path, caplog, monkeypatch):
    def write_json_under_lock(path, content, write_json=files.write_json):
        if path.name == "metrics.json":
            with pytest.raises(UserError, match="Another command"), files.lock_directory(path.parent):
                pass
        write_json(path, content)

    monkeypatch.setattr(files, "write_json", write_json_under_lock)
    data = write_table(
        tmp_path / "a.csv", [(label, text + " Source" * (label == "fake")) for label, text in read_sample_rows()]
    )
    result = finetune("siamese_tiny", tmp_path, data=data, folds=2, train_steps=1, export=False)["cross_validation"]
    assert result["model"]["accuracy"]["n"] == 100 and len(result["ngram"]["by_fold"]) == 2
    gap = result["model"]["accuracy"]["value"] - result["ngram"]["accuracy"]["value"]
    assert result["paired_comparison"]["difference"]["value"] == pytest.approx(gap)
    assert gap < 0 and result["paired_comparison"]["p_value"] < 0.05 and "Audit: One rule gets" in caplog.text
    assert json.loads((tmp_path / "metrics.json").read_text())["cross_validation"] == result


@pytest.mark.parametrize("split", ["grouped", "paper"])
def test_folds_keep_duplicates_together_and_fixed_test_rows_out(split, tmp_path):
    data = write_table(tmp_path / "a.csv", read_sample_rows() + read_sample_rows()[:20])
    config = experiments.finetune_config(data=data, split=split)
    rows, split_names = load_with_splits(config.data, config.table, config.splitting)
    folds = np.array(splits.assign_folds(rows, split_names, config.splitting, 5))
    assert (folds == "test").sum(axis=0).tolist() == ((split_names != "test") | (split == "grouped")).tolist()
    both = (folds[0, :20] != "excluded") & (folds[0, 100:] != "excluded")
    assert (folds[:, :20] == folds[:, 100:])[:, both].all() and np.ptp((folds == "test").sum(axis=1)) <= 4


def test_extra_rows_are_never_tested_and_never_leak(tmp_path):
    rows = read_sample_rows()
    flags = {"data": write_table(tmp_path / "a.csv", rows[:60]), "split": "paper"}
    configs = [
        experiments.finetune_config(**flags, **extra_flags)
        for extra_flags in ({}, {"extra_data": write_table(tmp_path / "b.csv", rows)})
    ]
    without_extra, split_names = (
        load_with_splits(config.data, config.table, config.splitting)[1] for config in configs
    )
    assert np.array_equal(split_names[:60] == "test", without_extra == "test")
    assert np.array_equal(split_names[60:120] == "excluded", without_extra == "test") and set(split_names[120:]) <= {
        "train",
        "validation",
    }
