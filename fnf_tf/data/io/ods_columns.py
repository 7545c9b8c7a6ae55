"""Adds columns to one sheet of an ods file by editing its XML. Everything else is copied as it is."""

import bisect
import copy
import re
import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import IO, Any

from openpyxl.utils import column_index_from_string, get_column_letter

from fnf_tf.data.io import office_xml, spreadsheets

_OFFICE, _STYLE, _TABLE, _TEXT = (
    f"{{urn:oasis:names:tc:opendocument:xmlns:{name}:1.0}}" for name in ("office", "style", "table", "text")
)
_ROW, _COLUMN, _CELL = f"{_TABLE}table-row", f"{_TABLE}table-column", f"{_TABLE}table-cell"
_COVERED_CELL, _STYLE_NAME = f"{_TABLE}covered-table-cell", f"{_TABLE}style-name"
_CHARACTER_POINTS = 5.5
_RANGE_ADDRESS = re.compile(r"\$?(?P<sheet>.+)\.\$?[A-Z]+\$?(?P<top>\d+):.*\.\$?(?P<right>[A-Z]+)\$?\d+")


def append_columns(
    package: zipfile.ZipFile, sheet: str, rows: Mapping[int, Sequence[Any]], header_number: int, stream: IO[bytes]
) -> None:
    """Writes a copy of a workbook with more cells. See `xlsx_columns.append_columns` for the arguments."""
    root = office_xml.parse_part(package, "content.xml")
    table = {table.get(f"{_TABLE}name"): table for table in root.iterfind("{*}body/{*}spreadsheet/{*}table")}[sheet]
    row_elements = _isolate_elements(_list_own(table, _ROW), sorted(rows), _ROW)
    first_column = 1 + max(map(_find_last_used_column, row_elements))
    columns = range(first_column, first_column + len(rows[header_number]))
    spreadsheets.check_column_count(columns[-1])

    for number, row in zip(sorted(rows), row_elements, strict=True):
        cells = _isolate_elements(list(row.iterchildren(_CELL, _COVERED_CELL)), columns, _CELL)
        previous = cells[0].getprevious()
        style = previous.get(_STYLE_NAME) if number == header_number and previous is not None else None
        for cell, value in zip(cells, rows[number], strict=True):
            _set_cell(cell, value, style or "Default")
    widths = spreadsheets.compute_column_widths(rows.values())
    for column, width in zip(_isolate_elements(_list_own(table, _COLUMN), columns, _COLUMN), widths, strict=False):
        column.attrib.pop(f"{_TABLE}visibility", None)
        _set_column_width(root, column, width)
    for database_range in root.iter(f"{_TABLE}database-range"):
        _extend_filter(database_range, sheet, header_number, columns[-1])
    office_xml.write_package(package, {"content.xml": root}, stream)


def _list_own(table: Any, tag: str) -> list[Any]:
    """Rows and columns may be in groups. A table inside a shape has its own."""
    return [element for element in table.iter(tag) if next(element.iterancestors(table.tag)) is table]


def _get_repeat_key(element: Any) -> str:
    return f"{_TABLE}number-{'rows' if element.tag == _ROW else 'columns'}-repeated"


def _iterate_spans(elements: Iterable[Any]) -> Iterator[tuple[Any, int, int]]:
    """Yields each element with the 1-based first position and the exclusive end of its repeats."""
    start = 1
    for element in elements:
        end = start + int(element.get(_get_repeat_key(element), 1))
        yield element, start, end
        start = end


def _isolate_elements(elements: list[Any], positions: Sequence[int], tag: str) -> list[Any]:
    """Splits repeated elements, and adds missing ones, so that each of the sorted `positions` has its own."""
    if not elements:
        return []
    spans = list(_iterate_spans(elements))
    if (end := spans[-1][2]) <= positions[-1]:
        elements[-1].addnext(filler := elements[-1].makeelement(tag))
        if tag == _ROW:
            filler.append(filler.makeelement(_CELL))
        spans.append((filler, end, positions[-1] + 1))
    isolated = []
    for element, start, end in spans:
        inside = positions[bisect.bisect_left(positions, start) : bisect.bisect_left(positions, end)]
        if not inside:
            continue
        boundaries = sorted({start, end, *inside, *(position + 1 for position in inside)})
        elements_by_start = {start: element}
        for boundary in reversed(boundaries[1:-1]):
            elements_by_start[boundary] = copy.deepcopy(element)
            element.addnext(elements_by_start[boundary])
        for first, last in zip(boundaries, boundaries[1:], strict=False):
            elements_by_start[first].attrib.pop(_get_repeat_key(element), None)
            if last - first > 1:
                elements_by_start[first].set(_get_repeat_key(element), str(last - first))
        isolated += [elements_by_start[position] for position in inside]
    return isolated


def _find_last_used_column(row: Any) -> int:
    def is_used(cell: Any) -> bool:
        return bool(
            len(cell) or cell.tag == _COVERED_CELL or cell.get(f"{_OFFICE}value-type") or cell.get(f"{_TABLE}formula")
        )

    spans = _iterate_spans(row.iterchildren(_CELL, _COVERED_CELL))
    return max((end - 1 for cell, _, end in spans if is_used(cell)), default=0)


def _set_cell(cell: Any, value: Any, style: str) -> None:
    if value is None or value == "":
        return
    # Its column's style could show a probability as a date.
    cell.set(_STYLE_NAME, style)
    cell.set(f"{_OFFICE}value-type", "string" if isinstance(value, str) else "float")
    if not isinstance(value, str):
        cell.set(f"{_OFFICE}value", repr(value))
    for line in spreadsheets.convert_to_xml_text(value).split("\n"):
        cell.append(paragraph := cell.makeelement(f"{_TEXT}p"))
        paragraph.text = line


def _set_column_width(root: Any, column: Any, width: int) -> None:
    if (styles := root.find(f"{_OFFICE}automatic-styles")) is None:
        return
    column.set(_STYLE_NAME, name := f"fnf-width-{width}")
    if all(style.get(f"{_STYLE}name") != name for style in styles):
        styles.append(
            style := root.makeelement(f"{_STYLE}style", {f"{_STYLE}name": name, f"{_STYLE}family": "table-column"})
        )
        properties = {f"{_STYLE}column-width": f"{width * _CHARACTER_POINTS}pt"}
        style.append(root.makeelement(f"{_STYLE}table-column-properties", properties))


def _extend_filter(database_range: Any, sheet: str, header_number: int, last_column: int) -> None:
    """Sorting by a filter moves only the cells in its range, which would separate rows from their results."""
    key = f"{_TABLE}target-range-address"
    address = database_range.get(key, "")
    match = _RANGE_ADDRESS.fullmatch(address)
    if (
        match
        and match["sheet"] in (sheet, "'{}'".format(sheet.replace("'", "''")))
        and int(match["top"]) == header_number
    ):
        right = get_column_letter(max(column_index_from_string(match["right"]), last_column))
        database_range.set(key, address[: match.start("right")] + right + address[match.end("right") :])
