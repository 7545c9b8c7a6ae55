"""Checks a workbook's size before calamine loads it.

calamine allocates the empty cells too, and a copy of a shared or repeated text for each use, so a file of 5 KB can
take gigabytes.
"""

import contextlib
import dataclasses
import functools
import io
import re
import zipfile
from collections.abc import Iterator
from typing import Any

from fnf_tf.data.io import archives, office_xml, sources
from fnf_tf.data.io.errors import create_damage_error, create_password_error
from fnf_tf.data.io.limits import MAX_CELL_CHARACTERS, create_cell_size_error
from fnf_tf.data.io.virtual_paths import get_limits
from fnf_tf.utils.errors import UserError
from fnf_tf.utils.files import Path

_CELL_REFERENCE = re.compile(r"\$?([A-Za-z]{1,3})\$?(\d+)")


def parse_cell_reference(reference: str) -> tuple[int, int]:
    """Returns the 1-based row and column of a reference: (3, 28) for "AB3"."""
    if not (match := _CELL_REFERENCE.fullmatch(reference)):
        raise ValueError(f"{reference} is not a cell reference.")
    return int(match[2]), _parse_column_letters(match[1])


@functools.lru_cache(1024)
def _parse_column_letters(letters: str) -> int:
    return functools.reduce(lambda number, letter: 26 * number + ord(letter) - ord("A") + 1, letters.upper(), 0)


@dataclasses.dataclass
class _SizeCounter:
    """Adds up the cells and the text of the sheets, and raises as soon as a limit is passed."""

    path: Path
    sheet: str = ""
    earlier_cell_count: int = 0
    row_count: int = 0
    column_count: int = 0
    character_count: int = 0

    def start_sheet(self, name: str) -> None:
        self.earlier_cell_count += self.row_count * self.column_count
        self.sheet, self.row_count, self.column_count = name, 0, 0

    def add_cell(self, row: int, column: int, character_count: int) -> None:
        self.character_count += character_count
        if row <= self.row_count and column <= self.column_count:
            return
        self.row_count, self.column_count = max(self.row_count, row), max(self.column_count, column)
        limit = get_limits(self.path).max_cell_count
        if self.earlier_cell_count + self.row_count * self.column_count > limit:
            raise UserError(
                f"{self.path} spans over {limit:,} cells, counting empty ones. Delete any stray cell far from the "
                f"table in the sheet {self.sheet}, or save the articles as CSV.",
                "too_many_cells",
                limit=limit,
            )

    def check_text(self) -> None:
        archives.charge_unpacked_size(self.path, self.character_count)


def check_xlsx_package(path: Path, package: zipfile.ZipFile) -> None:
    """Raises if the xlsx `package` is past the limits of `path`."""
    parts = dict(office_xml.read_relationships(package, office_xml.find_main_part(package)).values())
    strings_part = parts.get("sharedStrings")
    string_lengths = office_xml.check_text_length(path, package, strings_part, "si") if strings_part else []
    counter = _SizeCounter(path)
    for name, part in office_xml.list_xlsx_sheets(package).items():
        counter.start_sheet(name)
        scanner = _XlsxScanner(counter, string_lengths)
        office_xml.scan_part(package, part, scanner.start_element, scanner.add_text)
    counter.check_text()


def check_ods_package(path: Path, package: zipfile.ZipFile) -> None:
    """Raises if the ods `package` is past the limits of `path`."""
    scanner = _OdsScanner(_SizeCounter(path))
    office_xml.scan_part(package, "content.xml", scanner.start_element, scanner.add_text, scanner.end_element)
    scanner.counter.check_text()


def check_xls_content(path: Path, content: bytes) -> None:
    """Raises if the xls file `content` is past the limits of `path`."""
    counter = _SizeCounter(path)
    with open_xls(path, content, on_demand=True) as book:
        for index in range(book.nsheets):
            sheet = book.sheet_by_index(index)
            counter.start_sheet(sheet.name)
            texts = (value for row in range(sheet.nrows) for value in sheet.row_values(row) if isinstance(value, str))
            counter.add_cell(sheet.nrows, sheet.ncols, sum(map(len, texts)))
            book.unload_sheet(index)
    counter.check_text()


@contextlib.contextmanager
def open_xls(path: Path, content: bytes, **options: bool) -> Iterator[Any]:
    """Opens an xls file with xlrd, which can leave out trailing empty cells. Errors in the block are damage."""
    import xlrd

    try:
        yield xlrd.open_workbook(
            file_contents=content, logfile=io.StringIO(), ragged_rows=True, ignore_workbook_corruption=True, **options
        )
    except UserError:
        raise
    # xlrd validates little, so a damaged file raises any type, also while a sheet is read.
    except Exception as error:
        if isinstance(error, xlrd.XLRDError) and "encrypted" in str(error):
            raise create_password_error(path) from None
        raise create_damage_error(path, f"an {sources.get_file_format(path)[1:]} workbook") from None


@dataclasses.dataclass
class _XlsxScanner:
    counter: _SizeCounter
    string_lengths: list[int]
    row: int = 0
    column: int = 0
    text_length: int = 0
    is_shared: bool = False
    is_value: bool = False

    def start_element(self, tag: str, attributes: dict[str, str]) -> None:
        self.is_value = tag in ("v", "t")
        if tag == "c":
            reference = attributes.get("r")
            self.row, self.column = parse_cell_reference(reference) if reference else (self.row, self.column + 1)
            self.text_length, self.is_shared = 0, attributes.get("t") == "s"
        elif tag == "row":
            self.row, self.column = int(attributes.get("r", self.row + 1)), 0

    def add_text(self, text: str) -> None:
        if self.is_value:
            length = self.string_lengths[int(text)] if self.is_shared and text.strip() else len(text)
            self.text_length += length
            if self.text_length > MAX_CELL_CHARACTERS:
                raise create_cell_size_error(f"{self.counter.path}:{self.row}")
            self.counter.add_cell(self.row, self.column, length)


@dataclasses.dataclass
class _OdsScanner:
    counter: _SizeCounter
    # The last row and column of the current repeats.
    row: int = 0
    column: int = 0
    row_repeat: int = 1
    column_repeat: int = 1
    text_length: int = 0
    is_filled: bool = False

    def start_element(self, tag: str, attributes: dict[str, str]) -> None:
        if tag in ("table-cell", "covered-table-cell"):
            self.column_repeat = int(attributes.get("table:number-columns-repeated", 1))
            self.column += self.column_repeat
            self.is_filled = "office:value-type" in attributes or "table:formula" in attributes
            self.text_length = len(attributes.get("office:string-value", ""))
        elif tag == "table-row":
            self.row_repeat = int(attributes.get("table:number-rows-repeated", 1))
            self.row, self.column = self.row + self.row_repeat, 0
        elif tag == "table":
            self.counter.start_sheet(attributes.get("table:name", ""))
            self.row = 0
        elif tag == "s":
            self._add_length(int(attributes.get("text:c", 1)))

    def add_text(self, text: str) -> None:
        self._add_length(len(text))

    def end_element(self, tag: str) -> None:
        if self.is_filled and tag in ("table-cell", "covered-table-cell"):
            self.counter.add_cell(self.row, self.column, self.text_length * self.row_repeat * self.column_repeat)

    def _add_length(self, length: int) -> None:
        self.text_length += length
        if self.text_length > MAX_CELL_CHARACTERS:
            raise create_cell_size_error(f"{self.counter.path}:{self.row}")
