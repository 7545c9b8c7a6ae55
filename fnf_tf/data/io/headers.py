"""Finds the header of a CSV file or a sheet, which may be below a title or absent, and reads the rows under it."""

import contextlib
import itertools
import re
import statistics
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from fnf_tf.data.io.columns import (
    LABEL_NAMES,
    TEXT_NAMES,
    Column,
    ColumnError,
    create_text_column,
    locate_columns,
    normalize_name,
)
from fnf_tf.data.io.rows import Row, count_filled_cells, create_row
from fnf_tf.data.io.virtual_paths import log_about_file
from fnf_tf.utils.errors import UserError

MAX_HEADER_ROW = 30
# The rows below a candidate show whether it is a header.
SAMPLE_ROWS = 2 * MAX_HEADER_ROW

_MAX_NAME_LENGTH = 40
_MAX_CATEGORY_LENGTH = 20
_NUMBER_OR_DATE = re.compile(r"[\d\s.,:/+\-T]+")
_DEFAULT_NAMES = frozenset(itertools.chain(*TEXT_NAMES, *LABEL_NAMES))

Grid = Sequence[Sequence[Any]]


class Header(NamedTuple):
    """The result of `find_header`.

    Attributes:
        row_index: The 0-based index of the header row, or of the first data row if `is_generated`.
        names: The column names.
        is_generated: Whether the table has no header, so that `names` are "1", "2" and so on.
    """

    row_index: int
    names: Sequence[Any]
    is_generated: bool = False


class HeaderError(ColumnError):
    """No row is a usable header. Of the errors for several parses of a file, the highest `rank` explains most."""

    def __init__(self, cause: ColumnError, rank: tuple[int, ...]) -> None:
        super().__init__(str(cause), cause.code, **cause.parameters)
        self.rank = rank


def find_header(grid: Grid, columns: Sequence[Column]) -> Header:
    """Returns the first row that names all of `columns` and is not a data row, or raises `HeaderError`.

    Args:
        grid: The table's first `SAMPLE_ROWS` rows.
        columns: The columns to read. If all are given by position, the table may have no header. If they are
            given by index, the header is the one with a default text column, or else the likeliest row.
    """
    if columns[0].indexes is not None:
        with contextlib.suppress(HeaderError):
            return find_header(grid, [create_text_column()])
        return _guess_header(grid)
    if header := _find_header_by_position(grid, columns):
        return header
    errors = [_create_empty_error()]
    for index, cells in enumerate(grid[:MAX_HEADER_ROW]):
        if not (width := count_filled_cells(cells)):
            continue
        try:
            match_count = sum(bool(column.match_names(cells)) for column in columns)
            if match_count and _is_data_row(grid, index, columns):
                match_count = 0
                raise ColumnError(
                    f"no header that names its text: row {index + 1} is data. Pass --text_column, by name or by "
                    "position from 1.",
                    "no_text_column",
                    columns=[],
                )
            locate_columns(columns, cells)
            return Header(index, cells)
        except ColumnError as error:
            # The likeliest header has some of the columns; failing that, it is the first row with several cells.
            errors.append(HeaderError(error, (match_count, min(width, 2), -index, width)))
    raise max(errors, key=lambda error: error.rank)


def iterate_rows(
    path: object, grid: Iterable[Sequence[Any]], header: Header, columns: Sequence[Column], check_width: bool = False
) -> Iterator[Row]:
    """Yields the data rows of a table, skipping blank rows and repeated headers.

    Args:
        path: The file, for messages.
        grid: The rows from `header.row_index` on.
        header: The result of `find_header`.
        columns: The columns to read.
        check_width: Whether a row that is wider than the header, or lacks one of `columns`, is an error.
    """
    grid, first_number = iter(grid), header.row_index + 1
    if header.is_generated:
        log_about_file(path, "%s has no header; row %d is read as the first data row.", first_number)
        names = list(header.names)
    else:
        if header.row_index:
            log_about_file(path, "%s: the header is row %d; the rows above it are not read.", first_number)
        names, first_number = list(next(grid)), first_number + 1
    indexes = locate_columns(columns, names)
    min_width = 1 + max(itertools.chain(*indexes.values()), default=0)
    header_number = 0 if header.is_generated else header.row_index + 1
    for number, values in enumerate(grid, first_number):
        # In a table of one column, "" is how programs write a row that has no text.
        is_blank = not count_filled_cells(values) and not (len(names) == 1 and values == [""])
        if is_blank or list(values) == names:
            continue
        if check_width and (len(values) < min_width or count_filled_cells(values[len(names) :])):
            raise UserError(
                f"{path}:{number} has {len(values)} cells, and the table has {len(names)} columns. "
                "Correct that row, and quote any text that contains a delimiter or a line break.",
                "ragged_row",
                row=number,
            )
        row = create_row(path, number, [*values, *[None] * (min_width - len(values))], names, indexes)
        yield row._replace(header_number=header_number)


def are_column_names(cells: Iterable[Any]) -> bool:
    """Returns whether none of `cells` is a sentence, a number or a date."""
    texts = (str(cell).strip() for cell in cells if cell is not None)
    return not any(len(text) > _MAX_NAME_LENGTH or _NUMBER_OR_DATE.fullmatch(text) for text in texts)


def _is_data_row(grid: Grid, index: int, columns: Sequence[Column]) -> bool:
    """A cell such as "article" in a column of post types matches a default name by accident."""
    text_column = next(column for column in columns if column.role == "text")
    cells, rows_below = grid[index], grid[index + 1 :]
    lengths = [max(map(len, _get_column(rows_below, column)), default=0) for column in range(len(cells))]
    text_length = max((lengths[column] for column in text_column.match_names(cells)), default=0)
    names_categories = 0 < text_length <= _MAX_CATEGORY_LENGTH and text_length < max(lengths)
    width = count_filled_cells(cells)
    # A title is narrower than the table. A header may lack one name, over an index column.
    if any(count_filled_cells(row) >= max(width - 1, min(width, 2)) for row in grid[:index]):
        signs = (names_categories or not rows_below, not are_column_names(cells))
        return all(signs) if text_column.given else any(signs)
    return names_categories and not are_column_names(cells) and not text_column.given


def _find_header_by_position(grid: Grid, columns: Sequence[Column]) -> Header | None:
    if not all(column.positions for column in columns):
        return None
    positions = [position for column in columns for position in column.positions]
    # A title above the table is too narrow.
    index = next((i for i, row in enumerate(grid) if count_filled_cells(row) and len(row) >= max(positions)), None)
    if index is None:
        return None
    cells, rows_below = grid[index], grid[index + 1 :]
    keys = [normalize_name(cell) for cell in cells]
    numbers = [key for key in keys if key]
    # pandas names unnamed columns 0, 1, 2.
    if len(numbers) > 1 and numbers == [str(number) for number in range(len(numbers))]:
        return Header(index, cells)
    if not min(positions):
        cause = ColumnError("no column 0. Column positions count from 1.", "no_text_column", columns=[])
        raise HeaderError(cause, (len(columns) + 1,))
    # No cell of a header recurs in its column, as a label does.
    is_unique = not any(str(cell) in _get_column(rows_below, column) for column, cell in enumerate(cells) if cell)
    texts = _get_column(rows_below, positions[0] - 1)
    is_above_prose = len(texts) > 1 and min(map(len, texts)) > _MAX_NAME_LENGTH
    has_default_name = any(keys[position - 1] in _DEFAULT_NAMES for position in positions)
    if are_column_names(cells) and (has_default_name or (is_unique and is_above_prose)):
        return Header(index, cells)
    return _generate_header(index, len(cells))


def _guess_header(grid: Grid) -> Header:
    """Without a name to look for, the table starts at the first row that is as wide as most."""
    widths = list(map(count_filled_cells, grid))
    if not any(widths):
        raise _create_empty_error()
    typical_width = statistics.median_high(filter(None, widths))
    # A header may lack one name, over an index column.
    index = next(
        index
        for index, width in enumerate(widths)
        if width and width + (width > 1 and not count_filled_cells(grid[index][:1])) >= typical_width
    )
    cells = grid[index]
    rows_below = [row for row in grid[index + 1 :] if row != cells]
    columns = [(str(cell), _get_column(rows_below, column)) for column, cell in enumerate(cells) if cell]
    # A form's questions are too long for names, but one of them is above its timestamps.
    is_above_numbers = any(
        values and all(map(_NUMBER_OR_DATE.fullmatch, values)) and not _NUMBER_OR_DATE.fullmatch(name)
        for name, values in columns
    )
    if is_above_numbers or (are_column_names(cells) and not any(name in values for name, values in columns)):
        return Header(index, cells)
    return _generate_header(index, len(cells))


def _generate_header(row_index: int, width: int) -> Header:
    return Header(row_index, [str(position) for position in range(1, width + 1)], is_generated=True)


def _create_empty_error() -> HeaderError:
    cause = ColumnError("no rows: it is empty. Pass a file with a header row and articles.", "no_articles")
    return HeaderError(cause, ())


def _get_column(grid: Grid, index: int) -> list[str]:
    return [str(row[index]) for row in grid if len(row) > index and row[index] not in (None, "")]
