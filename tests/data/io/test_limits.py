"""The limits on cells and workbooks, and the codes of file errors."""

import ast
import pathlib

import pandas as pd
import pytest

from fnf_tf import UserError
from fnf_tf.config.constants import MAX_ARTICLE_BYTES
from fnf_tf.config.tables import TableOptions
from fnf_tf.data.io import errors, json_records
from fnf_tf.data.io.articles import read_unlabelled
from fnf_tf.data.io.limits import MAX_CELL_CHARACTERS, UPLOAD_LIMITS
from fnf_tf.data.io.virtual_paths import create_memory_file
from fnf_tf.utils.files import Path
from tests.data.helpers import read_texts, write_file
from tests.data.office_files import SAVED_WORKBOOKS, create_repeated_ods, create_zip, read_parts


def edit_workbook(suffix, part, old, new):
    parts = read_parts((SAVED_WORKBOOKS / f"claims.{suffix}").read_bytes())
    assert old in parts[part]
    return create_zip({**parts, part: parts[part].replace(old, new)})


def get_error(name, content, **limits):
    with pytest.raises(UserError) as raised:
        list(read_unlabelled([create_memory_file(name, content, UPLOAD_LIMITS._replace(**limits))], TableOptions()))
    return raised.value


@pytest.mark.parametrize(
    ("name", "create_content"),
    [
        ("a.csv", lambda cell: b"text\n" + cell),
        ("a.csv", lambda cell: b'id,text\n1,"' + cell.replace(b" ", b"\n") + b'"'),
        ("a.jsonl", lambda cell: b'{"text": "' + cell + b'"}'),
        ("a.xlsx", lambda cell: edit_workbook("xlsx", "xl/sharedStrings.xml", b"Libre raw", cell)),
        ("a.ods", lambda cell: edit_workbook("ods", "content.xml", b"Libre raw", cell)),
        ("a.parquet", lambda cell: pd.DataFrame({"text": [cell.decode()]}).to_parquet()),
    ],
)
def test_a_cell_over_the_limit_is_refused(name, create_content):
    cell = (b"o" * 99_999 + b" ") * (MAX_CELL_CHARACTERS // 100_000) + b"o"
    assert get_error(name, create_content(cell), is_upload=False).code == "cell_too_large"


def test_a_json_document_may_be_on_a_line_that_is_over_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(json_records, "MAX_CELL_CHARACTERS", 20)
    texts = [f'"{index}" raw' for index in range(30)]
    content = pd.DataFrame({"text": texts}).to_json(orient="records")
    assert read_texts(write_file(tmp_path, content, "a.json")) == texts


def test_an_overlong_line_stays_one_article_that_is_over_the_limit(tmp_path):
    path = Path(write_file(tmp_path, "o " * 2 * MAX_ARTICLE_BYTES + "\nisa\n", "a.txt"))
    first, second = read_unlabelled([path], TableOptions(), by_line=True)
    assert len(first.text) == MAX_ARTICLE_BYTES + 1 and second == (f"{path}:2", "isa", "", "", "")


@pytest.mark.parametrize(("suffix", "name"), [("xlsx", "a.xlsx"), ("ods", "a.ods"), ("xls", "a.xls"), ("ods", "a.xls")])
def test_the_cells_of_all_sheets_count_whatever_the_file_is_named(suffix, name):
    # The sheets span 1 x 2 and 6 x 4 cells.
    content = (SAVED_WORKBOOKS / f"claims.{suffix}").read_bytes()
    assert get_error(name, content, max_cell_count=25).parameters == {"limit": 25}
    path = create_memory_file(name, content, UPLOAD_LIMITS._replace(max_cell_count=30))
    assert len(list(read_unlabelled([path], TableOptions()))) == 3


def test_repeated_ods_rows_count_as_cells_and_as_text():
    content = create_repeated_ods(50_000)
    assert get_error("a.ods", content, max_cell_count=100_000).code == "too_many_cells"
    assert get_error("a.ods", content, max_unpacked_bytes=500_000).code == "unpacked_too_large"


def test_a_truncated_xls_file_is_reported_as_damaged():
    content = (SAVED_WORKBOOKS / "claims.xls").read_bytes()
    assert get_error("a.xls", content[:3000]).code == "damaged_file"


def test_every_error_of_the_readers_has_a_documented_code():
    found, uncoded = {}, []
    for path in pathlib.Path(errors.__file__).parent.glob("*.py"):
        for call in (node for node in ast.walk(ast.parse(path.read_text())) if isinstance(node, ast.Call)):
            if getattr(call.func, "id", "") not in ("UserError", "ColumnError"):
                continue
            if len(call.args) < 2:
                uncoded.append(ast.unparse(call.args[0]))
            elif isinstance(call.args[1], ast.Constant):
                parameters = tuple(keyword.arg for keyword in call.keywords)
                assert found.setdefault(call.args[1].value, parameters) == parameters
    assert found == errors.FILE_ERROR_PARAMETERS
    # An upload has no URL, output file or label column.
    assert [text for text in uncoded if not any(word in text for word in ("{url}", "--output", " labels "))] == []
