"""Helpers for the tests of the readers."""

from fnf_tf.config.tables import TableOptions
from fnf_tf.data.io.articles import read_unlabelled
from fnf_tf.data.labelled.reading import read_labelled
from fnf_tf.utils.files import Path


def write_file(directory, content, name="news.csv"):
    path = directory / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def read_pairs(path, **options):
    return [(article.label, article.text) for article in read_labelled(Path(path), TableOptions(**options))]


def read_texts(path, **options):
    return [article.text for article in read_unlabelled([Path(path)], TableOptions(**options))]
