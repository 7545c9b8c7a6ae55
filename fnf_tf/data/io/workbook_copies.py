"""Writes a copy of a user's workbook with more columns, in its own format or converted to xlsx."""

import io
import re
import zipfile
from collections.abc import Mapping, Sequence
from typing import IO, Any

from fnf_tf.data.io import office_xml, sources, spreadsheets, workbook_sizes, workbooks
from fnf_tf.data.io.errors import create_damage_error
from fnf_tf.utils.files import Path

# The formats that are edited in place. No library writes xls or xlsb without losing the formulas.
EDITABLE_SUFFIXES = (".xlsx", ".xlsm", ".ods")

_INVALID_IN_TITLES = re.compile(r"[\\/*?:\[\]]|^'|'$")
_MAX_TITLE_LENGTH = 31


def keeps_workbook(path: Path, suffix: str) -> bool:
    """Returns whether a copy of `path` in the format `suffix` has all that `path` has."""
    if suffix not in EDITABLE_SUFFIXES or sources.get_file_format(path) != suffix:
        return False
    return workbooks.detect_format(sources.read_bytes(path)) == suffix.replace(".xlsm", ".xlsx")


def write_copy(
    path: Path, sheet: str, rows: Mapping[int, Sequence[Any]], header_number: int, suffix: str, stream: IO[bytes]
) -> None:
    """Writes the workbook `path` to `stream`, with `rows` added to the right of the table in `sheet`.

    Args:
        path: The workbook, which has been read, and so is within its limits.
        sheet: The name of the sheet to extend.
        rows: The new values by row number.
        header_number: The key in `rows` of the columns' names.
        suffix: The format of the copy: ".xlsx", or one for which `keeps_workbook` holds.
        stream: Receives the copy.
    """
    # These import openpyxl.
    from fnf_tf.data.io import ods_columns, xlsx_columns

    content = sources.read_bytes(path)
    append_columns = ods_columns.append_columns if suffix == ".ods" else xlsx_columns.append_columns
    try:
        if not keeps_workbook(path, suffix):
            content, sheet = _convert_to_xlsx(path, content, sheet)
        append_columns(zipfile.ZipFile(io.BytesIO(content)), sheet, rows, header_number, stream)
    except (*office_xml.PARSE_ERRORS, TypeError):
        raise create_damage_error(path, "a valid workbook") from None


def _convert_to_xlsx(path: Path, content: bytes, sheet: str) -> tuple[bytes, str]:
    """Returns an xlsx file with every sheet's values at their positions, and the name that `sheet` has in it."""
    import openpyxl

    from fnf_tf.data.io import xls_formats

    workbook, worksheets = openpyxl.Workbook(), {}
    workbook.remove(workbook.active)
    for name, grid in workbooks.load_sheets(path).items():
        worksheet = worksheets[name] = workbook.create_sheet(_INVALID_IN_TITLES.sub("_", name[:_MAX_TITLE_LENGTH]))
        for number, values in enumerate(grid, 1):
            for column, value in enumerate(values, 1):
                if value is not None:
                    spreadsheets.set_xlsx_value(worksheet.cell(number, column), value, number)
    if workbooks.detect_format(content) == ".xls":
        with workbook_sizes.open_xls(path, content, formatting_info=True) as book:
            xls_formats.copy_formats(book, worksheets)
    worksheets[sheet].sheet_state = "visible"
    workbook.active = worksheets[sheet]
    workbook.save(buffer := io.BytesIO())
    return buffer.getvalue(), worksheets[sheet].title
