"""Writes predictions as a spreadsheet for people: the user's own table with more columns, or a list of articles."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import IO, Any

from fnf_tf.data.io import sources, tables, workbook_copies
from fnf_tf.data.io.articles import Article, SkippedFile
from fnf_tf.data.io.rows import Row, merge_headers
from fnf_tf.data.io.spreadsheets import WRITERS
from fnf_tf.data.io.workbook_copies import keeps_workbook
from fnf_tf.inference.predictions import Prediction
from fnf_tf.utils.display import CAVEAT, format_excerpt
from fnf_tf.utils.files import Path

__all__ = [
    "append_predictions",
    "keeps_workbook",
    "list_output_suffixes",
    "write_annotated_table",
    "write_article_results",
]

_EXCERPT_LENGTH = 200

# None is for an item that has not been scored.
type Scored[Item] = Iterable[tuple[Item, Prediction | None]]


def list_output_suffixes(path: Path) -> tuple[str, ...]:
    """Returns the formats that the results for `path` can be written in. The first loses the least."""
    file_format = sources.get_file_format(path)
    if keeps_workbook(path, file_format):
        return tuple(dict.fromkeys((file_format, ".xlsx", ".csv")))
    return (".csv", ".xlsx") if tables.has_table_suffix(path) and not tables.is_workbook(path) else (".xlsx", ".csv")


def write_annotated_table(
    path: Path,
    scored: Scored[Row],
    suffix: str,
    stream: IO[bytes],
    caveat: str = CAVEAT,
    header: Sequence[Any] | None = None,
) -> None:
    """Writes a table with its predictions in new columns. A workbook keeps its other sheets, unless `suffix` is .csv.

    Args:
        path: The table.
        scored: All its rows, of which there is at least one, with their predictions.
        suffix: One of `list_output_suffixes(path)`.
        stream: Receives the file.
        caveat: The last cell of each row that has a prediction.
        header: As for `append_predictions`.
    """
    if suffix == ".csv" or not tables.is_workbook(path):
        WRITERS[suffix](append_predictions(scored, header, caveat), stream)
        return
    names, results = _tabulate_predictions(scored, caveat)
    first_row, first_cells = next(results)
    rows = {first_row.number: first_cells} | {row.number: cells for row, cells in results}
    # Inserting a row for the names would break the formulas that refer to the rows below it.
    header_number = first_row.header_number or first_row.number - 1 or max(rows) + 1
    rows[header_number] = _add_prefix(names, first_row.header)
    workbook_copies.write_copy(path, first_row.sheet, rows, header_number, suffix, stream)


def write_article_results(
    scored: Scored[Article], skipped: Iterable[SkippedFile], suffix: str, stream: IO[bytes], caveat: str = CAVEAT
) -> None:
    """Writes a row for each article, and then one for each skipped file, with the error's code as its reason.

    Args:
        scored: The articles, with their predictions.
        skipped: It is read after `scored`, which may still add to it.
        suffix: ".csv" or ".xlsx".
        stream: Receives the file.
        caveat: The last cell of each row that has a prediction.
    """
    names, results = _tabulate_predictions(scored, caveat)
    article_rows = ([article.id, format_excerpt(article.text, _EXCERPT_LENGTH), *cells] for article, cells in results)
    skipped_rows = ([file.name, None, "skipped", file.error.code, *[None] * (len(names) - 2)] for file in skipped)
    WRITERS[suffix](itertools.chain([["id", "excerpt", *_add_prefix(names, ())]], article_rows, skipped_rows), stream)


def append_predictions(
    scored: Scored[Row], header: Sequence[Any] | None = None, caveat: str = CAVEAT
) -> Iterator[list[Any]]:
    """Yields a header, then each row's values followed by its prediction.

    Args:
        scored: The rows, with their predictions.
        header: The names of all the rows' columns. If None, `scored` is held in memory to collect them, since JSON
            records may differ in their keys.
        caveat: The last result cell of each row that has a prediction.
    """
    if header is None:
        scored = list(scored)
        header = merge_headers(row for row, _ in scored)
    names, results = _tabulate_predictions(scored, caveat)
    yield [*header, *_add_prefix(names, header)]
    for row, cells in results:
        values = _align_values(row, header)
        # Cells beyond the header follow the results, so that the result columns stay aligned.
        yield [*values[: len(header)], *cells, *values[len(header) :]]


def _tabulate_predictions[Item](
    scored: Scored[Item], caveat: str
) -> tuple[list[str], Iterator[tuple[Item, list[Any]]]]:
    """Returns the result columns' names, which the first prediction determines, and each item's cells."""
    lookahead, pairs = itertools.tee(scored)
    first_prediction = next((prediction for _, prediction in lookahead if prediction), Prediction("", None, "", {}))
    names = [*first_prediction.as_cells(), "caveat"]

    def get_cells(prediction: Prediction | None) -> list[Any]:
        cells = {**prediction.as_cells(), "caveat": caveat} if prediction else {}
        if prediction and not prediction.is_scored:
            cells = {name: cells[name] for name in ("verdict", "reason", "caveat")}
        return list(map(cells.get, names))

    return names, ((item, get_cells(prediction)) for item, prediction in pairs)


def _add_prefix(names: Iterable[str], header: Sequence[Any]) -> list[str]:
    """A table that was scored before keeps its earlier results."""
    existing = {str(name).casefold() for name in header}
    prefixes = itertools.chain(["fnf_"], (f"fnf{count}_" for count in itertools.count(2)))
    candidates = ([prefix + name for name in names] for prefix in prefixes)
    return next(candidate for candidate in candidates if existing.isdisjoint(map(str.casefold, candidate)))


def _align_values(row: Row, header: Sequence[Any]) -> list[Any]:
    if list(row.header) == list(header):
        return [*row.values, *[None] * (len(header) - len(row.values))]
    values_by_name = dict(zip(row.header, row.values, strict=True))
    return [values_by_name.get(name) for name in header]
