"""When a newly trained detector answers, and when it abstains."""

import csv

import numpy as np
import pytest

from fnf_tf import Detector
from tests.support import finetune, write_table

FAST = {"buckets": 2048, "train_steps": 30}


def generate_rows(class_sizes, word_count, signal, seed=0):
    """Texts of random words, of which the fraction `signal` come from a vocabulary of the text's class."""
    generator = np.random.default_rng(seed)
    words = ["".join(letters) for letters in np.random.default_rng(0).choice(list("abdegiklmnoprstuwy"), (260, 5))]
    rows = []
    for index, (label, size) in enumerate(class_sizes.items()):
        for _ in range(size):
            is_signal = generator.random(word_count) < signal
            indexes = np.where(
                is_signal,
                200 + 30 * index + generator.integers(30, size=word_count),
                generator.integers(260, size=word_count),
            )
            rows.append((label, " ".join(words[index] for index in indexes)))
    return rows


def read_verdicts(directory):
    with (directory / "predictions.csv").open() as stream:
        return {row["verdict"] for row in csv.DictReader(stream)}


def test_a_rare_class_is_found_and_single_claims_get_no_verdict(tmp_path):
    data = write_table(tmp_path / "a.csv", generate_rows({"real": 760, "fake": 40}, 70, signal=0.15))
    finetune("ngram", tmp_path, data=data, calibration_folds=3, **FAST)
    assert len(list((tmp_path / "calibration_folds").iterdir())) == 3
    detector = Detector.load(tmp_path)
    labels, texts = zip(*generate_rows({"real": 300, "fake": 300}, 70, signal=0.15, seed=1), strict=True)
    verdicts, labels = np.array([prediction.verdict for prediction in detector.predict(texts)]), np.array(labels)
    for label, opposite in (("real", "fake"), ("fake", "real")):
        assert np.mean(verdicts[labels == label] == opposite) <= 0.05
        assert np.mean(verdicts[labels == label] == label) >= 0.4
    claims = [" ".join(text.split()[:35]) for text in texts]
    assert {prediction.reason for prediction in detector.predict(claims)} == {"too_short"}
    assert (tmp_path / "model_card.md").read_text().index("Recall") < (tmp_path / "model_card.md").read_text().index(
        "ccuracy"
    )


def test_a_detector_trained_on_claims_answers_them(tmp_path):
    data = write_table(tmp_path / "a.csv", generate_rows({"real": 200, "fake": 200}, 14, signal=0.6))
    assert finetune("ngram", tmp_path, data=data, export=False, **FAST)["test"]["coverage"] > 0.8


def test_labels_that_text_does_not_predict_give_no_verdict(tmp_path, caplog):
    data = write_table(tmp_path / "a.csv", generate_rows({"real": 30, "fake": 30}, 70, signal=0))
    finetune("ngram", tmp_path, data=data, calibration_folds=2, **FAST)
    assert read_verdicts(tmp_path) == {"uncertain"}
    assert Detector.load(tmp_path).predict("salita " * 80)[0].reason == "unreliable_model"
    assert "beats chance" in caplog.text and "beats chance" in (tmp_path / "model_card.md").read_text()


@pytest.mark.parametrize(("test_labels", "is_reliable"), [(("real", "fake"), True), (("fake", "real"), False)])
def test_a_test_below_chance_withdraws_the_verdicts(tmp_path, test_labels, is_reliable):
    data = write_table(tmp_path / "a.csv", generate_rows({"real": 100, "fake": 100}, 70, signal=0.5))
    test_data = write_table(tmp_path / "b.csv", generate_rows(dict.fromkeys(test_labels, 20), 70, signal=0.5, seed=1))
    metrics = finetune("ngram", tmp_path, data=data, test_data=test_data, export=False, **FAST)
    assert metrics["validation"]["accuracy"] == 1 and metrics["calibration"]["is_reliable"] == is_reliable
    assert (read_verdicts(tmp_path) != {"uncertain"}) == is_reliable
