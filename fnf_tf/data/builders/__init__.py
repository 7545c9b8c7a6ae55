"""TFDS builders for the paper's two data sets. After this import, `tfds.load` knows them by name."""

from collections.abc import Iterator
from typing import Any

from fnf_tf.data.builders.fake_news_filipino import CLASSES, FakeNewsFilipino
from fnf_tf.data.builders.wikitext_tl39 import WikitextTl39
from fnf_tf.data.io.articles import Article

__all__ = ["FakeNewsFilipino", "WikitextTl39", "read_documents", "read_labelled_articles"]

_BUILDERS = {builder.name: builder for builder in (FakeNewsFilipino, WikitextTl39)}


def read_documents(name: str) -> Iterator[str]:
    """Yields the texts of all splits of the data set `name`."""
    return (example["text"].decode() for example in _read_examples(name))


def read_labelled_articles(name: str) -> Iterator[Article]:
    """Yields the articles of the data set `name` in their published order, on which the paper's split depends."""
    for example in sorted(_read_examples(name), key=lambda example: example["row"]):
        yield Article(f"{name}:{example['row']}", example["text"].decode(), CLASSES[example["label"]])


def _read_examples(name: str) -> Iterator[dict[str, Any]]:
    builder = _BUILDERS[name]()
    builder.download_and_prepare()
    yield from builder.as_dataset("all").as_numpy_iterator()
