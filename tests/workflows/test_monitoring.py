import dataclasses
import json

import numpy as np
import pytest

from fnf_tf import workflows
from fnf_tf.config.monitoring import DriftConfig, SelectConfig
from fnf_tf.config.tables import TableOptions
from fnf_tf.data.io import tables
from fnf_tf.data.io.columns import create_labelled_columns
from fnf_tf.data.io.spreadsheets import WRITERS
from fnf_tf.data.loading import load_with_known_classes
from fnf_tf.drift import main as run_drift
from fnf_tf.evaluation.drift_reference import DRIFT_REFERENCE_FILE, DriftReference
from fnf_tf.inference.detector import Detector
from fnf_tf.models.storage import StoredModel
from fnf_tf.utils.errors import UserError
from fnf_tf.utils.files import Path
from fnf_tf.workflows.stages.drift_reference import write_recalibrated_reference
from tests.support import finetune, write_table

CLASSES = ("economy", "sports", "weather")


def create_rows(count, seed):
    """Returns labels, and texts whose words come from a shared list and from their class's own."""
    word_lists = np.random.default_rng(0).choice(list("abdegiklmnopstu"), (len(CLASSES) + 1, 150, 5))
    rng, rows = np.random.default_rng(seed), []
    for index in range(count):
        label = index % len(CLASSES)
        letters = word_lists[rng.choice([label, -1], 45), rng.integers(150, size=45)]
        sentences = (" ".join(map("".join, words)).capitalize() for words in np.split(letters, 3))
        rows.append((CLASSES[label], ". ".join(sentences) + "."))
    return rows


def write_texts(path, texts):
    return write_table(path, enumerate(texts), ("number", "text"))


@pytest.fixture(scope="module")
def trained_detector(tmp_path_factory):
    directory = tmp_path_factory.mktemp("monitoring")
    data = write_table(directory / "data.csv", create_rows(300, 1))
    finetune("ngram", directory / "run", data=data, buckets=4096, epochs=2, min_train_steps=10)
    return Detector.load(directory / "run")


@pytest.fixture(autouse=True)
def use_trained_detector(trained_detector, monkeypatch):
    monkeypatch.setattr(Detector, "load", lambda _: trained_detector)


def test_drift_is_silent_on_one_class_of_similar_articles(tmp_path):
    texts = [text for label, text in create_rows(300, 2) if label == "sports"]
    path = write_texts(tmp_path / "new.csv", [*texts, "", texts[0].upper(), texts[0]])
    result = workflows.drift(DriftConfig(files=path, max_articles=80))
    assert result["summary"] == "No drift in 80 articles: no action is needed."
    assert result["left_out"] == {"empty": 1, "duplicates": 2, "not_sampled": 20}
    assert list(result["verdicts"]) == [*CLASSES, "uncertain"]
    reversed_path = write_texts(tmp_path / "reversed.csv", texts[::-1])
    assert workflows.drift(DriftConfig(files=reversed_path, max_articles=80))["signals"] == result["signals"]


def test_drift_names_the_new_words(tmp_path, capsys):
    path = str(write_texts(tmp_path / "new.csv", [f"{text} Bakuna kontra covid." for _, text in create_rows(60, 2)]))
    run_drift({"format": "json"}, [path])
    result = json.loads(capsys.readouterr().out)
    assert result["drift"] and result["new_words"] == {"bakuna": 60, "kontra": 60, "covid": 60}
    assert result["signals"]["new_vocabulary"]["observed"] == 3 / 48
    run_drift({}, [path])
    summary, *lines = capsys.readouterr().out.splitlines()
    assert summary == result["summary"] and "more new words" in summary and lines[-1].split() == ["covid", "60"]


def test_drift_says_how_to_get_a_missing_reference(trained_detector, tmp_path, monkeypatch):
    monkeypatch.setattr(trained_detector, "directory", Path(tmp_path))
    with pytest.raises(UserError, match="no reference statistics.*fnf finetune"):
        workflows.drift(DriftConfig(files=write_texts(tmp_path / "new.csv", ["Oo."])))


def test_the_reference_follows_new_thresholds(trained_detector, tmp_path):
    run_directory, directory = trained_detector.directory.parent.parent, Path(tmp_path)
    model = StoredModel.load(run_directory)
    calibration = dataclasses.replace(model.calibration, min_confidences=(2.0, 0.0, 0.0))
    write_recalibrated_reference(run_directory, directory, dataclasses.replace(model, calibration=calibration))
    before, after = (DriftReference.load(path).columns for path in (run_directory, directory))
    assert np.mean(before["reason"][before["predicted"] == 0] == "") > 0.5
    assert (
        all(after["reason"][after["predicted"] == 0])
        and "low_confidence" not in after["reason"][after["predicted"] > 0]
    )
    write_recalibrated_reference(directory / "missing", directory / "output", model)
    assert not (directory / "output" / DRIFT_REFERENCE_FILE).exists()


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_a_labelled_sheet_reads_back_with_its_texts_unchanged(tmp_path, suffix):
    prefixes = ["=1+1 ", "- ", "@user ", "'=quoted ", '"Ñ",\n', "", "", ""]
    texts = [prefix + text for prefix, (_, text) in zip(prefixes, create_rows(8, 3), strict=True)]
    excluded = ["", "Oo.", "a " * 150_000, create_rows(1, 1)[0][1], f"{texts[-1]} Salamat."]
    output = Path(tmp_path) / f"sheet{suffix}"
    result = workflows.select(SelectConfig(files=write_texts(tmp_path / "new.csv", texts + excluded), output=output))
    assert [result[key] for key in ("articles", "unusable", "trained", "duplicates")] == [13, 3, 1, 1]

    rows = list(tables.read_rows(output, create_labelled_columns(TableOptions()), TableOptions()))
    assert list(rows[0].header[:6]) == ["text", "label", "id", "fnf_verdict", "fnf_reason", "fnf_label"]
    assert [row.values[2] for row in rows] == result["ids"] and not any(row.cells["label"] for row in rows)
    actual = {row.cells["text"].removesuffix(" Salamat.") for row in rows}
    assert actual == set(texts)

    # A spreadsheet keeps the cells as it read them, escapes included. The last row is left unlabelled.
    labelled = [[row.values[0], "sports" * (row is not rows[-1]), *row.values[2:]] for row in rows]
    with (tmp_path / "labelled.xlsx").open("wb") as stream:
        WRITERS[".xlsx"]([rows[0].header, *labelled], stream)
    articles = load_with_known_classes(str(tmp_path / "labelled.xlsx"), TableOptions(), CLASSES)
    assert [(article.text, article.label) for article in articles] == [
        (row.cells["text"], "sports") for row in rows[:-1]
    ]


def test_select_replaces_no_file_unasked(tmp_path):
    path, output = write_texts(tmp_path / "new.csv", [text for _, text in create_rows(9, 3)]), tmp_path / "sheet.csv"
    output.write_text("labels")
    with pytest.raises(UserError, match="already exists"):
        workflows.select(SelectConfig(files=path, output=output))
    with pytest.raises(UserError, match="would replace the table"):
        workflows.select(SelectConfig(files=path, output=path, overwrite=True))
    assert output.read_text() == "labels"
    assert len(workflows.select(SelectConfig(files=path, output=output, count=4, overwrite=True))["ids"]) == 4


@pytest.mark.parametrize(
    ("texts", "message"), [(["", "Oo."], "empty, too short or too long"), ([create_rows(1, 1)[0][1]], "trained on all")]
)
def test_select_says_why_there_is_nothing_to_label(tmp_path, texts, message):
    with pytest.raises(UserError, match=message):
        workflows.select(SelectConfig(files=write_texts(tmp_path / "new.csv", texts), output=tmp_path / "sheet.csv"))
    assert not (tmp_path / "sheet.csv").exists()
