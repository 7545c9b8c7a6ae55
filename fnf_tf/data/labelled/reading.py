"""Reads labelled articles from a table or a directory. Labels are returned as they are written."""

import dataclasses
import itertools
import logging
from collections.abc import Iterator, Sequence

from fnf_tf.config.tables import TableOptions
from fnf_tf.data.io import tables
from fnf_tf.data.io.articles import Article, read_file
from fnf_tf.data.io.columns import LABEL_NAMES, MissingLabels, create_labelled_columns, normalize_name
from fnf_tf.data.labelled import layouts
from fnf_tf.data.labelled.labels import LabelNames, clean_label, decode_class_label, is_missing_label
from fnf_tf.data.labelled.layouts import Source, format_names
from fnf_tf.utils.errors import UserError
from fnf_tf.utils.files import Path

logger = logging.getLogger(__name__)


def read_labelled(path: Path, table: TableOptions, group_column: str = "") -> Iterator[Article]:
    """Yields the articles of a table or a directory. Raises `MissingLabels` if nothing in it gives labels.

    Args:
        path: A table, or a directory in one of the layouts of docs/data.md.
        table: How to read tables.
        group_column: The column to read into `Article.group`, if any.
    """
    if not path.is_dir():
        yield from _read_table(Source(path), table, group_column)
        return
    all_sources = layouts.list_sources(path)
    loose_sources = [source for source in all_sources if source.label is None]
    file_labels = _choose_file_labels(path, loose_sources, table)
    for source in all_sources:
        if source.label is not None:
            yield from _read_class_file(source, table, group_column)
        elif label := file_labels.get(source.path, table.all_labels):
            yield from _read_with_label(source._replace(label=label), table, group_column)
        else:
            yield from _read_table(source, table, group_column)


def _read_table(source: Source, table: TableOptions, group_column: str) -> Iterator[Article]:
    for index, row in enumerate(tables.read_rows(source.path, create_labelled_columns(table, group_column), table)):
        label = row.cells.get("label", table.all_labels)
        if row.class_names:
            if not index:
                LabelNames(table.label_names).check_stored_names(row.class_names, source.path)
            label = decode_class_label(label, row.class_names, f"{source.path}:{row.number}")
        yield Article(
            f"{source.path}:{row.number}", row.cells["text"], label, row.cells.get("group", ""), source.split_name
        )


def _read_with_label(source: Source, table: TableOptions, group_column: str) -> Iterator[Article]:
    if not group_column:
        articles = read_file(source.path, table)
    elif tables.is_table(source.path, table.encoding):
        articles = _read_table(source, dataclasses.replace(table, all_labels=source.label or "none"), group_column)
    else:
        raise UserError(f"{source.path} is not a table, so it has no columns. Leave out --group_column.")
    return (article._replace(label=source.label or "", split_name=source.split_name) for article in articles)


def _read_class_file(source: Source, table: TableOptions, group_column: str) -> Iterator[Article]:
    """The directory gives the label, unless a table's own label column shows that it is not a class."""
    column_name = find_label_column(source.path, table) if tables.has_table_suffix(source.path) else None
    own_labels = dataclasses.replace(table, all_labels="") if column_name else table
    if column_name and table.label_column:
        return _read_table(source, own_labels, group_column)
    if column_name and normalize_name(column_name) in LABEL_NAMES[0]:
        written = {article.label for article in _read_table(source, own_labels, "")}
        labels = sorted({clean_label(label) for label in written if not is_missing_label(label)})
        if len(labels) > 1:
            raise UserError(
                f"{source.path} is in the class directory {source.label}, but has its own labels "
                f"({format_names(labels)}). Pass --label_column={column_name} to use those."
            )
    return _read_with_label(source, table, group_column)


def _choose_file_labels(directory: Path, sources: Sequence[Source], table: TableOptions) -> dict[Path, str]:
    """Returns each file's class if there is one table per class; nothing if the tables have label columns."""
    if table.all_labels or not sources:
        return {}
    paths = [source.path for source in sources]
    names = format_names(path.relative_to(directory) for path in paths)
    for path in paths:
        if not (table.text_column or tables.is_table(path, table.encoding)):
            raise MissingLabels(
                f"{path} is in no class's directory, and is not a table. Move it into one, or pass --all_labels."
            )
    column_names = {path: find_label_column(path, table) for path in paths}
    labels = {path: layouts.parse_file_label(path) for path in paths}
    # In Fake.csv and True.csv, a column named "category" holds topics.
    are_class_names = len(set(labels.values())) > 1 and all(map(layouts.has_class_word, labels.values()))
    labelled_paths = [
        path
        for path, name in column_names.items()
        if name and (table.label_column or normalize_name(name) in LABEL_NAMES[0] or not are_class_names)
    ]
    if len(labelled_paths) == len(paths):
        return {}
    if labelled_paths:
        others = format_names(path.relative_to(directory) for path in paths if path not in labelled_paths)
        raise UserError(
            f"{labelled_paths[0]} has a label column, and there is none in {others}. Pass only the labelled tables."
        )
    if table.label_column or not all(labels.values()) or len(set(labels.values())) < 2:
        raise MissingLabels(
            f"{directory} has tables with no {table.label_column or 'label'} column ({names}). "
            "Choose one with --label_column, or name each file after its class, as in fake.csv and real.csv."
        )
    logger.info("%s: each file is one class (%s).", directory, format_names(dict.fromkeys(labels.values())))
    return labels


def find_label_column(path: Path, table: TableOptions) -> str | None:
    """Returns the name of the label column that `table` selects in the table `path`, or None if there is none."""
    columns = create_labelled_columns(dataclasses.replace(table, all_labels=""))
    try:
        for row in itertools.islice(tables.read_rows(path, columns, table), 1):
            return str(row.header[columns[1].find_indexes(row.header)[0]])
    except MissingLabels:
        pass
    return None
