"""Finds the columns that hold the text, the label and the group, by name or by position."""

import dataclasses
import itertools
import re
from collections.abc import Sequence
from typing import Any

from fnf_tf.config.tables import TableOptions
from fnf_tf.utils.errors import UserError

# A name in an earlier tier takes precedence. Two names of one tier are ambiguous.
TEXT_NAMES = (
    ("text", "article", "content", "body", "articletext", "fulltext", "teksto", "artikulo", "texto"),
    ("sentence", "document", "statement", "claim", "message", "tweet", "balita"),
)
LABEL_NAMES = (("label", "labels", "class", "target"), ("category", "classification", "rating"))
_IGNORED_IN_NAMES = re.compile(r"[\s_\-\ufeff]")


class MissingLabels(UserError):
    """The input has text, but no labels."""


class ColumnError(LookupError):
    """A header lacks a column, or has two candidates for it. The message continues "FILE has".

    Args:
        message: The cause and the fix.
        code: As for `UserError`.
        **parameters: As for `UserError`.
    """

    def __init__(self, message: str, code: str, **parameters: Any) -> None:
        super().__init__(message)
        self.code, self.parameters = code, parameters

    def to_user_error(self, location: object) -> UserError:
        """Returns the error to raise for the file or row `location`."""
        error_class = MissingLabels if self.code == "no_label_column" else UserError
        return error_class(f"{location} has {self}", self.code, **self.parameters)


@dataclasses.dataclass(frozen=True)
class Column:
    """Specifies a column to read.

    Args:
        role: "text", "label" or "group".
        given: The user's names or 1-based positions. The cells of several columns are joined.
        default_names: Tiers of normalised names, which are tried if `given` is empty.
        indexes: 0-based indexes into the header of `previews.preview_table`. Unless None, they replace the names.
    """

    role: str
    given: tuple[str, ...]
    default_names: tuple[tuple[str, ...], ...] = ()
    indexes: tuple[int, ...] | None = None

    @property
    def positions(self) -> list[int]:
        """The 1-based positions in `given`; empty unless all of its entries are integers."""
        return [int(name) for name in self.given] if all(map(_is_position, self.given)) else []

    def find_indexes(self, header: Sequence[Any]) -> list[int]:
        """Returns the column's indexes in `header`, or raises `ColumnError`."""
        if self.indexes is not None:
            if not all(0 <= index < len(header) for index in self.indexes):
                raise self._create_missing_error(header, "at that position")
            return list(self.indexes)
        keys = [normalize_name(name) for name in header]
        if not self.given:
            tier = next((tier for tier in self.default_names if set(tier) & set(keys)), ())
            return [self._find_unique_index(header, tier, f"for the {self.role}")]
        return [
            int(name) - 1
            if _is_position(name) and name not in keys and 0 < int(name) <= len(header)
            else header.index(name)
            if header.count(name) == 1
            else self._find_unique_index(header, [normalize_name(name)], name)
            for name in self._join_split_names(header)
        ]

    def match_names(self, header: Sequence[Any]) -> list[int]:
        """Returns the indexes of all the cells of `header` that could name this column."""
        given = self._join_split_names(header)
        names = set(map(normalize_name, given) if given else itertools.chain(*self.default_names))
        return [index for index, name in enumerate(header) if normalize_name(name) in names]

    def _join_split_names(self, header: Sequence[Any]) -> Sequence[str]:
        """The flag is split at commas, so the name "Claim, in full" arrives as two entries."""
        if len(self.given) < 2:
            return self.given
        keys = set(map(normalize_name, header))
        if all(_is_position(name) or normalize_name(name) in keys for name in self.given):
            return self.given
        names, start = [], 0
        while start < len(self.given):
            ends = range(len(self.given), start, -1)
            end = next((end for end in ends if normalize_name(",".join(self.given[start:end])) in keys), start + 1)
            names.append(",".join(self.given[start:end]))
            start = end
        return names

    def _find_unique_index(self, header: Sequence[Any], keys: Sequence[str], description: str) -> int:
        indexes = [index for index, name in enumerate(header) if normalize_name(name) in keys]
        if len(indexes) == 1:
            return indexes[0]
        if not indexes:
            raise self._create_missing_error(header, description)
        names = _list_names([header[index] for index in indexes])
        raise ColumnError(
            f"more than one column {description}: {', '.join(names)}. Choose one with --{self.role}_column.",
            "ambiguous_column",
            columns=names,
        )

    def _create_missing_error(self, header: Sequence[Any], description: str) -> ColumnError:
        names = _list_names(header)
        return ColumnError(
            f"no column {description} (it has: {', '.join(names)}). Choose one with --{self.role}_column, by name or "
            "by position from 1.",
            f"no_{self.role}_column",
            columns=names,
        )


def create_text_column(names: tuple[str, ...] = ()) -> Column:
    """Returns the text column that `names` select, or the default one."""
    return Column("text", names, TEXT_NAMES)


def create_indexed_column(indexes: Sequence[int]) -> Column:
    """Returns the text column at `indexes` of `TablePreview.columns`. With none, each row's text is empty."""
    return Column("text", (), TEXT_NAMES, tuple(indexes))


def create_label_column(name: str = "") -> Column:
    """Returns the label column that `name` selects, or the default one."""
    return Column("label", (name,) if name else (), LABEL_NAMES)


def create_labelled_columns(table: TableOptions, group_column: str = "") -> list[Column]:
    """Returns the columns of a labelled table.

    Args:
        table: The user's column choices. With `all_labels`, no label column is read.
        group_column: The name of the group column, if there is one.
    """
    return [
        create_text_column(table.text_column),
        *([] if table.all_labels else [create_label_column(table.label_column)]),
        *([Column("group", (group_column,))] if group_column else []),
    ]


def locate_columns(columns: Sequence[Column], header: Sequence[Any]) -> dict[str, list[int]]:
    """Returns the indexes in `header` for each role of `columns`, or raises `ColumnError`."""
    return {column.role: column.find_indexes(header) for column in columns}


def normalize_name(name: Any) -> str:
    """Returns a column name without its case and separators: "articletext" for "Article_Text"."""
    return _IGNORED_IN_NAMES.sub("", "" if name is None else str(name)).casefold()


def _list_names(header: Sequence[Any]) -> list[str]:
    return [str(name)[:30].encode(errors="replace").decode() for name in header if name not in (None, "")][:12]


def _is_position(name: str) -> bool:
    return name.isdecimal() and len(name) < 6
