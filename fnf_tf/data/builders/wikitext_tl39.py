"""WikiText-TL-39 (Cruz and Cheng, 2019), rebuilt from Wikimedia's Tagalog dump or read from its original archive."""

import collections
import zipfile
from collections.abc import Iterator
from typing import Any

import tensorflow_datasets as tfds

from fnf_tf.config.constants import PAPER_HELD_OUT_FRACTION
from fnf_tf.config.corpus import PrepareConfig
from fnf_tf.config.tables import TableOptions
from fnf_tf.data.builders.fetching import FetchingBuilder
from fnf_tf.data.corpus import mediawiki
from fnf_tf.data.corpus.documents import read_documents
from fnf_tf.data.corpus.shuffle_buffer import DiskShuffleBuffer, log_dropped_counts
from fnf_tf.utils import files
from fnf_tf.utils.files import Path


class WikitextTl39(FetchingBuilder):
    """The prose of Tagalog Wikipedia (CC BY-SA), deduplicated, then split 70/15/15 by article."""

    VERSION = tfds.core.Version("1.0.0")
    URL = "https://dumps.wikimedia.org/tlwiki/latest/tlwiki-latest-pages-articles.xml.bz2"
    FILE_NAMES = ("tlwiki-latest-pages-articles.xml.bz2", "wikitext-tl-39.zip")

    def _info(self) -> tfds.core.DatasetInfo:
        features = tfds.features.FeaturesDict({"text": tfds.features.Text()})
        return tfds.core.DatasetInfo(
            builder=self, description=self.__doc__, features=features, homepage="https://tl.wikipedia.org"
        )

    def _split_generators(self, manager: tfds.download.DownloadManager) -> dict[str, Any]:
        dropped: collections.Counter[str] = collections.Counter()
        buffer = DiskShuffleBuffer(
            _read_articles(self.fetch_source(manager), manager, dropped), PrepareConfig.split_seed, dropped
        )
        log_dropped_counts(dropped)
        split_ranges = buffer.split(PAPER_HELD_OUT_FRACTION, PAPER_HELD_OUT_FRACTION)
        return {name: self._generate_examples(buffer, indexes) for name, indexes in split_ranges.items()}

    def _generate_examples(self, buffer: DiskShuffleBuffer, indexes: range) -> Iterator[tuple[int, Any]]:
        return ((index, {"text": text}) for index, text in zip(indexes, buffer.read_documents(indexes), strict=True))


def _read_articles(
    source: Path, manager: tfds.download.DownloadManager, dropped: collections.Counter[str]
) -> Iterator[str]:
    with files.open_to_read(source) as stream:
        is_archive = zipfile.is_zipfile(stream)
    if is_archive:
        for path in files.walk_files(manager.extract(source)):
            yield from read_documents(path, "auto", TableOptions()) if path.suffix == ".txt" else ()
    else:
        yield from mediawiki.read_articles(source, PrepareConfig.wiki, PrepareConfig.split_seed, dropped)
