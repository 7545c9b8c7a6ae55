"""Writes CSV and xlsx in which users' text stays text when a spreadsheet opens it."""

import codecs
import csv
import datetime
import io
import json
import re
from collections.abc import Callable, Iterable, Sequence
from typing import IO, Any

from fnf_tf.utils.errors import UserError

MAX_ROW_COUNT, MAX_COLUMN_COUNT = 2**20, 2**14

# Text that already starts with quotes gets another, so that the escape can be undone.
_FORMULA = re.compile(r"'*\s*[=+\-@]")
_INVALID_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
# Excel decodes _x000D_ as a character.
_XLSX_ESCAPE_START = re.compile(r"_(?=x[0-9A-Fa-f]{4}_)")
_NUMBER = re.compile(r"[+-]?\d+([.,]\d+)*")
_MAX_XLSX_CELL_LENGTH = 32_767
_MAX_COLUMN_WIDTH = 90
# Spreadsheets keep 15 digits of a number, which would change a longer id.
_MAX_XLSX_INTEGER = 10**15

Rows = Iterable[Sequence[Any]]


def format_csv_line(cells: Iterable[Any]) -> str:
    """Returns `cells` as one CSV record, with formulas escaped."""
    line = io.StringIO()
    csv.writer(line).writerow(map(_escape_formula, cells))
    return line.getvalue().removesuffix("\r\n") + "\n"


def unescape_formula(text: str) -> str:
    """Removes the quote that `format_csv_line` puts before a formula."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def write_csv(rows: Rows, stream: IO[bytes]) -> None:
    """Writes `rows` to `stream` as UTF-8 CSV."""
    # Without the BOM, Excel reads UTF-8 as the local code page.
    stream.write(codecs.BOM_UTF8)
    for row in rows:
        stream.write(format_csv_line(row).encode(errors="replace"))


def write_xlsx(rows: Rows, stream: IO[bytes]) -> None:
    """Writes `rows` to `stream` as a workbook. `DataFrame.to_excel` would store "=..." as a formula."""
    import openpyxl

    workbook = openpyxl.Workbook(write_only=True)
    sheet = workbook.create_sheet("Results")

    def create_cell(value: Any, number: int) -> Any:
        return value if _is_native(value) else set_xlsx_value(openpyxl.cell.WriteOnlyCell(sheet), value, number)

    try:
        for number, row in enumerate(rows, 1):
            sheet.append([create_cell(value, number) for value in row])
    except BaseException:
        sheet.close()
        raise
    workbook.save(stream)


WRITERS: dict[str, Callable[[Rows, IO[bytes]], None]] = {".csv": write_csv, ".xlsx": write_xlsx}


def set_xlsx_value(cell: Any, value: Any, row_number: int) -> Any:
    """Stores `value` in the openpyxl `cell`, never as a formula, and returns the cell."""
    if _is_native(value):
        cell.value = value
    else:
        cell.value = convert_to_xlsx_text(value, row_number)
        cell.data_type = "s"
    return cell


def convert_to_xlsx_text(value: Any, row_number: int) -> str:
    """Like `convert_to_xml_text`, but raises for a text that an xlsx cell would cut off."""
    if len(text := _XLSX_ESCAPE_START.sub("_x005F_", convert_to_xml_text(value))) > _MAX_XLSX_CELL_LENGTH:
        raise UserError(
            f"Row {row_number} has over {_MAX_XLSX_CELL_LENGTH:,} characters in a cell. Use CSV, not xlsx.",
            "xlsx_cell_too_long",
            row=row_number,
            limit=_MAX_XLSX_CELL_LENGTH,
        )
    return text


def convert_to_xml_text(value: Any) -> str:
    """Returns `value` as text, with U+FFFD for each character that XML forbids."""
    return _INVALID_IN_XML.sub("\ufffd", _convert_to_text(value))


def compute_column_widths(rows: Rows) -> list[int]:
    """Returns the width of each column in characters, with room for a bold name and a filter's button."""
    columns = zip(*rows, strict=True)
    return [min(max(len(str(value or "")) for value in column) + 5, _MAX_COLUMN_WIDTH) for column in columns]


def check_column_count(column_count: int) -> None:
    """Raises if a sheet cannot have `column_count` columns."""
    if column_count > MAX_COLUMN_COUNT:
        raise UserError("The sheet has no free columns for the results. Use CSV, or delete some.", "too_many_columns")


def _is_native(value: Any) -> bool:
    if isinstance(value, int):
        return abs(value) < _MAX_XLSX_INTEGER
    is_naive_time = isinstance(value, datetime.date | datetime.time | datetime.timedelta) and not getattr(
        value, "tzinfo", None
    )
    return value is None or isinstance(value, float) or is_naive_time


def _convert_to_text(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=str) if isinstance(value, list | dict) else str(value)


def _escape_formula(cell: Any) -> Any:
    if isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell):
        return f"'{cell}"
    return _convert_to_text(cell) if isinstance(cell, list | dict) else cell
