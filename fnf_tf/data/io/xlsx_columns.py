"""Adds columns to one sheet of an xlsx file by editing its XML.

Every other part is copied as it is. Loading and saving the workbook with openpyxl would lose the formulas' cached
values, shapes, slicers and most of each chart.
"""

import copy
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from typing import IO, Any

from openpyxl.utils import absolute_coordinate, get_column_letter, quote_sheetname, range_boundaries

from fnf_tf.data.io import office_xml, spreadsheets
from fnf_tf.data.io.workbook_sizes import parse_cell_reference

_XML_SPACE = "{http://www.w3.org/XML/1998/namespace}space"


def append_columns(
    package: zipfile.ZipFile, sheet: str, rows: Mapping[int, Sequence[Any]], header_number: int, stream: IO[bytes]
) -> None:
    """Writes a copy of a workbook with more cells, to the right of everything that their rows hold.

    Args:
        package: The workbook.
        sheet: The name of the sheet to extend.
        rows: The new values by row number: strings, numbers or None.
        header_number: The key in `rows` of the columns' names.
        stream: Receives the copy.
    """
    part = office_xml.list_xlsx_sheets(package)[sheet]
    root = office_xml.parse_part(package, part)
    tables = _parse_tables(package, part, root)
    row_elements = _number_cells(root)
    names, row_range = rows[header_number], range(min(rows), max(rows) + 1)
    first_column = 1 + max(_iterate_used_columns(root, row_elements, tables, row_range), default=0)
    columns = range(first_column, first_column + len(names))
    spreadsheets.check_column_count(columns[-1])

    sheet_data = root.find("{*}sheetData")
    for number, values in rows.items():
        if number not in row_elements:
            row_elements[number] = _add_child(sheet_data, "row", r=str(number))
            sheet_data[:] = [row_elements[key] for key in sorted(row_elements)]
        _add_cells(row_elements[number], dict(zip(columns, values, strict=True)), is_header=number == header_number)
    _add_column_widths(root, columns, spreadsheets.compute_column_widths(rows.values()))
    for dimension in root.iterfind("{*}dimension"):
        _extend_range(dimension, columns[-1], row_range[-1])
    # Sorting by a filter or a table moves only the cells in its range, which would separate rows from their results.
    extended = {name: table for name, table in tables.items() if _extend_table(table, header_number, columns, names)}
    for auto_filter in root.iterfind("{*}autoFilter"):
        if _get_bounds(auto_filter)[1] == header_number:
            _extend_range(auto_filter, columns[-1])
            extended |= _update_filter_name(package, sheet, auto_filter.get("ref"))
    office_xml.write_package(package, {part: root, **extended}, stream)


def _parse_tables(package: zipfile.ZipFile, part: str, root: Any) -> dict[str, Any]:
    ids = list(map(office_xml.get_relationship_id, root.iterfind("{*}tableParts/{*}tablePart")))
    relationships = office_xml.read_relationships(package, part) if ids else {}
    return {relationships[id_][1]: office_xml.parse_part(package, relationships[id_][1]) for id_ in ids}


def _number_cells(root: Any) -> dict[int, Any]:
    """Gives each row and cell its reference, which is optional, and returns the rows by number."""
    row_elements, number = {}, 0
    for row in root.iterfind("{*}sheetData/{*}row"):
        column = 0
        number = int(row.get("r", number + 1))
        row.set("r", str(number))
        row_elements[number] = row
        for cell in row.iterfind("{*}c"):
            if cell.get("r"):
                column = _get_column(cell)
            else:
                column += 1
                cell.set("r", f"{get_column_letter(column)}{number}")
    return row_elements


def _iterate_used_columns(
    root: Any, row_elements: Mapping[int, Any], tables: Mapping[str, Any], row_range: range
) -> Iterator[int]:
    for number, row in row_elements.items():
        if number in row_range:
            # A cell with no child has only a style.
            yield max((_get_column(cell) for cell in row.iterfind("{*}c") if len(cell)), default=0)
    merges = root.iterfind("{*}mergeCells/{*}mergeCell")
    for element in (*merges, *root.iterfind("{*}hyperlinks/{*}hyperlink"), *tables.values()):
        _, top, right, bottom = _get_bounds(element)
        if top <= row_range[-1] and bottom >= row_range[0]:
            yield right


def _add_cells(row: Any, values: Mapping[int, Any], is_header: bool) -> None:
    number, first_column = int(row.get("r")), min(values)
    cells = {_get_column(cell): cell for cell in row.iterfind("{*}c")}
    extensions = row.findall("{*}extLst")
    filled = [cell for column, cell in cells.items() if column < first_column and len(cell)]
    for column, value in values.items():
        if value is None or value == "":
            continue
        cell = cells[column] = _add_child(row, "c", r=f"{get_column_letter(column)}{number}")
        if is_header and filled and filled[-1].get("s"):
            cell.set("s", filled[-1].get("s"))
        if isinstance(value, str):
            # An inline string is never a formula.
            cell.set("t", "inlineStr")
            text = _add_child(_add_child(cell, "is"), "t", **{_XML_SPACE: "preserve"})
            text.text = spreadsheets.convert_to_xlsx_text(value, number)
        else:
            _add_child(cell, "v").text = repr(value)
    row[:] = [*(cells[column] for column in sorted(cells)), *extensions]
    # It is an optional hint, which no longer holds.
    row.attrib.pop("spans", None)


def _add_column_widths(root: Any, columns: range, widths: Sequence[int]) -> None:
    """This also shows the new columns, if the user had hidden the unused ones."""
    if (container := root.find("{*}cols")) is None:
        container = _add_child(root, "cols")
        root.find("{*}sheetData").addprevious(container)
    for element in container.findall("{*}col"):
        first, last = int(element.get("min")), int(element.get("max"))
        container.remove(element)
        for start, end in ((first, min(last, columns[0] - 1)), (max(first, columns[-1] + 1), last)):
            if start <= end:
                container.append(remainder := copy.copy(element))
                remainder.attrib.update({"min": str(start), "max": str(end)})
    for column, width in zip(columns, widths, strict=True):
        _add_child(container, "col", min=str(column), max=str(column), width=str(width), customWidth="1")
    container[:] = sorted(container.findall("{*}col"), key=lambda element: int(element.get("min")))


def _update_filter_name(package: zipfile.ZipFile, sheet: str, reference: str) -> dict[str, Any]:
    """The workbook part repeats a filter's range as a defined name, which is what LibreOffice reads."""
    part = office_xml.find_main_part(package)
    root = office_xml.parse_part(package, part)
    sheet_index = [element.get("name") for element in root.iterfind("{*}sheets/{*}sheet")].index(sheet)
    for name in root.iterfind("{*}definedNames/{*}definedName"):
        if name.get("name") == "_xlnm._FilterDatabase" and name.get("localSheetId") == str(sheet_index):
            name.text = f"{quote_sheetname(sheet)}!{absolute_coordinate(reference)}"
    return {part: root}


def _extend_table(table: Any, header_number: int, columns: range, names: Sequence[str]) -> bool:
    """Returns whether the new columns adjoin `table`, and so became part of it."""
    _, top, right, _ = _get_bounds(table)
    # The columns of a query's table are also defined by the query.
    is_plain = table.get("tableType", "worksheet") == "worksheet" and table.get("headerRowCount") != "0"
    if not is_plain or top != header_number or right + 1 != columns[0]:
        return False
    for element in (table, *table.iterfind("{*}autoFilter")):
        _extend_range(element, columns[-1])
    container = table.find("{*}tableColumns")
    last_id = max(int(element.get("id")) for element in container.iterfind("{*}tableColumn"))
    for column_id, name in enumerate(names, last_id + 1):
        _add_child(container, "tableColumn", id=str(column_id), name=name)
    container.set("count", str(len(container.findall("{*}tableColumn"))))
    return True


def _extend_range(element: Any, last_column: int, last_row: int = 0) -> None:
    left, top, right, bottom = _get_bounds(element)
    end = f"{get_column_letter(max(right, last_column))}{max(bottom, last_row)}"
    element.set("ref", f"{get_column_letter(left)}{top}:{end}")


def _get_bounds(element: Any) -> tuple[int, int, int, int]:
    """Returns the left, top, right and bottom of an element's range, which may be whole rows or columns."""
    left, top, right, bottom = range_boundaries(element.get("ref") or "A1")
    return left or 1, top or 1, right or spreadsheets.MAX_COLUMN_COUNT, bottom or spreadsheets.MAX_ROW_COUNT


def _get_column(cell: Any) -> int:
    return parse_cell_reference(cell.get("r"))[1]


def _add_child(parent: Any, tag: str, /, **attributes: str) -> Any:
    """The child has its parent's namespace, which differs between the strict and the transitional schema."""
    namespace, brace, _ = parent.tag.rpartition("}")
    parent.append(child := parent.makeelement(namespace + brace + tag, attributes))
    return child
