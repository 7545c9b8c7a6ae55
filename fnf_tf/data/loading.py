"""Loads what a data flag names: a file, a directory or a TFDS data set."""

import collections
import logging
from collections.abc import Iterator, Sequence

import numpy as np

from fnf_tf.config.corpus import WikiOptions
from fnf_tf.config.tables import SplitOptions, TableOptions
from fnf_tf.data.io.articles import Article
from fnf_tf.data.labelled.dataset import LabelledSet, create_training_set, match_known_classes
from fnf_tf.data.labelled.reading import read_labelled
from fnf_tf.data.labelled.splits import EXCLUDED, TEST, TRAIN, assign_splits
from fnf_tf.utils import bundled
from fnf_tf.utils.errors import UserError
from fnf_tf.utils.files import Path

logger = logging.getLogger(__name__)


def load_training_set(data: str, table: TableOptions, group_column: str = "") -> LabelledSet:
    """Loads labelled articles, and derives the classes from their labels.

    Example: `load_training_set("articles.csv", TableOptions(label_names=("real", "fake"))).classes`.

    Args:
        data: A table, a directory or a data set's name.
        table: How to read tables and labels.
        group_column: The column to read into `Article.group`, if any.
    """
    return create_training_set(_read_articles(data, table, group_column), table.label_names, data)


def load_with_known_classes(
    data: str, table: TableOptions, classes: Sequence[str], group_column: str = ""
) -> list[Article]:
    """Like `load_training_set`, for articles whose labels must be among `classes`. Some classes may be absent."""
    return match_known_classes(_read_articles(data, table, group_column), table.label_names, classes, data)


def load_with_splits(
    name: str, table: TableOptions, options: SplitOptions, group_rewrites: bool = True
) -> tuple[LabelledSet, np.ndarray]:
    """Loads labelled articles and splits them.

    Args:
        name: A table, a directory or a data set's name.
        table: How to read tables and labels.
        options: How to split. The rows of its `extra_data` and `test_data` follow those of `name`.
        group_rewrites: Whether an article stays in one split with its rewrite.

    Returns:
        The articles, and each one's split name.
    """
    data = load_training_set(name, table, options.group_column)
    articles = data.articles
    if predefined := sorted({article.split_name for article in articles} - {""}):
        if options.split == "paper":
            raise UserError(f"{name} has predefined splits ({', '.join(predefined)}). Leave out --split=paper.")
        if TRAIN not in predefined:
            raise UserError(f"{name} has no labelled training split, only {' and '.join(predefined)}. Add one.")
        logger.info("%s has predefined splits: %s.", name, ", ".join(predefined))
        if options.test_data and TEST in predefined:
            logger.warning("--test_data replaces the test split of %s, which is not used.", name)
            articles = [row._replace(split_name=EXCLUDED) if row.split_name == TEST else row for row in articles]
    extra = _load_for_split(options.extra_data, table, data.classes, is_test=False)
    test = _load_for_split(options.test_data, table, data.classes, is_test=True)
    data = LabelledSet(articles + extra + test, data.classes, range(len(articles), len(articles) + len(extra)))
    return data, assign_splits(data, options, group_rewrites)


def read_raw_text(
    name: str, table: TableOptions, document_break: str, wiki: WikiOptions, seed: int, dropped: collections.Counter[str]
) -> Iterator[str]:
    """Yields the documents of unlabelled text.

    Args:
        name: A file, a directory, a MediaWiki dump or a data set's name.
        table: How to read tables.
        document_break: The value of --document_break.
        wiki: Which pages of a dump to keep.
        seed: Seeds the sample of a dump's pages.
        dropped: Receives the number of dropped pages, by reason.
    """
    if name in bundled.DATA_SETS:
        # TFDS is slow to import.
        from fnf_tf.data import builders

        return builders.read_documents(name)
    # Labelled data needs no MediaWiki parser.
    from fnf_tf.data.corpus.raw_text import read_path

    return read_path(Path(name), table, document_break, wiki, seed, dropped)


def _read_articles(data: str, table: TableOptions, group_column: str) -> Iterator[Article]:
    if data not in bundled.DATA_SETS:
        return read_labelled(Path(data), table, group_column)
    if group_column:
        raise UserError(f"{data} has no column to group by. Leave out --group_column.")
    from fnf_tf.data import builders

    return builders.read_labelled_articles(data)


def _load_for_split(path: str, table: TableOptions, classes: Sequence[str], is_test: bool) -> list[Article]:
    """If `path` has a test split and others, only the matching ones are used."""
    articles = load_with_known_classes(path, table, classes) if path else []
    selected = [article for article in articles if (article.split_name == TEST) == is_test] or articles
    if len(selected) < len(articles):
        logger.info("%s: using only %s.", path, "its test split" if is_test else "the rows outside its test split")
    return [article._replace(split_name=TEST if is_test else "") for article in selected]
