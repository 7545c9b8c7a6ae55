"""Streams Parquet files, with the class names that Hugging Face stores. `pandas.read_parquet` cannot stream."""

import contextlib
import json
from collections.abc import Iterator, Sequence
from typing import Any

from fnf_tf.config.tables import TableOptions
from fnf_tf.data.io import sources
from fnf_tf.data.io.columns import Column, locate_columns
from fnf_tf.data.io.limits import MAX_CELL_CHARACTERS, create_cell_size_error
from fnf_tf.data.io.rows import Row, create_row
from fnf_tf.utils.errors import UserError
from fnf_tf.utils.files import Path

_BATCH_SIZE = 1024


def read_parquet(path: Path, columns: Sequence[Column], _: TableOptions) -> Iterator[Row]:
    """Yields the rows of a Parquet file. See `tables.read_rows` for the arguments."""
    import pyarrow.parquet

    with sources.open_bytes(path) as stream:
        try:
            table = pyarrow.parquet.ParquetFile(stream)
            header = table.schema_arrow.names
            indexes = locate_columns(columns, header)
            class_names = (
                _get_class_names(table.schema_arrow, header[indexes["label"][0]]) if "label" in indexes else ()
            )
            records = _iterate_records(path, table)
            # The header counts as row 1, as in a CSV file.
            for number, record in enumerate(records, 2):
                yield create_row(path, number, list(record.values()), header, indexes)._replace(class_names=class_names)
        except (pyarrow.ArrowInvalid, OSError):
            raise UserError(f"{path} is not a complete Parquet file. Write it again.", "damaged_file") from None


def _iterate_records(path: Path, table: Any) -> Iterator[dict[str, Any]]:
    for batch_index, batch in enumerate(table.iter_batches(_BATCH_SIZE)):
        if batch.nbytes > MAX_CELL_CHARACTERS:
            _check_cell_sizes(path, batch, 2 + batch_index * _BATCH_SIZE)
        yield from batch.to_pylist()


def _check_cell_sizes(path: Path, batch: Any, first_number: int) -> None:
    """As a Python string, a cell may take four times as much memory."""
    import pyarrow.compute

    for column in batch.columns:
        if pyarrow.types.is_string(column.type) or pyarrow.types.is_large_string(column.type):
            for number, length in enumerate(pyarrow.compute.utf8_length(column).to_pylist(), first_number):
                if length and length > MAX_CELL_CHARACTERS:
                    raise create_cell_size_error(f"{path}:{number}")


def _get_class_names(schema: Any, column_name: str) -> tuple[str, ...]:
    with contextlib.suppress(AttributeError, KeyError, TypeError, ValueError):
        feature = json.loads(schema.metadata[b"huggingface"])["info"]["features"][column_name]
        # A list of labels has its ClassLabel under "feature".
        return tuple(map(str, feature.get("feature", feature)["names"]))
    return ()
