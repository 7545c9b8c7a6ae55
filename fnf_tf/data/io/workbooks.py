"""Reads Excel and OpenDocument workbooks."""

import datetime
import io
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from fnf_tf.config.tables import TableOptions
from fnf_tf.data.io import archives, headers, office_xml, sources, workbook_sizes
from fnf_tf.data.io.columns import Column, create_text_column
from fnf_tf.data.io.errors import create_damage_error, create_password_error
from fnf_tf.data.io.rows import Row
from fnf_tf.data.io.virtual_paths import VirtualPath, get_limits, log_about_file
from fnf_tf.utils.errors import UserError
from fnf_tf.utils.files import Path

# Each worksheet's rows from row 1, by name. A row has None for an empty cell, and ends at its last filled one.
Sheets = Mapping[str, headers.Grid]


def read_workbook(path: Path, columns: Sequence[Column], options: TableOptions) -> Iterator[Row]:
    """Yields the rows of the one sheet that has `columns`. See `tables.read_rows` for the arguments."""
    sheets = load_sheets(path)
    if options.sheet:
        name = find_sheet(path, sheets, options.sheet)
        sheets = {name: sheets[name]}
    sheet_headers, errors = {}, []
    for name, grid in sheets.items():
        try:
            sheet_headers[name] = headers.find_header(grid[: headers.SAMPLE_ROWS], columns)
        except headers.HeaderError as error:
            errors.append(error)
    if not sheet_headers:
        raise max(errors, key=lambda error: error.rank)
    if len(sheet_headers) > 1:
        raise UserError(
            f"{path} has articles on several sheets. Pass --sheet with one of: {', '.join(sheet_headers)}.",
            "ambiguous_sheet",
            sheets=list(sheet_headers),
        )
    ((name, header),) = sheet_headers.items()
    if len(sheets) > 1:
        log_about_file(path, "%s: reading the sheet %s, the only one with the required columns.", name)
    for row in headers.iterate_rows(path, sheets[name][header.row_index :], header, columns):
        yield row._replace(sheet=name)


def find_sheet(path: Path, sheets: Sheets, given: str) -> str:
    """Returns the name of the sheet that `given` selects: exactly, in any letter case, or by position from 1."""
    names = list(sheets)
    matches = [name for name in names if name == given]
    matches += [name for name in names if name.strip().casefold() == given.strip().casefold()]
    matches += [name for position, name in enumerate(names, 1) if str(position) == given]
    if not matches:
        raise UserError(
            f"{path} has no sheet {given}. Pass --sheet with one of: {', '.join(names)}.", "no_such_sheet", sheets=names
        )
    return matches[0]


def guess_sheet(sheets: Sheets) -> str:
    """Returns the first sheet with a default text column or, if there is none, the one with the most text."""
    samples = {name: grid[: headers.SAMPLE_ROWS] for name, grid in sheets.items()}
    for name, grid in samples.items():
        try:
            headers.find_header(grid, [create_text_column()])
            return name
        except headers.HeaderError:
            pass
    return max(samples, key=lambda name: sum(len(cell) for row in samples[name] for cell in row if type(cell) is str))


def load_sheets(path: Path) -> Sheets:
    """Returns the values of all the worksheets, once the workbook proves to be within the limits of `path`."""
    cache = path.cache if isinstance(path, VirtualPath) and path.cache is not None else {}
    if "sheets" not in cache:
        cache["sheets"] = _parse_sheets(path, sources.read_bytes(path))
    return cache["sheets"]


def detect_format(content: bytes) -> str:
    """Returns ".xlsx", ".xlsb", ".ods" or ".xls". Like calamine, it goes by the content, since files get renamed."""
    if not content.startswith(b"PK"):
        return ".xls"
    names = {name.lower() for name in zipfile.ZipFile(io.BytesIO(content)).namelist()}
    return ".ods" if "content.xml" in names else ".xlsb" if "xl/workbook.bin" in names else ".xlsx"


def _parse_sheets(path: Path, content: bytes) -> Sheets:
    import python_calamine as calamine

    expected = f"an {sources.get_file_format(path)[1:]} workbook"
    try:
        _check_size(path, content, expected)
        with calamine.CalamineWorkbook.from_filelike(io.BytesIO(content)) as workbook:
            names = [sheet.name for sheet in workbook.sheets_metadata if sheet.typ == calamine.SheetTypeEnum.WorkSheet]
            sheets = {
                name: [
                    _convert_row(values)
                    for values in workbook.get_sheet_by_name(name, load_merged_cells=False).to_python(False)
                ]
                for name in names
            }
    except calamine.PasswordError:
        raise create_password_error(path) from None
    except BaseException as error:
        # A panic in Rust is a BaseException, whose class cannot be imported.
        is_panic = type(error).__name__ == "PanicException"
        if not (is_panic or isinstance(error, (calamine.CalamineError, *office_xml.PARSE_ERRORS))):
            raise
        raise create_damage_error(path, expected) from None
    return sheets or {"": []}


def _check_size(path: Path, content: bytes, expected: str) -> None:
    if not content.startswith(b"PK") and not archives.is_encrypted_package(content):
        workbook_sizes.check_xls_content(path, content)
        return
    package, file_format = archives.open_package(path, content, expected), detect_format(content)
    if file_format == ".xlsx":
        workbook_sizes.check_xlsx_package(path, package)
    elif file_format == ".ods":
        if b"encryption-data" in package.read("META-INF/manifest.xml"):
            raise create_password_error(path)
        workbook_sizes.check_ods_package(path, package)
    elif get_limits(path).is_upload:
        raise UserError(f"{path} is a binary workbook. Save it as .xlsx.", "unsupported_format", suffix=file_format)


def _convert_row(values: list[Any]) -> list[Any]:
    """calamine pads each row to the widest one, with "" for an empty cell or an error."""
    while values and values[-1] == "":
        values.pop()
    return list(map(_convert_cell, values))


def _convert_cell(value: Any) -> Any:
    if isinstance(value, float) and value.is_integer():
        return int(value)
    if type(value) is datetime.date:
        return datetime.datetime.combine(value, datetime.time())
    return None if value == "" else value
