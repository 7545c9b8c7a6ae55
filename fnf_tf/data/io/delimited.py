"""Streams CSV, TSV and fastText files.

`pandas.read_csv` is not used: after a stray quote its C parser merges rows without an error, and it pads short rows.
Its Python parser is the `csv` module, without the line number of an error.
"""

import contextlib
import csv
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import IO, Any

from fnf_tf.config.tables import TableOptions
from fnf_tf.data.io import headers, sources
from fnf_tf.data.io.columns import Column, create_text_column, locate_columns
from fnf_tf.data.io.limits import MAX_CELL_CHARACTERS, create_cell_size_error
from fnf_tf.data.io.rows import Row, count_filled_cells, create_row
from fnf_tf.utils.errors import UserError
from fnf_tf.utils.files import Path

_DELIMITERS = ",;\t|"
# With one column there is nothing to delimit, and a comma in the text needs no quotes.
_NO_DELIMITER = "\0"
_SAMPLE_LINES, _SAMPLE_CHARACTERS = 5000, 10_000_000
_FASTTEXT_LINE = re.compile(r"\s*__label__[^\s,;|]+,?\s")
_FASTTEXT_LABEL = re.compile(r"(?<!\S)__label__([^\s,]+)(?: ?,)?\s*")

csv.field_size_limit(MAX_CELL_CHARACTERS)


def read_delimited(path: Path, columns: Sequence[Column], options: TableOptions) -> Iterator[Row]:
    """Yields the rows of a delimited or fastText file. See `tables.read_rows` for the arguments."""
    with sources.open_text(path, options.encoding, newline="") as stream:
        lines = _iterate_lines(path, stream)
        sample = _take_sample(lines)
        if _is_fasttext(sample):
            yield from _read_fasttext(path, itertools.chain(sample, lines), columns)
            return
        try:
            delimiter, header = _find_delimiter(sample, columns)
        except csv.Error:
            # Without `strict`, only the size of a field is an error.
            raise create_cell_size_error(path) from None
        preamble = _parse_lines(sample, delimiter)
        skipped_lines = max((preamble.line_num for _ in itertools.islice(preamble, header.row_index)), default=0)
        sample = sample[skipped_lines:]
        if len(header.names) == 1:
            delimiter = _NO_DELIMITER
        quoting = csv.QUOTE_NONE if delimiter == "\t" and _are_quotes_literal(path, sample) else csv.QUOTE_MINIMAL
        reader = _parse_lines(itertools.chain(sample, lines), delimiter, strict=True, quoting=quoting)
        try:
            yield from headers.iterate_rows(path, reader, header, columns, check_width=True)
        except csv.Error as error:
            line_number = skipped_lines + reader.line_num
            if "field limit" in str(error):
                raise create_cell_size_error(f"{path}, at or before line {line_number},") from None
            raise UserError(
                f"{path} has a broken quotation at or before line {line_number} ({error}). "
                "Close it, and double any quote inside a quoted cell.",
                "broken_quotation",
                line=line_number,
            ) from None


def is_delimited_text(sample: Sequence[str], encoding: str) -> bool:
    """Returns whether a .txt file is a table, such as Excel's "Unicode Text", and not prose.

    Args:
        sample: The file's first lines.
        encoding: The file's encoding.
    """
    if _is_fasttext(sample):
        return True
    first_line = next(filter(str.strip, sample), "")
    text_column = create_text_column()
    if encoding.startswith("utf_16") and text_column.match_names([first_line]):
        return True
    for delimiter in (delimiter for delimiter in _DELIMITERS if delimiter in first_line):
        names, *rows = list(itertools.islice(filter(count_filled_cells, _parse_lines(sample, delimiter)), 5)) or [[]]
        # Prose has commas, but no tabs between words.
        is_header = headers.are_column_names(names) and (delimiter == "\t" or text_column.match_names(names))
        if is_header and count_filled_cells(names) > 1 and rows and len(rows[0]) == len(names):
            return delimiter == "\t" or all(len(row) == len(names) for row in rows)
    return False


def _iterate_lines(path: Path, stream: IO[str]) -> Iterator[str]:
    for number, line in enumerate(iter(lambda: stream.readline(MAX_CELL_CHARACTERS + 1), ""), 1):
        if len(line) > MAX_CELL_CHARACTERS:
            raise create_cell_size_error(f"{path}, at line {number},")
        yield line


def _take_sample(lines: Iterator[str]) -> list[str]:
    sample, character_count = [], 0
    for line in itertools.islice(lines, _SAMPLE_LINES):
        sample.append(line)
        if (character_count := character_count + len(line)) > _SAMPLE_CHARACTERS:
            break
    return sample


def _find_delimiter(sample: Sequence[str], columns: Sequence[Column]) -> tuple[str, headers.Header]:
    """Returns the delimiter that gives a header. `csv.Sniffer` fails on a title row and on a single column."""
    is_guess = columns[0].indexes is not None
    if is_guess:
        with contextlib.suppress(headers.HeaderError):
            return _find_delimiter(sample, [create_text_column()])
    candidates, errors = [], []
    for delimiter in _DELIMITERS:
        grid = list(itertools.islice(_parse_lines(sample, delimiter), headers.SAMPLE_ROWS))
        try:
            header = headers.find_header(grid, columns)
        except headers.HeaderError as error:
            errors.append(error)
            continue
        widths = [len(row) for row in grid[header.row_index :] if row]
        if header.is_generated or is_guess:
            # Without a known name, only the true delimiter gives nearly all rows the same width.
            is_regular = widths.count(widths[0]) > 0.9 * len(widths) or (not header.is_generated and widths[0] > 1)
            rank = (not is_regular, widths[0] == 1, header.row_index, "\t|;,".index(delimiter))
        else:
            rank = (False, False, header.row_index, -count_filled_cells(header.names))
        candidates.append((rank, delimiter, header))
    if not candidates:
        raise max(errors, key=lambda error: error.rank)
    return min(candidates, key=lambda candidate: candidate[0])[1:]


def _parse_lines(lines: Iterable[str], delimiter: str, **dialect: Any) -> Any:
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, **dialect)


def _are_quotes_literal(path: Path, lines: Sequence[str]) -> bool:
    """Spreadsheets quote TSV cells. Most other programs do not, and write each row on one line."""
    lines = [line for line in lines if line.strip()]
    if len({line.count("\t") for line in lines}) > 1:
        return False
    try:
        rows = list(_parse_lines(lines, "\t", strict=True))
    except csv.Error:
        return True
    if len(rows) < len(lines):
        raise UserError(
            f"{path} has a quotation over several lines that may be one row or several. Save it as CSV.",
            "ambiguous_quotation",
        )
    return False


def _is_fasttext(sample: Sequence[str]) -> bool:
    first_line = next(filter(str.strip, sample), "")
    # More than one tab makes it a table whose labels have fastText's prefix.
    return bool(_FASTTEXT_LINE.match(first_line)) and first_line.count("\t") < 2


def _read_fasttext(path: Path, lines: Iterable[str], columns: Sequence[Column]) -> Iterator[Row]:
    header = ("label", "text")
    indexes = locate_columns(columns, header)
    for number, line in enumerate(lines, 1):
        if line.strip():
            labels = _FASTTEXT_LABEL.findall(line)
            values = [labels[0] if len(labels) == 1 else labels or None, _FASTTEXT_LABEL.sub("", line).strip()]
            yield create_row(path, number, values, header, indexes)
