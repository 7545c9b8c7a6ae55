"""Streams JSON Lines, and reads JSON documents.

`pandas.read_json` is not used: where a record lacks a key, it converts that column's integers to floats, which
changes long ids.
"""

import functools
import itertools
import json
import re
from collections.abc import Iterator, Sequence
from typing import IO, Any

from fnf_tf.config.tables import TableOptions
from fnf_tf.data.io import sources
from fnf_tf.data.io.columns import TEXT_NAMES, Column, ColumnError, create_text_column, locate_columns, normalize_name
from fnf_tf.data.io.limits import MAX_CELL_CHARACTERS, create_cell_size_error
from fnf_tf.data.io.rows import Row, create_row
from fnf_tf.utils.errors import UserError
from fnf_tf.utils.files import Path

_SAMPLE_RECORDS = 1000
_NOT_SPACE = re.compile(r"\S")

Record = dict[str, Any]


def read_json(path: Path, columns: Sequence[Column], options: TableOptions) -> Iterator[Row]:
    """Yields a row for each record; an omitted key is an empty cell. See `tables.read_rows` for the arguments."""
    text_column = next(column for column in columns if column.role == "text")
    with sources.open_text(path, options.encoding) as stream:
        records = _iterate_records(path, stream, text_column)
        if text_column.indexes is not None:
            first_records = list(itertools.islice(records, _SAMPLE_RECORDS))
            records = itertools.chain(first_records, records)
            all_keys = list(dict.fromkeys(key for _, record in first_records for key in record))
            if not _selects_default_key(text_column, all_keys, [record for _, record in first_records]):
                yield from _read_by_index(path, records, all_keys, columns)
                return
            columns = [create_text_column()]
        sample, required_keys = _find_required_keys(records, columns)

        @functools.lru_cache(64)
        def get_layout(keys: tuple[str, ...]) -> tuple[tuple[str, ...], dict[str, list[int]]]:
            if not any(column.positions for column in columns):
                try:
                    return keys, locate_columns(columns, keys)
                except ColumnError:
                    pass
            present = set(map(normalize_name, keys))
            keys += tuple(key for key in itertools.chain(*required_keys.values()) if normalize_name(key) not in present)
            return keys, locate_columns([Column(role, names) for role, names in required_keys.items()], keys)

        for number, record in itertools.chain(sample, records):
            try:
                header, indexes = get_layout(tuple(record))
            except ColumnError as error:
                raise error.to_user_error(f"{path}:{number}") from None
            yield create_row(path, number, list(map(record.get, header)), header, indexes)


def _selects_default_key(column: Column, keys: Sequence[str], records: Sequence[Record]) -> bool:
    """Records may name their text differently, and only the default column reads them all."""
    names = [keys[index] for index in column.find_indexes(keys)]
    has_one_candidate = all(len(column.match_names(list(record))) < 2 for record in records)
    return len(names) == 1 and bool(column.match_names(names)) and has_one_candidate


def _read_by_index(
    path: Path, records: Iterator[tuple[int, Record]], keys: list[str], columns: Sequence[Column]
) -> Iterator[Row]:
    indexes, known_keys = locate_columns(columns, keys), set(keys)
    for number, record in records:
        header = keys + [key for key in record if key not in known_keys]
        yield create_row(path, number, list(map(record.get, header)), header, indexes)


def _find_required_keys(
    records: Iterator[tuple[int, Record]], columns: Sequence[Column]
) -> tuple[list[tuple[int, Record]], dict[str, tuple[str, ...]]]:
    """Consumes `records` up to the first that has all `columns`. Returns them, and that record's keys by role."""
    sample, errors = [], []
    for number, record in itertools.islice(records, _SAMPLE_RECORDS):
        sample.append((number, record))
        keys = list(record)
        try:
            indexes = locate_columns(columns, keys)
        except ColumnError as error:
            errors.append((sum(bool(column.match_names(keys)) for column in columns), error))
        else:
            return sample, {role: tuple(keys[index] for index in indexes[role]) for role in indexes}
    if errors:
        raise max(errors, key=lambda ranked_error: ranked_error[0])[1]
    return [], {}


def _iterate_records(path: Path, stream: IO[str], text_column: Column) -> Iterator[tuple[int, Record]]:
    values = _iterate_values(path, stream)
    first_values = list(itertools.islice(values, 2))
    is_document = len(first_values) == 1
    if is_document and (elements := _unwrap_document(path, first_values[0][1], text_column)) is not None:
        first_values = list(enumerate(elements, 1))
    for number, value in itertools.chain(first_values, values):
        if isinstance(value, str) or value is None:
            yield number, {"text": value}
        elif not isinstance(value, dict):
            raise UserError(
                f'{path}:{number} is not a JSON object. Write each article as {{"text": "..."}}.',
                "invalid_json",
                line=number,
            )
        elif value:
            yield number, value


def _iterate_values(path: Path, stream: IO[str]) -> Iterator[tuple[int, Any]]:
    """Yields each top-level value with its first line's number. Only JSON Lines can be streamed."""
    all_lines = _iterate_lines(path, stream)
    lines = ((number, line) for number, line in enumerate(all_lines, 1) if not line.isspace())
    number = 0
    try:
        for index, (number, line) in enumerate(lines):
            try:
                value = json.loads(line)
            except json.JSONDecodeError:
                if index:
                    raise
                yield from _parse_indented("".join([line, *all_lines]), number)
            else:
                yield number, value
    except json.JSONDecodeError as error:
        line_number = number + error.doc.count("\n", 0, min(error.pos, len(error.doc.rstrip())))
        raise UserError(
            f"{path}:{line_number} is not valid JSON ({error.msg}). Correct that line.",
            "invalid_json",
            line=line_number,
        ) from None
    except UnicodeError:
        raise
    except (ValueError, RecursionError) as error:
        raise UserError(
            f"{path}:{number} is not valid JSON ({error}). Correct that line.", "invalid_json", line=number
        ) from None


def _iterate_lines(path: Path, stream: IO[str]) -> Iterator[str]:
    """A whole document may be on one line, so only a string that is over the limit is refused, before it is parsed."""
    for number in itertools.count(1):
        chunks = [stream.readline(MAX_CELL_CHARACTERS + 1)]
        while len(chunks[-1]) > MAX_CELL_CHARACTERS and not chunks[-1].endswith("\n"):
            # The first character may be a quote whose backslash is in the previous chunk.
            if chunks[-1].count('"', 1) == chunks[-1].count('\\"'):
                raise create_cell_size_error(f"{path}:{number}")
            chunks.append(stream.readline(MAX_CELL_CHARACTERS + 1))
        if not chunks[0]:
            return
        yield "".join(chunks)


def _parse_indented(text: str, line_number: int) -> Iterator[tuple[int, Any]]:
    """jq writes several indented values to one file."""
    decoder, start, end = json.JSONDecoder(), 0, 0
    while match := _NOT_SPACE.search(text, end):
        line_number += text.count("\n", start, match.start())
        start = match.start()
        value, end = decoder.raw_decode(text, start)
        yield line_number, value


def _unwrap_document(path: Path, document: Any, text_column: Column) -> Sequence[Any] | None:
    """Returns the records in a file's only value, or None if that value is itself a record."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else None
    keys, values = list(document), list(document.values())
    text_keys = [keys[index] for index in text_column.match_names(keys)]
    scalar_keys = [key for key in text_keys if not isinstance(document[key], list | dict)]
    if scalar_keys and (text_column.given or any(normalize_name(key) in TEXT_NAMES[0] for key in scalar_keys)):
        return None
    arrays = dict(_find_record_arrays(document, text_column))
    arrays = {key: array for key, array in arrays.items() if _has_text(array, text_column)} or (
        {} if text_keys else arrays
    )
    if len(arrays) > 1 or (arrays and scalar_keys):
        raise UserError(
            f"{path} may have articles under each of: {', '.join([*scalar_keys, *arrays])}. "
            "Pass --text_column, or write each list to its own file.",
            "ambiguous_json",
            keys=[*scalar_keys, *arrays],
        )
    if arrays:
        return next(iter(arrays.values()))
    # The layouts of pandas' `to_json` and `to_dict`: "split", "list", "columns" and "index".
    if {"columns", "data"} <= document.keys() and all(isinstance(value, list) for value in values):
        return _convert_frame(path, document["data"], columns=document["columns"])
    if text_keys and all(isinstance(value, list | dict) for value in values):
        is_record = len(values) == 1 and isinstance(values[0], dict) and _has_text(values, text_column)
        return values if is_record else _convert_frame(path, document)
    if all(isinstance(value, dict) for value in values) and _has_text(values, text_column):
        return values
    return None


def _find_record_arrays(document: Record, text_column: Column, prefix: str = "") -> Iterator[tuple[str, list[Any]]]:
    for key, value in document.items():
        if isinstance(value, dict) and prefix.count(".") < 3:
            yield from _find_record_arrays(value, text_column, f"{prefix}{key}.")
        elif isinstance(value, list) and value:
            is_plural_text_name = key.endswith("s") and text_column.match_names([key[:-1]])
            if isinstance(value[0], dict) or (isinstance(value[0], str) and is_plural_text_name):
                yield prefix + key, value


def _has_text(elements: Sequence[Any], text_column: Column) -> bool:
    return any(
        isinstance(element, str) or (isinstance(element, dict) and text_column.match_names(list(element)))
        for element in elements[:_SAMPLE_RECORDS]
    )


def _convert_frame(path: Path, data: Any, columns: Any = None) -> list[Any]:
    import pandas as pd

    try:
        frame = pd.DataFrame(data, columns=columns, dtype=object)
    except (TypeError, ValueError) as error:
        raise UserError(
            f"{path} is not a table ({error}). Write one JSON object for each article.", "not_a_table"
        ) from None
    return list(frame.rename(columns=str).to_dict("records"))
