"""The bundled detector, through Python and the command line."""

import csv
import io
import json
import shutil
import subprocess
import unicodedata

import numpy as np
import pandas as pd
import pytest
import tensorflow as tf

from fnf_tf import Detector, UserError, experiments, workflows
from fnf_tf.config import options
from fnf_tf.config.constants import MAX_ARTICLE_BYTES
from fnf_tf.config.prediction import PredictConfig
from fnf_tf.evaluation import stress
from fnf_tf.evaluation.drift_reference import DRIFT_REFERENCE_FILE
from fnf_tf.models.multitask_model import build_model
from fnf_tf.training.centroids import CENTROIDS_FILE
from fnf_tf.utils import bundled
from fnf_tf.workflows.stages.initial_model import describe_vocabulary_mismatch, load_initial_model
from fnf_tf.workflows.stages.versions import ModelSource
from tests.serving_checks import assert_servable
from tests.support import FNF, ROOT, SAMPLE, read_sample_rows, run_fnf, write_table

pytestmark = pytest.mark.xdist_group("detector")
TEXTS = [text for _, text in read_sample_rows()]


def compute_log_odds(detector, texts):
    return np.array(
        [np.log(result.probabilities["fake"] / result.probabilities["real"]) for result in detector.predict(texts)]
    )


def run_predict(*files, **settings):
    output = io.StringIO()
    workflows.predict(options.build_options(PredictConfig, {"files": files, **settings}), output)
    return output.getvalue()


def test_the_bundled_models_are_servable_and_small():
    assert_servable(ROOT / "saved_models" / "fnf" / "1")
    assert sum(path.stat().st_size for path in (ROOT / "saved_models").rglob("*")) <= 40e6


def test_the_bundled_detector_has_all_that_the_update_commands_need(detector):
    assert (detector.metadata["language"], detector.metadata["data_end"]) == ("fil", "2024")
    source = ModelSource.load("")
    assert source.model.classes == detector.classes and all(branch.weights for branch in source.model.branches)
    assert {CENTROIDS_FILE, DRIFT_REFERENCE_FILE} <= source.list_extra_files().keys()
    assert sum(path.stat().st_size for path in (ROOT / "saved_models" / "fnf").rglob("*")) <= 30e6


@pytest.mark.parametrize("name", bundled.LANGUAGE_MODELS)
def test_a_bundled_language_model_opens_whole_and_fits_its_config(name):
    model = load_initial_model(experiments.finetune_config(name, data=SAMPLE, init=name))
    assert model.config == experiments.finetune_config(name, data=SAMPLE).model
    assert build_model(model).get_named_weights().keys() == model.weights.keys() and not describe_vocabulary_mismatch(
        model, TEXTS
    )


def test_a_score_does_not_depend_on_the_batch(detector):
    texts = [*TEXTS[:20], " ".join(TEXTS), "Oo."]
    alone = np.concatenate([compute_log_odds(detector, [text]) for text in texts])
    np.testing.assert_allclose(compute_log_odds(detector, texts), alone, atol=1e-3)


def test_the_end_of_a_long_article_counts(detector):
    prefix = " ".join(TEXTS[:30])
    real, fake = (
        " ".join(text for label, text in read_sample_rows() if label == class_name) for class_name in ("real", "fake")
    )
    ends_real, ends_fake = compute_log_odds(detector, [f"{prefix} {real}", f"{prefix} {fake}"])
    assert ends_fake > ends_real + 0.5


def test_typography_scores_the_same(detector):
    plain = 'Sabi ni Niño, "mag-ingat" - bukas na \'yan.'
    formatted = unicodedata.normalize("NFD", "Sabi\u00a0ni Niño, “mag‑in\u00adgat” — bukas na ’yan.")
    assert detector.predict(formatted) == detector.predict(plain)


@pytest.mark.parametrize("perturb", [str.upper, str.title, lambda text: text.replace(" ", "\xa0")])
def test_case_and_spaces_change_neither_score_nor_verdict(detector, perturb):
    assert detector.predict(map(perturb, TEXTS[:20])) == detector.predict(TEXTS[:20])


def test_content_in_the_shape_of_a_credit_is_scored(detector):
    text = TEXTS[0]
    credited = [f"{text} Source: Daily Courier", f"MANILA, Philippines — {text} (Ana Reyes)"]
    content = [f"{text} Babala: peke ang lahat ng ito.", f"PATAY NA — {text}"]
    differences = np.abs(compute_log_odds(detector, credited + content) - compute_log_odds(detector, [text]))
    assert (differences[:2] < 1e-3).all() and (differences[2:] > 1e-2).all()


def test_no_false_claim_of_one_sentence_is_called_real(detector, real_data):
    rows = pd.read_csv(real_data / "fnf2024" / "part.csv")
    claims = rows.article[(rows.label == 0) & (rows.article.str.split().str.len() <= 35)]
    assert len(claims) > 200 and np.mean([result.verdict == "real" for result in detector.predict(claims)]) <= 0.05


def test_rows_past_the_limits_fail_alone(detector):
    predictions = detector.predict(
        ["a" * (MAX_ARTICLE_BYTES + 1), TEXTS[0], " \u200b", None, float("nan"), "\ud800 oo"]
    )
    assert [result.reason for result in predictions] == ["too_long", None, *["too_short"] * 4]
    assert predictions[0].verdict == "uncertain" and predictions[1].verdict == predictions[1].label
    assert detector.predict([]) == []


def test_logits_refuses_a_large_batch():
    model = tf.saved_model.load(str(bundled.DETECTOR / "1"))
    with pytest.raises(tf.errors.InvalidArgumentError, match="at most 16 articles"):
        model.signatures["logits"](text=tf.constant(["a"] * 17))


def test_a_damaged_or_missing_export_is_refused(tmp_path):
    with pytest.raises(UserError, match="no exported detector"):
        Detector.load(tmp_path)
    shutil.copytree(bundled.DETECTOR / "1", tmp_path / "1")
    (tmp_path / "1" / "variables" / "variables.data-00000-of-00001").write_bytes(b"cut")
    with pytest.raises(UserError, match="damaged"):
        Detector.load(tmp_path)


def test_the_command_reads_standard_input_quietly_and_agrees_with_python(detector):
    result = run_fnf("predict", "--lines", "--format=jsonl", input="\n".join(TEXTS[:3]))
    expected = [{"id": f"<stdin>:{n}", **result.as_dict()} for n, result in enumerate(detector.predict(TEXTS[:3]), 1)]
    assert [json.loads(line) for line in result.stdout.splitlines()] == expected and result.stderr == ""


def test_a_closed_pipe_ends_the_command_quietly(tmp_path):
    data = write_table(tmp_path / "a.csv", [("oo",)] * 5000, ["text"])
    with subprocess.Popen([*FNF, "predict", data], cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.stderr.read() == b""


def test_users_text_stays_text(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_table(tmp_path / "=cmd().csv", [("\x1b[2Jbalita",), ("",)], ["text"])
    rows = list(csv.DictReader(io.StringIO(run_predict("=cmd().csv", format="csv"))))
    assert [(row["id"], row["reason"]) for row in rows] == [
        ("'=cmd().csv:2", "too_short"),
        ("'=cmd().csv:3", "too_short"),
    ]
    table = run_predict("=cmd().csv")
    assert "\x1b" not in table and "does not check facts" in table


def test_text_that_cannot_be_judged_is_uncertain(detector):
    english = (
        "The town council voted on Tuesday to rebuild the market, which has been closed since a fire in March. " * 4
    )
    reasons = [result.reason for result in detector.predict([english, "Patay ang suspek sa Maynila", "qwe zxc " * 40])]
    assert reasons == ["unfamiliar", "too_short", "unfamiliar"]
    assert (
        np.mean(
            [
                result.reason == "unfamiliar"
                for result in detector.predict(stress.apply_perturbation(TEXTS, stress.shuffle_words))
            ]
        )
        > 0.9
    )
    assert np.mean([result.reason == "unfamiliar" for result in detector.predict(TEXTS)]) < 0.1


def test_an_accusation_needs_more_confidence(detector):
    for result in detector.predict(TEXTS):
        min_confidence = 0.975 if result.label == "fake" else 0.65
        assert result.probabilities[result.label] >= min_confidence or result.verdict == "uncertain"
        if result.label == "real" and result.probabilities["real"] > 0.99:
            assert result.reason != "low_confidence"


def test_a_contribution_is_the_fall_in_log_odds_without_its_passage(detector):
    text = f"😀 Niño. {TEXTS[0]}\n{TEXTS[1]}"
    (explained,) = detector.predict(text, explain=True)
    sign, passages = 1 if explained.label == "fake" else -1, explained.passages
    without = [text[: result.start] + text[result.end :].lstrip() for result in passages]
    decreases = sign * (compute_log_odds(detector, [text]) - compute_log_odds(detector, without))
    np.testing.assert_allclose([result.contribution for result in passages], decreases, atol=1e-3)
    assert len(passages) > 2 and decreases[-1] > 0 and (np.diff(decreases) <= 0).all()
    assert f"to {explained.label}: " in run_predict(SAMPLE.parent / "articles.csv", explain=True)


def test_accuracy_on_the_papers_test_rows(detector, real_data):
    test = pd.read_csv(real_data / "fnf2020" / "full.csv").sample(frac=1.0, random_state=42)[2244:]
    assert np.mean((compute_log_odds(detector, test.article) > 0) == test.label) >= 0.95
