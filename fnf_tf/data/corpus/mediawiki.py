"""Streams the prose of the articles in a MediaWiki XML dump, parsing on all cores."""

import collections
import itertools
import re
import zlib
from collections.abc import Iterator
from typing import IO
from xml.etree import ElementTree

import joblib
import numpy as np

from fnf_tf.config.corpus import WikiOptions
from fnf_tf.data.corpus.bot_pages import BotPageFilter, compute_phrase_hashes
from fnf_tf.data.corpus.wikitext import extract_prose
from fnf_tf.data.io import sources
from fnf_tf.utils.errors import UserError
from fnf_tf.utils.files import Path

# Parts of a large dump are named like enwiki-latest-pages-articles1.xml-p10p30302.bz2.
_DUMP_NAME = re.compile(r"\.xml(-p[\w-]+)?(\.\w+)?$", re.IGNORECASE)
_ARTICLE_NAMESPACE = "0"
_PAGES_PER_CORE = 256

_Page = tuple[str, frozenset[str]]


def is_dump(path: Path) -> bool:
    """Returns whether `path` is named like a MediaWiki dump."""
    return bool(_DUMP_NAME.search(path.name))


def read_articles(path: Path, options: WikiOptions, seed: int, dropped: collections.Counter[str]) -> Iterator[str]:
    """Yields the prose of each article in a dump.

    Args:
        path: The dump, possibly compressed.
        options: Which pages to keep.
        seed: Seeds the sample of pages.
        dropped: Receives the number of dropped pages, by reason.
    """
    bot_pages = BotPageFilter()
    with sources.open_bytes(path) as stream, joblib.Parallel(n_jobs=-1) as parallel:
        pages = _iterate_pages(path, stream, options.sample, seed, dropped)
        # Without chunks, the pool would read ahead of a slow consumer without limit.
        while chunk := list(itertools.islice(pages, _PAGES_PER_CORE * joblib.cpu_count())):
            for prose, phrases in parallel(joblib.delayed(_parse_page)(*page) for page in chunk):
                if len(prose.encode()) < max(options.min_page_bytes, 1):
                    dropped["short_page"] += 1
                elif bot_pages.is_generated(phrases):
                    dropped["templated_page"] += 1
                else:
                    yield prose


def _parse_page(markup: str, namespaces: frozenset[str]) -> tuple[str, np.ndarray]:
    prose = extract_prose(markup, namespaces)
    return prose, compute_phrase_hashes(prose)


def _iterate_pages(
    path: Path, stream: IO[bytes], sample: float, seed: int, dropped: collections.Counter[str]
) -> Iterator[_Page]:
    """Yields each article's markup, with the names of the wiki's other namespaces."""
    namespaces: frozenset[str] = frozenset()
    try:
        events = ElementTree.iterparse(stream, ("start", "end"))
        _, root = next(events)
        if not root.tag.endswith("mediawiki"):
            raise UserError(f"{path} is XML but not a MediaWiki dump. Convert it to text or JSON Lines.")
        for element in (element for event, element in events if event == "end"):
            tag = element.tag.rpartition("}")[2]
            if tag == "namespace" and element.text:
                namespaces |= {element.text.lower()}
            elif tag == "page":
                if element.findtext("{*}ns", _ARTICLE_NAMESPACE) != _ARTICLE_NAMESPACE:
                    dropped["other_namespace"] += 1
                elif element.find("{*}redirect") is not None:
                    dropped["redirect"] += 1
                elif zlib.crc32(f"{seed} {element.findtext('{*}title')}".encode()) >= sample * 2**32:
                    dropped["not_sampled"] += 1
                else:
                    revisions = element.findall("{*}revision/{*}text")
                    yield (revisions[-1].text or "") if revisions else "", namespaces
                root.clear()
    except ElementTree.ParseError as error:
        raise UserError(f"{path} is not a complete MediaWiki dump ({error}). Download it again.") from None
