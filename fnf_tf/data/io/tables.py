"""Selects the reader for a table by its format."""

import io
import os
from collections.abc import Iterator, Sequence

from fnf_tf.config.tables import TableOptions
from fnf_tf.data.io import archives, documents, sources
from fnf_tf.data.io.columns import Column, ColumnError
from fnf_tf.data.io.delimited import is_delimited_text, read_delimited
from fnf_tf.data.io.json_records import read_json
from fnf_tf.data.io.parquet import read_parquet
from fnf_tf.data.io.rows import Row
from fnf_tf.data.io.virtual_paths import VirtualPath, get_limits, log_about_file
from fnf_tf.data.io.workbooks import read_workbook
from fnf_tf.utils import files
from fnf_tf.utils.display import replace_control_characters
from fnf_tf.utils.errors import UserError
from fnf_tf.utils.files import Path

__all__ = [
    "Row",
    "has_table_suffix",
    "is_json",
    "is_table",
    "is_table_text",
    "is_workbook",
    "log_text_columns",
    "read_rows",
]

_READERS = {
    **dict.fromkeys((".csv", ".tsv", ".tab"), read_delimited),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), read_json),
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), read_workbook),
    ".parquet": read_parquet,
}
# Excel exports tables as .txt, and fastText's files are named like news.train.
_TEXT_FORMATS = (".txt", ".train", ".valid", ".val", ".dev", ".test")
_SAMPLE_CHARACTERS = 200_000


def has_table_suffix(path: Path) -> bool:
    """Returns whether the suffix of `path` is that of a table."""
    return sources.get_file_format(path) in _READERS


def is_table(path: Path, encoding: str = "") -> bool:
    """Returns whether `path` is a table: by its suffix or, for a .txt file, by its first lines.

    Args:
        path: The file.
        encoding: The encoding of a text file; detected if empty.
    """
    if not _needs_inspection(path):
        return has_table_suffix(path)
    with sources.open_text(path, encoding) as stream:
        return is_table_text(path, stream.read(_SAMPLE_CHARACTERS), stream.encoding)


def is_table_text(path: Path, prefix: str, encoding: str) -> bool:
    """Like `is_table`, for a text file whose `prefix` has already been read in `encoding`."""
    return _needs_inspection(path) and is_delimited_text(io.StringIO(prefix).readlines(), encoding)


def read_rows(path: Path, columns: Sequence[Column], options: TableOptions) -> Iterator[Row]:
    """Yields each row of a table that is not blank.

    Example: `next(read_rows(path, [create_text_column()], TableOptions())).cells["text"]`.

    Args:
        path: The table. A file with an unknown suffix is read as CSV.
        columns: The columns to extract into `Row.cells`. One has the role "text".
        options: The sheet and the encoding.
    """
    file_format = sources.get_file_format(path)
    documents.check_supported(path)
    if documents.is_document(path) or archives.is_archive(path):
        fix = (
            "Unpack it, and pass its table or directory" if archives.is_archive(path) else "Pass a table or a directory"
        )
        raise UserError(f"{path} is not a table. {fix}.", "not_a_table")
    if file_format == ".parquet" and get_limits(path).is_upload:
        raise UserError(
            f"{path} is not read from an upload. Save it as .csv.", "unsupported_format", suffix=file_format
        )
    try:
        yield from _READERS.get(file_format, read_delimited)(path, columns, options)
    except ColumnError as error:
        raise error.to_user_error(path) from None


def is_json(path: Path) -> bool:
    """Returns whether `path` is JSON or JSON Lines, whose rows may have different headers."""
    return _READERS.get(sources.get_file_format(path)) is read_json


def is_workbook(path: Path) -> bool:
    """Returns whether `path` is named like a table that has sheets."""
    return _READERS.get(sources.get_file_format(path)) is read_workbook


def log_text_columns(path: Path, row: Row) -> None:
    """Logs the sheet and the columns that the text of `row` came from, if there was a choice."""
    if len(row.header) == 1 and not row.sheet:
        return
    names = " and ".join(f'"{row.header[index] or index + 1}"' for index in row.text_indexes)
    selection = f"column{'s' * (len(row.text_indexes) > 1)} {names}" + (f' of sheet "{row.sheet}"' if row.sheet else "")
    log_about_file(path, "%s: the text is in %s.", replace_control_characters(selection))


def _needs_inspection(path: Path) -> bool:
    # A named pipe cannot be read twice.
    if sources.get_file_format(path) not in _TEXT_FORMATS:
        return False
    return isinstance(path, VirtualPath) or files.is_remote(path) or os.path.isfile(path)
