import base64
import re

import numpy as np
import pytest

from fnf_tf import Prediction
from fnf_tf.data.io.articles import Article
from fnf_tf.data.labelled.dataset import LabelledSet
from fnf_tf.data.labelled.seen_rows import SeenRows
from fnf_tf.evaluation import metrics
from fnf_tf.evaluation.detector_evaluation import evaluate_detector
from fnf_tf.evaluation.evaluation_report import render_evaluation_report
from fnf_tf.evaluation.evaluation_tables import build_evaluation_tables
from fnf_tf.evaluation.stress import STRESS_TESTS
from fnf_tf.evaluation.tables import format_tables
from tests.support import read_sample_rows

CLASSES = ("real", "fake")


@pytest.fixture(autouse=True)
def use_few_resamples(monkeypatch):
    monkeypatch.setattr(metrics, "_NUM_RESAMPLES", 20)


def create_prediction(fake_probability):
    label, is_uncertain = CLASSES[fake_probability > 0.5], fake_probability == 0.4
    return Prediction(
        "uncertain" if is_uncertain else label,
        "low_confidence" if is_uncertain else None,
        label,
        {"real": 1 - fake_probability, "fake": fake_probability},
    )


def predict_by_source_line(texts):
    return [create_prediction(0.9 if "Source" in text else 0.4 if "siguro" in text else 0.2) for text in texts]


def evaluate_rows(rows, predict=predict_by_source_line, leaked_rows=(), stress_articles=500):
    data = LabelledSet([Article(f"a.csv:{index}", *row) for index, row in enumerate(rows)], CLASSES)
    result = evaluate_detector(predict, data, np.isin(np.arange(len(rows)), leaked_rows), stress_articles)
    return {**result, "model": "m", "data": "<script>d", "trained_rows_left_out": 0}


def get_values(estimates):
    return {name: estimate["value"] for name, estimate in estimates.items()}


def test_metrics_match_values_computed_by_hand():
    rows = [("Oo nga.", "real", "A")] * 4 + [("Oo nga. Source: X", "fake", "B")] * 3
    rows += [("Oo siguro.", "fake", "b "), ("<script>x</script>. Source: X", "real", "A")]
    result = evaluate_rows(rows, leaked_rows=[0, 8])
    assert result["confusion"] == [[4, 1], [1, 3]] and result["accuracy_without_leaks"]["value"] == 6 / 7
    assert (result["precision"]["fake"]["value"], result["recall"]["real"]["value"]) == (3 / 4, 4 / 5)
    assert result["macro_f1"]["value"] == pytest.approx((0.8 + 0.75) / 2)
    assert result["auroc"]["value"] == pytest.approx((3 * 4.5 + 4) / 20)
    assert result["calibration_error"]["value"] == pytest.approx((4 * 0.2 + 0.6 + 4 * 0.15) / 9)
    assert (result["verdicts"]["coverage"]["value"], result["verdicts"]["accuracy"]["value"]) == (8 / 9, 7 / 8)
    assert {name: group["accuracy"]["value"] for name, group in result["groups"].items()} == {"a": 0.8, "b": 0.75}
    assert [error["id"] for error in result["confident_errors"]] == ["a.csv:8", "a.csv:7"]
    assert result["stress"]["source_line_added"]["labels_changed_by_class"]["real"]["value"] == 2 / 5
    assert result["stress"]["bylines_and_sources_removed"]["labels_changed"]["value"] == 4 / 9

    report = render_evaluation_report(result)
    assert "<script" not in report and "&lt;script&gt;x" in report and "does not check facts" in report
    assert "http" not in report.replace("http-equiv", "")
    _, _, precision_plot, stress_plot = (
        base64.b64decode(svg).decode() for svg in re.findall(r'base64,([^"]+)', report)
    )
    assert f">fake: {result['precision_recall']['fake']['average_precision']:.1%}<" in precision_plot
    assert all(f">{text}<" in stress_plot for text in ("Opposite verdicts", "bold letters", *CLASSES))


def test_single_class_data_gives_the_false_positive_rate():
    result = evaluate_rows([("Oo.", "real")] * 3 + [("Oo. Source: X", "real")], stress_articles=0)
    assert result["verdicts"]["by_class"]["real"]["fake"]["value"] == 1 / 4
    assert [result[name]["value"] for name in ("auroc", "macro_f1")] == [None, None]
    assert result["precision"]["real"]["value"] is None and result["stress"] == {}
    assert "n/a" in render_evaluation_report(result)


def test_skewed_data_does_not_hide_a_failure_on_the_rare_class():
    def predict_by_length(texts):
        return [create_prediction(0.9 if len(text) > 50 else 0.2) for text in texts]

    rows = [(f"Balita {index}.", "real") for index in range(97)] + [("Grabe ito " * 9, "fake")] * 3
    result = evaluate_rows(rows, predict_by_length, stress_articles=10)
    five_words = result["stress"]["five_words"]
    assert {name: estimate["n"] for name, estimate in five_words["uncertain_by_class"].items()} == {
        "real": 7,
        "fake": 3,
    }
    assert get_values(five_words["labels_changed_by_class"]) == {"real": 0, "fake": 1}
    assert get_values(five_words["opposite_verdicts_by_class"]) == {"real": 0, "fake": 1}
    text = format_tables(build_evaluation_tables(result, 48))
    assert text.index("Precision") < text.index("Balanced accuracy") < text.index("Accuracy of the labels")
    assert re.search(r"five words +uncertain +100.0% +100.0% +0.0%", text.partition("on 3 fake articles")[2])


def test_an_uncertain_verdict_is_not_an_opposite_verdict():
    def predict_by_case(texts):
        return [create_prediction(0.4 if text.isupper() else 0.9) for text in texts]

    upper_case = evaluate_rows([("Grabe ito.", "fake")], predict_by_case)["stress"]["upper_case"]
    assert [upper_case[name]["value"] for name in ("labels_changed", "opposite_verdicts", "uncertain")] == [1, 0, 1]


def test_an_upper_case_headline_is_compared_with_the_same_headline():
    def predict_by_line_count(texts):
        return [create_prediction(0.9 if "\n" in text else 0.2) for text in texts]

    headline = evaluate_rows([("Umulan kahapon.", "real")], predict_by_line_count)["stress"]["upper_case_headline"]
    assert (headline["articles_changed"], headline["accuracy"]["value"], headline["labels_changed"]["value"]) == (
        1,
        0,
        0,
    )


@pytest.mark.parametrize(("repeats", "expected_sample_size"), [(1, 8), (1000, 2)])
def test_stress_tests_score_a_bounded_sample_and_no_text_twice(repeats, expected_sample_size):
    scored = []

    def predict_and_record(texts):
        scored.extend(texts)
        return predict_by_source_line(texts)

    rows = [(f"Balita {index} ngayon. " * repeats, CLASSES[index % 2]) for index in range(40)]
    result = evaluate_rows(rows, predict_and_record, stress_articles=8)
    assert result["stress"]["upper_case"]["accuracy"]["n"] == expected_sample_size
    assert len(rows) < len(set(scored)) == len(scored) <= len(rows) + expected_sample_size * (len(STRESS_TESTS) + 1)


def test_trained_rows_are_excluded_except_for_the_runs_own_test_rows():
    first, second, third, fourth = (text for _, text in read_sample_rows()[:4])
    texts, is_trained = [first, second, first, third], np.array([True, True, False, False])
    seen_rows = SeenRows.from_split(texts, is_trained, ~is_trained)
    is_excluded, is_leaked = seen_rows.find_seen_rows([*texts, second.upper(), f"{second} Salamat.", fourth])
    assert is_excluded.tolist() == [False, True, True, False, True, False, False]
    assert is_leaked.tolist() == [True, False, False, False, False, True, False]
