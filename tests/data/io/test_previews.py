"""Seeing and choosing a table's sheet and columns."""

import openpyxl
import pytest

from fnf_tf.config.tables import TableOptions
from fnf_tf.data.io.columns import create_indexed_column
from fnf_tf.data.io.previews import preview_table
from fnf_tf.data.io.tables import read_rows
from fnf_tf.data.io.virtual_paths import create_memory_file
from tests.data.helpers import read_texts, write_file
from tests.data.office_files import CLAIMS, SAVED_WORKBOOKS, save_to_bytes

QUESTION = "Ano ang pahayag na gusto mong ipasuri, at saan mo ito nakita?"


def read_selection(path, sheet, indexes):
    return [row.cells["text"] for row in read_rows(path, [create_indexed_column(indexes)], TableOptions(sheet=sheet))]


def create_sheets(sheets):
    workbook = openpyxl.Workbook(write_only=True)
    for name, rows in sheets.items():
        sheet = workbook.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return save_to_bytes(workbook)


@pytest.mark.parametrize("suffix", ["xlsx", "xls", "ods"])
def test_a_workbook_shows_its_automatic_selection(suffix):
    path = create_memory_file(f"a.{suffix}", (SAVED_WORKBOOKS / f"claims.{suffix}").read_bytes())
    preview = preview_table(path)
    assert preview[:4] == (["About", "Week 1"], "Week 1", ["Date", "Claim", "Shares", "Doubled"], [1])
    assert preview.rows[0] == ["2024-03-04 00:00:00", CLAIMS[0], "40", "80"] and preview.error is None
    assert read_selection(path, preview.sheet, preview.column_indexes) == CLAIMS
    assert read_selection(path, preview.sheet, [3]) == ["80", "100", "120"]


@pytest.mark.parametrize(
    ("name", "content", "columns", "code"),
    [
        ("a.csv", 'Uri,"Sinabi, buo"\na,isa\nb,dalawa\n', ["Uri", "Sinabi, buo"], "no_text_column"),
        ("a.csv", "Pamagat\n\nUri;Sinabi\na, b;isa\nc;dalawa\n", ["Uri", "Sinabi"], "no_text_column"),
        ("a.csv", f'Oras,"{QUESTION}"\n2024-03-01,isa\n2024-03-02,dalawa\n', ["Oras", QUESTION], "no_text_column"),
        ("a.tsv", "7\tisa\n8\tdalawa\n", ["1", "2"], "no_text_column"),
        ("a.csv", "text,text\na,isa\nb,dalawa\n", ["text", "text"], "ambiguous_column"),
        ("a.jsonl", '{"id": [1], "Sinabi": "isa"}\n{"Sinabi": "dalawa"}\n', ["id", "Sinabi"], "no_text_column"),
    ],
)
def test_a_column_can_be_chosen_where_the_automatic_selection_fails(name, content, columns, code):
    path = create_memory_file(name, content.encode())
    preview = preview_table(path)
    assert (preview.columns, preview.column_indexes, preview.error.code) == (columns, [], code)
    assert preview_table(path, column_indexes=[1]) == preview._replace(column_indexes=[1], error=None)
    assert read_selection(path, "", [1]) == ["isa", "dalawa"]
    for index in (-1, 2):
        assert preview_table(path, column_indexes=[index]).error.code == "no_text_column"


def test_an_index_column_has_no_name():
    assert preview_table(create_memory_file("a.csv", b",Uri,Sinabi\n0,a,isa\n")).columns == ["", "Uri", "Sinabi"]


def test_one_unknown_column_is_not_split_at_its_commas():
    path = create_memory_file("a.csv", b"Sinabi\nisa, dalawa\ntatlo\napat\n")
    assert preview_table(path).columns == ["Sinabi"]
    assert read_selection(path, "", [0]) == ["isa, dalawa", "tatlo", "apat"]


def test_records_that_name_their_text_differently_are_all_read():
    path = create_memory_file("a.jsonl", b'{"id": 1}\n{"Text": "isa"}\n{"body": "dalawa", "id": 3}\n')
    assert read_selection(path, "", preview_table(path).column_indexes) == ["", "isa", "dalawa"]


def test_a_sheet_can_be_chosen_by_name_or_position(tmp_path):
    content = create_sheets({"Empty": [], "Jan, Feb": [["text"], ["isa"]], "1": [["text"], ["dalawa"]]})
    path = create_memory_file("a.xlsx", content)
    preview = preview_table(path)
    assert (preview.sheet, preview.error.parameters) == ("Jan, Feb", {"sheets": ["Jan, Feb", "1"]})
    assert preview_table(path, "1")[3:] == ([0], [["dalawa"]], None)
    assert preview_table(path, "Empty").error.code == "no_articles"
    file = write_file(tmp_path, content, "a.xlsx")
    assert [read_texts(file, sheet=sheet) for sheet in ("jan, feb", "2", "1")] == [["isa"], ["isa"], ["dalawa"]]


@pytest.mark.parametrize(
    ("flag", "expected"),
    [("Claim, in full", "buo"), ("claim,in full,Source", "buo\nAna"), ("Claim,Source", "maikli\nAna"), ("CLAIM", "a")],
)
def test_a_name_may_have_a_comma_and_the_exact_name_wins(tmp_path, flag, expected):
    path = write_file(tmp_path, 'Claim,"Claim, in full",Source,CLAIM\nmaikli,buo,Ana,a\n')
    assert read_texts(path, text_column=flag) == [expected]
