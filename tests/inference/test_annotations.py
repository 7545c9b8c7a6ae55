"""A user's own workbook, with result columns added."""

import csv
import io
import re

import openpyxl
import pytest
from python_calamine import CalamineWorkbook

from fnf_tf import UserError
from fnf_tf.config.tables import TableOptions
from fnf_tf.data.io.columns import create_text_column
from fnf_tf.data.io.tables import read_rows
from fnf_tf.data.io.virtual_paths import create_memory_file
from fnf_tf.inference import annotations
from fnf_tf.inference.predictions import Prediction
from tests.data.office_files import (
    SAVED_WORKBOOKS,
    create_repeated_ods,
    create_workbook,
    create_zip,
    read_parts,
    save_to_bytes,
)

REAL = Prediction("real", None, "real", {"real": 0.9, "fake": 0.1})
EMPTY = Prediction("uncertain", "too_short", "real", {"real": 0.5, "fake": 0.5})
UNSURE = Prediction("uncertain", "low_confidence", "fake", {"real": 0.4, "fake": 0.6})
NAMES = [f"fnf_{name}" for name in ("verdict", "reason", "label", "probability_real", "probability_fake", "caveat")]
RESULTS = [
    NAMES,
    ["real", "", "real", 0.9, 0.1, "Paalala"],
    ["uncertain", "too_short", "", "", "", "Paalala"],
    ["uncertain", "low_confidence", "fake", 0.4, 0.6, "Paalala"],
]


def annotate(name, content, suffix=".xlsx", predictions=(REAL, EMPTY, UNSURE), text_column=()):
    path, output = create_memory_file(name, content), io.BytesIO()
    rows = read_rows(path, [create_text_column(text_column)], TableOptions())
    annotations.write_annotated_table(path, zip(rows, predictions, strict=True), suffix, output, caveat="Paalala")
    return output.getvalue()


def read_saved(suffix):
    return (SAVED_WORKBOOKS / f"claims{suffix}").read_bytes()


def read_values(content):
    workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
    sheets = (workbook.get_sheet_by_name(name, load_merged_cells=False) for name in workbook.sheet_names)
    return {sheet.name: sheet.to_python(skip_empty_area=False) for sheet in sheets}


def load_sheet(content):
    return openpyxl.load_workbook(io.BytesIO(content)).worksheets[-1]


@pytest.mark.parametrize(
    ("source", "suffix"), [(".xlsx", ".xlsx"), (".ods", ".ods"), (".xls", ".xlsx"), (".ods", ".xlsx")]
)
def test_every_sheet_keeps_its_values_and_the_table_gains_results(source, suffix):
    content = read_saved(source)
    before, after = read_values(content), read_values(annotate(f"a{source}", content, suffix))
    assert list(after) == ["About", "Week 1"] and after["About"] == [["Total shares", 150]]
    assert [row[:4] for row in after["Week 1"]] == before["Week 1"]
    assert [row[4:] for row in after["Week 1"]] == [[""] * 6] * 2 + RESULTS
    assert annotations.keeps_workbook(create_memory_file(f"a{source}", content), suffix) == (source == suffix)


@pytest.mark.parametrize(
    ("suffix", "expected"), [(".xlsx", {"xl/worksheets/sheet2.xml", "xl/tables/table1.xml"}), (".ods", {"content.xml"})]
)
def test_only_the_scored_sheets_parts_change(suffix, expected):
    before, after = read_parts(read_saved(suffix)), read_parts(annotate(f"a{suffix}", read_saved(suffix), suffix))
    assert list(after) == list(before) and {name for name in before if before[name] != after[name]} == expected
    for name in expected:
        for kept in (rb"2\*\[?\.?C\d", rb"example\.org/balita|<hyperlink ", rb"<draw\w*"):
            assert re.findall(kept, after[name]) == re.findall(kept, before[name])


@pytest.mark.parametrize(("source", "doubled"), [(".xlsx", "=2*C4"), (".xls", 80)])
def test_formats_and_links_are_kept(source, doubled):
    sheet = load_sheet(annotate(f"a{source}", read_saved(source)))
    assert sheet["D4"].value == doubled and sheet["B4"].hyperlink.target == "https://example.org/balita"
    assert sheet["A4"].number_format.replace("\\", "") == "d mmm yyyy" and str(sheet.merged_cells) == "A1:D1"
    assert sheet["A3"].font.b and sheet["E3"].font.b and sheet["E3"].fill.fgColor.rgb == "FFFFCC00"
    assert round(sheet.column_dimensions["B"].width) == 60


def test_a_table_or_a_filter_grows_so_that_sorting_moves_the_results_too():
    table = load_sheet(annotate("a.xlsx", save_to_bytes(create_workbook()))).tables["Claims"]
    assert table.ref == table.autoFilter.ref == "A3:J6" and table.column_names[4:] == NAMES
    workbook = create_workbook()
    del workbook["Week 1"].tables["Claims"]
    workbook["Week 1"].auto_filter.ref = "A3:D6"
    content = annotate("a.xlsx", save_to_bytes(workbook))
    assert load_sheet(content).auto_filter.ref == "A3:J6" and b"!$A$3:$J$6<" in read_parts(content)["xl/workbook.xml"]
    assert b"'Week 1'.A3:'Week 1'.J6" in read_parts(annotate("a.ods", read_saved(".ods"), ".ods"))["content.xml"]


def test_results_overwrite_nothing_and_are_not_hidden():
    workbook = create_workbook()
    sheet = workbook["Week 1"]
    sheet["F5"] = "=1/0"
    sheet.merge_cells("F6:G6")
    sheet["I4"].number_format = "d mmm"
    sheet.column_dimensions.group("H", "XFD", hidden=True)
    sheet = load_sheet(annotate("a.xlsx", save_to_bytes(workbook)))
    assert sheet["F5"].value == "=1/0" and [cell.value for cell in sheet[3][7:]] == NAMES
    assert [name for name, column in sheet.column_dimensions.items() if column.hidden] == ["N"]
    assert sheet.tables["Claims"].ref == "A3:D6"


def test_a_sheet_may_have_a_namespace_prefix_and_no_cell_references():
    workbook = openpyxl.Workbook()
    for row in (["id", "text"], [1, "isa"], [2, "dalawa"], [3, "tatlo"]):
        workbook.active.append(row)
    parts = read_parts(save_to_bytes(workbook))
    sheet = re.sub(rb' r="\w+"', b"", parts["xl/worksheets/sheet1.xml"]).replace(b"xmlns=", b"xmlns:x=")
    parts["xl/worksheets/sheet1.xml"] = re.sub(rb"<(/?)(?=\w)", rb"<\1x:", sheet)
    assert [row[2:] for row in read_values(annotate("a.xlsx", create_zip(parts)))["Sheet"]] == RESULTS


def test_repeated_ods_rows_get_their_own_results():
    rows = read_values(annotate("a.ods", create_repeated_ods(3), ".ods", [REAL, EMPTY, UNSURE, None, REAL]))["Week 1"]
    assert [row[4:] for row in rows[5:]] == [RESULTS[3], [""] * 6, RESULTS[1]] and rows[5][:4] == rows[7][:4]


def test_a_table_without_a_header_has_the_names_below_it():
    workbook = openpyxl.Workbook()
    for row in ([1, "isa"], [2, "dalawa"], [3, "tatlo"]):
        workbook.active.append(row)
    rows = read_values(annotate("a.xlsx", save_to_bytes(workbook), text_column=("2",)))["Sheet"]
    assert [row[2:] for row in rows] == [*RESULTS[1:], NAMES]


def test_partial_results_leave_the_other_rows_empty():
    content = annotate("a.csv", b"text\nisa\ndalawa\ntatlo\n", ".csv", [None, REAL, None]).decode("utf-8-sig")
    expected = [["text", *NAMES], ["isa", *[""] * 6], ["dalawa", *map(str, RESULTS[1])], ["tatlo", *[""] * 6]]
    assert list(csv.reader(content.splitlines())) == expected


@pytest.mark.parametrize("suffix", [".xlsx", ".ods"])
def test_a_result_is_never_a_formula(suffix):
    prediction = Prediction("=1+1", None, "<b>_x0041_\x01", {"real": 1.0})
    rows = read_values(annotate(f"a{suffix}", read_saved(suffix), suffix, [prediction] * 3))["Week 1"]
    assert rows[3][4:7] == ["=1+1", "", "<b>_x0041_\ufffd"]


def test_escaped_texts_read_back_from_a_scored_csv():
    texts = ["- Ayon sa ulat", "'=1+1", "'Oo,' aniya"]
    content = annotate("a.csv", "\n".join(["text", *texts]).encode(), ".csv")
    rows = read_rows(create_memory_file("a.csv", content), [create_text_column()], TableOptions())
    assert b"\n'- Ayon" in content and [row.cells["text"] for row in rows] == texts


def test_a_sheet_with_no_free_columns_is_refused():
    workbook = create_workbook()
    workbook["Week 1"]["XFC4"] = "dulo"
    with pytest.raises(UserError, match="no free columns"):
        annotate("a.xlsx", save_to_bytes(workbook))
