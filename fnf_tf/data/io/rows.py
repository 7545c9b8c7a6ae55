"""The row that every table reader yields."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from fnf_tf.data.io.limits import MAX_CELL_CHARACTERS, create_cell_size_error
from fnf_tf.data.io.spreadsheets import unescape_formula
from fnf_tf.utils.errors import UserError


class Row(NamedTuple):
    """One row of a table.

    Attributes:
        number: The row number as a spreadsheet shows it, or the line number in JSON Lines.
        cells: The text of each requested column, by role.
        values: All the row's values, as they were read.
        header: The column names of `values`.
        class_names: The names that the file stores for its integer labels, if any.
        text_indexes: The indexes in `values` of the text's cells.
        sheet: The name of the sheet, in a workbook.
        header_number: The number of the header's row; 0 if the names are not in a row.
    """

    number: int
    cells: dict[str, str]
    values: Sequence[Any]
    header: Sequence[Any]
    class_names: tuple[str, ...] = ()
    text_indexes: Sequence[int] = ()
    sheet: str = ""
    header_number: int = 0


def create_row(
    path: object, number: int, values: Sequence[Any], header: Sequence[Any], indexes: Mapping[str, Sequence[int]]
) -> Row:
    """Extracts the requested cells from a row's values.

    Args:
        path: The file, for error messages.
        number: The row's number.
        values: The row's values.
        header: The column names.
        indexes: The indexes into `values` for each role.
    """
    cells = {}
    for role, role_indexes in indexes.items():
        texts = []
        for index in role_indexes:
            value = values[index]
            if role == "label" and isinstance(value, list):
                # Annotation tools export a list, even where each row has one label.
                if len(value) > 1:
                    raise UserError(
                        f"{path}:{number} has {len(value)} labels ({', '.join(map(str, value))[:60]}), and a row can "
                        "have only one class. Keep one label in each row."
                    )
                value = value[0] if value else None
            if isinstance(value, list | dict):
                raise UserError(
                    f"{path}:{number} has a nested value for its {role}. Choose another --{role}_column.",
                    "nested_value",
                    row=number,
                )
            if isinstance(value, str | bytes) and len(value) > MAX_CELL_CHARACTERS:
                raise create_cell_size_error(f"{path}:{number}")
            text = _convert_to_text(value)
            # Only in a table that fnf wrote is the quote known to be an escape.
            texts.append(unescape_formula(text) if text.startswith("'") and "fnf_verdict" in header else text)
        cells[role] = "\n".join(filter(None, texts))
    return Row(number, cells, values, header, text_indexes=indexes.get("text", ()))


def count_filled_cells(values: Iterable[Any]) -> int:
    """Returns the number of `values` that are neither None nor blank."""
    return sum(value is not None and bool(str(value).strip()) for value in values)


def _convert_to_text(value: Any) -> str:
    if value is None or value != value:
        return ""
    # JSON can hold an unpaired surrogate, which cannot be encoded.
    encoded = value if isinstance(value, bytes) else str(value).encode(errors="replace")
    return encoded.decode(errors="replace").replace("\r\n", "\n").strip()


def merge_headers(rows: Iterable[Row]) -> list[Any]:
    """Returns the first row's header, followed by the names that only later `rows` have."""
    merged: list[Any] = []
    names: set[Any] = set()
    for row in rows:
        merged += [name for name in row.header if name not in names]
        names.update(row.header)
    return merged
