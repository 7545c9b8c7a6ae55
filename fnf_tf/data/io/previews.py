"""Describes a table's sheets and columns, so that a user can see and change which ones are read."""

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

from fnf_tf.config.tables import TableOptions
from fnf_tf.data.io import tables, workbooks
from fnf_tf.data.io.columns import create_indexed_column, create_text_column
from fnf_tf.data.io.errors import create_no_articles_error
from fnf_tf.data.io.rows import Row
from fnf_tf.utils.display import format_excerpt
from fnf_tf.utils.errors import UserError
from fnf_tf.utils.files import Path

_ROW_COUNT = 5
_CELL_LENGTH = 200
# The errors that choosing another sheet or column can resolve.
_SELECTION_CODES = ("no_text_column", "ambiguous_column", "ambiguous_sheet", "no_articles", "nested_value")


class TablePreview(NamedTuple):
    """The result of `preview_table`.

    Attributes:
        sheets: The names of a workbook's sheets; empty for other tables.
        sheet: The selected one or, if the selection failed, the likeliest.
        columns: The names of its columns. An unnamed one is "".
        column_indexes: The indexes of the selected columns; empty if the selection failed.
        rows: The first rows, with an excerpt for each of `columns`.
        error: Why the selection failed, or None.
    """

    sheets: list[str]
    sheet: str
    columns: list[str]
    column_indexes: list[int]
    rows: list[list[str]]
    error: UserError | None


def preview_table(path: Path, sheet: str = "", column_indexes: Sequence[int] = ()) -> TablePreview:
    """Returns what a table offers, and what is selected. A file that no selection makes readable raises.

    Example: `read_rows(path, [create_indexed_column(preview.column_indexes)], TableOptions(sheet=preview.sheet))`.

    Args:
        path: The table.
        sheet: One of `TablePreview.sheets`, or empty to select the one with a text column.
        column_indexes: Indexes into `TablePreview.columns`, or empty to select the text column by its name.
    """
    sheets = workbooks.load_sheets(path) if tables.is_workbook(path) else {}
    shown_sheet = ""
    if sheets:
        shown_sheet = workbooks.find_sheet(path, sheets, sheet) if sheet else workbooks.guess_sheet(sheets)
    options, rows, indexes, error = TableOptions(sheet=shown_sheet), [], [], None
    try:
        rows = list(itertools.islice(tables.read_rows(path, [create_indexed_column(())], options), _ROW_COUNT))
        if not rows:
            raise create_no_articles_error(path)
        if column_indexes:
            next(tables.read_rows(path, [create_indexed_column(column_indexes)], options))
            indexes = list(column_indexes)
        else:
            selected = next(tables.read_rows(path, [create_text_column()], TableOptions(sheet=sheet)))
            indexes = _convert_indexes(selected, rows[0].header)
    except UserError as cause:
        if cause.code not in _SELECTION_CODES:
            raise
        error = cause
    header = rows[0].header if rows else []
    excerpts = [[_format_cell(value) for value in (*row.values, *[None] * len(header))[: len(header)]] for row in rows]
    return TablePreview(list(sheets), shown_sheet, list(map(_format_cell, header)), indexes, excerpts, error)


def _convert_indexes(row: Row, header: Sequence[Any]) -> list[int]:
    """A JSON record has its own keys, and `header` has those of all the records."""
    if list(row.header) == list(header):
        return list(row.text_indexes)
    return [header.index(row.header[index]) for index in row.text_indexes]


def _format_cell(value: Any) -> str:
    return "" if value is None else format_excerpt(str(value), _CELL_LENGTH).encode(errors="replace").decode()
