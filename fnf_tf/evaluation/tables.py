"""Result tables, and their plain-text format."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from tabulate import tabulate

from fnf_tf.utils.display import replace_control_characters


class Table(NamedTuple):
    """A table that can be rendered as text, HTML or Markdown.

    Args:
        title: The heading.
        header: The column names.
        rows: The cell values. Integers get thousands separators.
        note: Text to show below the table.
    """

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Any]]
    note: str = ""

    def format_cells(self) -> list[list[str]]:
        return [
            [f"{cell:,}" if type(cell) is int else replace_control_characters(str(cell)) for cell in row]
            for row in self.rows
        ]


def format_tables(tables: Iterable[Table]) -> str:
    """Renders tables for a terminal. Control characters, which may come from a user's file, are replaced."""
    return "\n\n".join(map(_format_table, tables)) + "\n"


def _format_table(table: Table) -> str:
    header = [replace_control_characters(name) for name in table.header]
    body = tabulate(table.format_cells(), header, disable_numparse=True) if table.rows else "None."
    return "\n".join(
        filter(None, [replace_control_characters(table.title), body, replace_control_characters(table.note)])
    )
