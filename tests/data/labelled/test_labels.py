import json

import pandas as pd
import pyarrow
import pyarrow.parquet
import pytest

from fnf_tf import UserError
from fnf_tf.config.tables import TableOptions
from fnf_tf.data.loading import load_training_set
from tests.data.helpers import read_pairs, write_file


def load_labels(directory, labels, names=""):
    records = ({"label": label, "text": f"balita {index}"} for index, label in enumerate(labels * 3))
    path = write_file(directory, "\n".join(map(json.dumps, records)), "a.jsonl")
    data = load_training_set(str(path), TableOptions(label_names=names))
    return data.classes, [article.label for article in data.articles[: len(data.articles) // 3]]


@pytest.mark.parametrize(
    ("labels", "names", "classes", "expected"),
    [
        ([1, 0], "", ("0", "1"), ["1", "0"]),
        ([1.0, "0.00E+00"], "real,fake", ("real", "fake"), ["fake", "real"]),
        (["Fake", " FAKE ", "real"], "", ("fake", "real"), ["fake", "fake", "real"]),
        ([True, False, "Fake"], "true:real,false:fake,fake:fake", ("real", "fake"), ["real", "fake", "fake"]),
        (["Fake", "True"], "", ("fake", "true"), ["fake", "true"]),
        ([["fake"], [], ["real"]], "", ("fake", "real"), ["fake", "real"]),
        (["none", "hate"], "", ("hate", "none"), ["none", "hate"]),
        ([-1, 1], "", ("-1", "1"), ["-1", "1"]),
        (["NA", "EU"], "na:america,eu:europe", ("america", "europe"), ["america", "europe"]),
    ],
)
def test_labels_are_named_only_as_requested(tmp_path, labels, names, classes, expected):
    assert load_labels(tmp_path, labels, names) == (classes, expected)


@pytest.mark.parametrize("missing", ["NA", "n/a", "#N/A", "NaN", "<NA>", "NULL", "None", "\\N", "?", "-", None])
@pytest.mark.parametrize("names", ["", "real,fake"])
def test_a_missing_value_is_not_a_class(tmp_path, caplog, missing, names):
    classes, labels = load_labels(tmp_path, [0, missing, 1], names)
    assert len(classes) == 2 and labels == list(classes)
    assert "Left out 3 of the rows for having no label" in caplog.text


@pytest.mark.parametrize(
    ("labels", "names", "message"),
    [
        ([1], "", "only the class"),
        ([0, 2], "real,fake", "a.jsonl:2 has the label '2'"),
        ([0, 1], "a,1:b", "unclear"),
        ([0, 1, "TRUE", "FALSE"], "", "mixes notations.*--label_names=0:NAME,1:NAME,false:NAME,true:NAME"),
        ([1, "real", "fake"], "", "mixes notations"),
        ([["a"], ["a", "b"]], "", "a.jsonl:2 has 2 labels"),
    ],
)
def test_invalid_labels_are_refused(tmp_path, labels, names, message):
    with pytest.raises(UserError, match=message):
        load_labels(tmp_path, labels, names)


def test_unusable_rows_are_logged(tmp_path, caplog):
    path = write_file(tmp_path, "label,text\n" + "a,NA\nb,y\n" * 3 + "a,\n,z\n")
    assert len(load_training_set(str(path), TableOptions()).articles) == 6
    assert f"no text: {path}:8" in caplog.text and f"no label: {path}:9" in caplog.text


def test_stored_class_names_are_used_and_cannot_be_contradicted(tmp_path):
    metadata = {"info": {"features": {"label": {"names": ["fake", "real"], "_type": "ClassLabel"}}}}
    table = pyarrow.table({"text": list("abcdefghi"), "label": [-1, 0, 1] * 3})
    path = tmp_path / "a.parquet"
    pyarrow.parquet.write_table(table.replace_schema_metadata({"huggingface": json.dumps(metadata)}), path)
    for names, expected in (("", "fake real"), ("fake,real", "fake real"), ("fake:hoax,real:news", "hoax news")):
        articles = load_training_set(str(path), TableOptions(label_names=names)).articles
        assert [article.label for article in articles] == expected.split() * 3
    with pytest.raises(UserError, match="makes 0 real, but .* stores 0 as fake"):
        load_training_set(str(path), TableOptions(label_names="real,fake"))


def test_fasttext_labels_are_separated_from_the_text(tmp_path):
    path = write_file(tmp_path, '__label__a "Oo, sabi\n\n__label__b\tisa\nwala\ndalawa __label__a\n', "news.train")
    assert read_pairs(path) == [("a", '"Oo, sabi'), ("b", "isa"), ("", "wala"), ("a", "dalawa")]
    with pytest.raises(UserError, match="a.txt:1 has 2 labels"):
        read_pairs(write_file(tmp_path, "__label__a __label__b isa\n", "a.txt"))


def test_real_files(real_data):
    names = TableOptions(label_names="true:real,false:fake,fake:fake")
    for name in ("train", "test"):
        path = real_data / "spanish" / f"{name}.xlsx"
        data = load_training_set(str(path), names)
        assert data.classes == ("real", "fake") and len(data.articles) == len(pd.read_excel(path, engine="openpyxl"))
    path = real_data / "topics" / "train.tsv"
    topics = load_training_set(str(path), TableOptions())
    assert len(topics.classes) == 7 and len(topics.articles) == len(path.read_text("utf-8").splitlines()) - 1
