import json
import threading

import pytest

from fnf_tf import UserError
from fnf_tf.serving.rest import ApiError
from fnf_tf.serving.uploads import Upload, read_articles, write_results
from tests.data.office_files import SAVED_WORKBOOKS, create_zip

RESULT = {"verdict": "real", "reason": "", "label": "real", "classes": ["fake", "real"], "probabilities": [0.1, 0.9]}


def create_upload(name, content, **fields):
    return Upload(name, content, fields, threading.Event())


def test_an_upload_past_a_limit_is_refused_with_its_code():
    for name, content, code in (
        ("a.xlsx", create_zip({"xl/sharedStrings.xml": bytes(100_000_001)}), "unpacked_too_large"),
        ("a.zip", create_zip({"a.csv": "text\n" + "oo\n" * 10_001}), "too_many_articles"),
        ("a.csv.gz", b"", "unsupported_format"),
        ("a.txt", b"", "no_articles"),
    ):
        with pytest.raises(UserError) as error:
            read_articles(create_upload(name, content))
        assert error.value.code == code


def test_an_error_comes_with_the_preview_or_the_skipped_files():
    table = read_articles(create_upload("a.csv", b"text\n" + b"oo\n" * 10_001))
    assert (table["error"]["code"], table["articles"], table["preview"]["columns"]) == (
        "too_many_articles",
        [],
        ["text"],
    )
    archive = read_articles(create_upload("a.zip", create_zip({"b.png": ""})))
    assert (archive["error"]["code"], [file["name"] for file in archive["skipped"]]) == ("no_articles", ["a.zip/b.png"])


@pytest.mark.parametrize(("suffix", "expected"), [(".xls", True), (".ods", True), (".xlsx", False)])
def test_a_workbook_says_whether_its_xlsx_download_loses_formulas(suffix, expected):
    contents = read_articles(create_upload(f"a{suffix}", (SAVED_WORKBOOKS / f"claims{suffix}").read_bytes()))
    assert contents["articles"] and {"suffix": ".xlsx", "loses_formulas": expected} in contents["formats"]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"article_count": "3"}, "do not match"),
        ({"results": "[]"}, "do not match"),
        ({"results": json.dumps([RESULT] * 3)}, "do not match"),
        ({"results": "[{}]"}, "'results'"),
        ({"suffix": ".ods"}, "'suffix'"),
        ({"columns": "-1"}, "'columns'"),
    ],
)
def test_results_that_do_not_fit_the_file_are_refused(fields, message):
    valid_fields = {"suffix": ".csv", "article_count": "2", "results": json.dumps([RESULT])}
    with pytest.raises(ApiError, match=message):
        write_results(create_upload("a.csv", b"text\noo\nhindi\n", **valid_fields | fields))


def test_reading_stops_when_the_client_disconnects():
    upload = create_upload("a.zip", create_zip({"a.txt": "Oo."}))
    upload.cancelled.set()
    with pytest.raises(ApiError, match="disconnected"):
        read_articles(upload)
