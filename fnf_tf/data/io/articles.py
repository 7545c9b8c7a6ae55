"""Streams articles from tables, documents, text files, URLs, directories and archives."""

import logging
from collections.abc import Callable, Iterator, Sequence
from typing import Literal, NamedTuple

from fnf_tf.config.constants import MAX_ARTICLE_BYTES
from fnf_tf.config.tables import TableOptions
from fnf_tf.data.io import archives, documents, sources, tables, web_pages
from fnf_tf.data.io.columns import create_text_column
from fnf_tf.data.io.errors import create_no_articles_error
from fnf_tf.data.io.urls import is_url
from fnf_tf.utils import files
from fnf_tf.utils.display import replace_control_characters
from fnf_tf.utils.errors import UserError
from fnf_tf.utils.files import Path

logger = logging.getLogger(__name__)

# Compressed files, Parquet and xlsb are not among them, since their unpacked size is not known in advance.
UPLOAD_SUFFIXES = (
    *(".xlsx", ".xlsm", ".xls", ".ods", ".csv", ".tsv", ".jsonl", ".json"),
    *(*documents.DOCUMENT_SUFFIXES, ".txt", ".zip"),
)


class Article(NamedTuple):
    """A text, and where it came from.

    Attributes:
        id: The file or URL, with the row number for a table.
        text: The article.
        label: Its label; empty if it has none.
        group: Its value in --group_column.
        split_name: "train", "validation" or "test" if the data set has predefined splits; otherwise empty.
    """

    id: str
    text: str
    label: str = ""
    group: str = ""
    split_name: str = ""


class SkippedFile(NamedTuple):
    """A file of a directory or an archive that could not be read.

    Attributes:
        name: Its path, which starts with the directory's or the archive's.
        error: The cause.
        article_count: The number of its rows that were read before the error.
    """

    name: str
    error: UserError
    article_count: int = 0

    def format_message(self) -> str:
        """Returns one line that names the file and the cause."""
        extent = f"Skipped after {self.article_count:,} of its rows" if self.article_count else "Skipped"
        return replace_control_characters(f"{extent}: {self.error}")


def log_skipped_file(skipped: SkippedFile) -> None:
    """Logs a warning about `skipped`."""
    logger.warning("%s", skipped.format_message())


def get_file_kind(path: Path, encoding: str = "") -> Literal["archive", "table", "document"]:
    """Returns whether the file `path` holds files, rows or one article. A .txt file is inspected in `encoding`."""
    return "archive" if archives.is_archive(path) else "table" if tables.is_table(path, encoding) else "document"


def read_inputs(
    names: Sequence[str], table: TableOptions, by_line: bool = False, skipped: list[SkippedFile] | None = None
) -> Iterator[Article]:
    """Like `read_unlabelled`, for a command's arguments. It logs each skipped file, and their number at the end.

    Args:
        names: Paths and URLs. If there are none, standard input is read.
        table: How to read tables.
        by_line: Whether a text file has an article in each line.
        skipped: Receives the skipped files.
    """
    skipped_files = [] if skipped is None else skipped

    def record_skip(file: SkippedFile) -> None:
        log_skipped_file(file)
        skipped_files.append(file)

    paths = [name if is_url(name) else Path(name) for name in names]
    yield from read_unlabelled(paths or [sources.STANDARD_INPUT], table, by_line, record_skip)
    if skipped_files:
        logger.warning("%d of the files could not be read, and are named above.", len(skipped_files))


def read_unlabelled(
    paths: Sequence[Path | str],
    table: TableOptions,
    by_line: bool = False,
    on_skip: Callable[[SkippedFile], object] = log_skipped_file,
) -> Iterator[Article]:
    """Yields the articles of several inputs, in order.

    Args:
        paths: Files, directories and zip archives. A string is a URL.
        table: How to read tables.
        by_line: Whether a text file has an article in each line. Otherwise it is one article.
        on_skip: Called for each unreadable file inside a directory or an archive. One in `paths` raises.
    """
    for source in paths:
        if isinstance(source, str):
            yield Article(source, web_pages.fetch_article(source))
            continue
        article_count = 0
        for article in _read_source(source, table, by_line, on_skip):
            # Among several files, an empty one gets a result. On its own it is an error.
            if not article.text and len(paths) == 1 and article.id == str(source):
                break
            article_count += 1
            yield article
        if not article_count:
            raise create_no_articles_error(source)


def read_file(path: Path, table: TableOptions, by_line: bool = False, log_columns: bool = False) -> Iterator[Article]:
    """Yields the articles of one file, and skips nothing: an archive with an unreadable file raises.

    Args:
        path: The file.
        table: How to read tables.
        by_line: Whether a text file has an article in each line.
        log_columns: Whether to log which sheet and columns of a table are read.
    """
    documents.check_supported(path)
    if archives.is_archive(path):
        with archives.open_directory(path) as directory:
            for member in files.walk_files(directory):
                yield from read_file(member, table, by_line, log_columns)
    elif documents.is_document(path):
        yield Article(str(path), documents.read_document(path, MAX_ARTICLE_BYTES))
    elif tables.has_table_suffix(path) or table.text_column:
        yield from _read_table(path, table, log_columns)
    elif by_line:
        with sources.open_text(path, table.encoding) as stream:
            lines = sources.iterate_truncated_lines(stream, MAX_ARTICLE_BYTES + 1)
            yield from (Article(f"{path}:{number}", _strip_text(line)) for number, line in enumerate(lines, 1))
    else:
        with sources.open_text(path, table.encoding) as stream:
            # This is enough to detect that an article is too long, whatever the file's size.
            text, encoding = stream.read(MAX_ARTICLE_BYTES + 1), stream.encoding
        if tables.is_table_text(path, text, encoding):
            yield from _read_table(path, table, log_columns)
        else:
            yield Article(str(path), _strip_text(text))


def _read_source(
    source: Path, table: TableOptions, by_line: bool, on_skip: Callable[[SkippedFile], object], is_listed: bool = False
) -> Iterator[Article]:
    with archives.open_directory(source) as opened:
        if not opened.is_dir():
            # A directory may have a JSON file for each of thousands of articles.
            yield from read_file(source, table, by_line, log_columns=not (is_listed and tables.is_json(source)))
            return
        for path in files.list_directory(opened):
            article_count = 0
            try:
                for article in _read_source(path, table, by_line, on_skip, is_listed=True):
                    article_count += 1
                    yield article
                if not (article_count or path.is_dir()):
                    raise create_no_articles_error(path)
            except UserError as error:
                on_skip(SkippedFile(str(path), error, article_count))
            except OSError as error:
                cause = UserError(f"{path} cannot be read ({error.strerror or error}).", "damaged_file")
                on_skip(SkippedFile(str(path), cause, article_count))


def _read_table(path: Path, table: TableOptions, log_columns: bool) -> Iterator[Article]:
    for index, row in enumerate(tables.read_rows(path, [create_text_column(table.text_column)], table)):
        if log_columns and not index:
            tables.log_text_columns(path, row)
        yield Article(f"{path}:{row.number}", row.cells["text"])


def _strip_text(text: str) -> str:
    """A text that was cut off at the limit has to stay over it."""
    return text if len(text.removesuffix("\n")) > MAX_ARTICLE_BYTES else text.strip()
