"""Streams the documents of raw text: plain files, WikiText files, tables, Word documents, PDFs and web pages."""

import itertools
import re
from collections.abc import Callable, Iterable, Iterator

from fnf_tf.config.tables import TableOptions
from fnf_tf.data.io import documents, sources, tables
from fnf_tf.data.io.columns import create_text_column
from fnf_tf.utils.files import Path

# Longer documents are split into several, so that memory does not grow with a file.
MAX_DOCUMENT_CHARACTERS = 2_000_000

_WIKITEXT_TITLE = re.compile(r"\s*= [^=].* =\s*$")
_WIKITEXT_HEADING = re.compile(r"\s*=.*=\s*$")
_WIKITEXT_JOINER = re.compile(r" @([-.,])@ ")


def read_documents(path: Path, document_break: str, table: TableOptions, in_directory: bool = False) -> Iterator[str]:
    """Yields the documents of one file.

    Args:
        path: A text file, a table, a document or a saved web page.
        document_break: What ends a document in plain text: "auto", "blank_line", "line" or "file".
        table: How to read tables, and the encoding.
        in_directory: Whether the file was found in a directory, which makes "auto" mean "file".
    """
    documents.check_supported(path)
    if documents.is_document(path):
        yield from _split_text(documents.read_document(path))
        return
    # An explicit --document_break means that a .txt file is plain text.
    if tables.is_table(path, table.encoding) if document_break == "auto" else tables.has_table_suffix(path):
        for row in tables.read_rows(path, [create_text_column(table.text_column)], table):
            yield from _split_text(row.cells["text"])
        return
    with sources.open_text(path, table.encoding) as stream:
        yield from split_documents(
            iter(lambda: stream.readline(MAX_DOCUMENT_CHARACTERS), ""), document_break, in_directory
        )


def split_documents(lines: Iterable[str], document_break: str = "auto", in_directory: bool = False) -> Iterator[str]:
    """Groups `lines` into documents. See `read_documents` for the other arguments."""
    lines = itertools.dropwhile(str.isspace, lines)
    first_line = next(lines, "")
    lines = itertools.chain([first_line], lines)
    if document_break == "auto" and _WIKITEXT_TITLE.match(first_line):
        yield from map(_clean_wikitext, _group_lines(lines, _WIKITEXT_TITLE.match))
    elif document_break == "file" or (document_break == "auto" and in_directory):
        yield from _group_lines(lines, lambda _: False)
    elif document_break == "line":
        yield from _group_lines(lines, lambda _: True)
    else:
        yield from _group_lines(lines, str.isspace)


def _split_text(text: str) -> Iterator[str]:
    starts = range(0, len(text) or 1, MAX_DOCUMENT_CHARACTERS)
    return (text[start : start + MAX_DOCUMENT_CHARACTERS] for start in starts)


def _group_lines(lines: Iterable[str], starts_document: Callable[[str], object]) -> Iterator[str]:
    document_lines: list[str] = []
    size = 0
    for line in lines:
        if document_lines and (starts_document(line) or size + len(line) > MAX_DOCUMENT_CHARACTERS):
            yield "".join(document_lines).strip()
            document_lines, size = [], 0
        if line.strip():
            document_lines.append(line)
            size += len(line)
    if document_lines:
        yield "".join(document_lines).strip()


def _clean_wikitext(article: str) -> str:
    """WikiText files write "mag @-@ aral" for "mag-aral", and keep headings."""
    prose = (line.strip() for line in article.splitlines() if not _WIKITEXT_HEADING.match(line))
    return _WIKITEXT_JOINER.sub(r"\1", "\n".join(prose))
