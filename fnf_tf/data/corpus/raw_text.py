"""Streams the documents of a file, a directory, a zip archive or a MediaWiki dump."""

import collections
from collections.abc import Iterator

from fnf_tf.config.corpus import WikiOptions
from fnf_tf.config.tables import TableOptions
from fnf_tf.data.corpus import mediawiki
from fnf_tf.data.corpus.documents import read_documents
from fnf_tf.data.io import archives
from fnf_tf.utils import files
from fnf_tf.utils.files import Path


def read_path(
    path: Path,
    table: TableOptions,
    document_break: str,
    wiki: WikiOptions,
    seed: int,
    dropped: collections.Counter[str],
) -> Iterator[str]:
    """Yields the documents in or under `path`. See `loading.read_raw_text` for the other arguments."""
    with archives.open_directory(path) as opened:
        in_directory = opened.is_dir()
        for file in files.walk_files(opened) if in_directory else [opened]:
            if archives.is_archive(file):
                yield from read_path(file, table, document_break, wiki, seed, dropped)
            elif mediawiki.is_dump(file):
                yield from mediawiki.read_articles(file, wiki, seed, dropped)
            else:
                yield from read_documents(file, document_break, table, in_directory)
