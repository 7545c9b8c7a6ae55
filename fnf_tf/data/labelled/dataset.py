"""A labelled data set in memory, validated and ready to split."""

import collections
import dataclasses
import logging
from collections.abc import Iterable, Sequence

import numpy as np

from fnf_tf.config.constants import MAX_ARTICLE_BYTES
from fnf_tf.data.io.articles import Article
from fnf_tf.data.labelled.examples import Examples
from fnf_tf.data.labelled.labels import LabelNames, check_single_notation, is_missing_label
from fnf_tf.data.labelled.layouts import format_names
from fnf_tf.tokenization.plain import is_blank
from fnf_tf.utils.errors import UserError

logger = logging.getLogger(__name__)

# One each for training, validation and test.
_MIN_CLASS_SIZE = 3


@dataclasses.dataclass(frozen=True)
class LabelledSet:
    """Articles and their classes.

    Args:
        articles: Each has a label that is one of `classes`.
        classes: The class names, in the order of the model's outputs.
        extra: The indexes of the rows that came from --extra_data.
    """

    articles: list[Article]
    classes: tuple[str, ...]
    extra: range = range(0)

    def select_rows(self, indexes: Iterable[int]) -> "LabelledSet":
        """Returns the articles at `indexes`, with the same classes."""
        return LabelledSet([self.articles[index] for index in indexes], self.classes)

    def to_examples(self, indexes: Iterable[int] | None = None) -> Examples:
        """Returns the texts and class indexes of the articles at `indexes`, or of all of them."""
        articles = self.articles if indexes is None else self.select_rows(indexes).articles
        labels = [self.classes.index(article.label) for article in articles]
        return Examples([article.text for article in articles], np.array(labels, np.int32))


def create_training_set(articles: Iterable[Article], label_names: Sequence[str], location: str) -> LabelledSet:
    """Validates `articles`, and derives the classes from their labels.

    Args:
        articles: The rows as they were read. Those that cannot be used are logged and left out.
        label_names: The entries of --label_names.
        location: The data set, for error messages.
    """
    names = LabelNames(label_names)
    articles = _clean_articles(articles, names, location)
    counts = collections.Counter(article.label for article in articles)
    if len(counts) < 2:
        raise UserError(
            f"{location} has only the class {articles[0].label!r}. Add another class, or check --label_column."
        )
    if not label_names:
        check_single_notation(counts, location)
    for article in articles:
        if counts[article.label] < _MIN_CLASS_SIZE:
            raise UserError(
                f"{article.id} has the label {article.label[:40]!r}, which is on only {counts[article.label]} of the "
                f"{_MIN_CLASS_SIZE} rows that a class needs. Correct it, add rows, or check --label_column."
            )
    return LabelledSet(articles, names.sort_classes(counts))


def match_known_classes(
    articles: Iterable[Article], label_names: Sequence[str], classes: Sequence[str], location: str
) -> list[Article]:
    """Like `create_training_set`, for articles whose labels must be among `classes`. Some classes may be absent."""
    articles = _clean_articles(articles, LabelNames(label_names), location)
    for article in articles:
        if article.label not in classes:
            if article.label.isdecimal() and not label_names:
                # Never guessed: the two Fake News Filipino sets give 0 and 1 opposite meanings.
                raise UserError(
                    f"{location} has numbers for labels, and the classes are {', '.join(classes)}. Say what they mean "
                    f"with --label_names: {','.join(classes)} if 0 is {classes[0]}, or {','.join(classes[::-1])} if 0 "
                    f"is {classes[-1]}."
                )
            raise UserError(
                f"{article.id} has the label {article.label!r}, and the classes are {', '.join(classes)}. "
                "Map the labels with --label_names, as in true:real,false:fake,fake:fake."
            )
    return articles


def _clean_articles(articles: Iterable[Article], names: LabelNames, location: str) -> list[Article]:
    kept, dropped_ids = [], collections.defaultdict(list)
    for article in articles:
        if reason := _get_drop_reason(article, names):
            dropped_ids[reason].append(article.id)
        else:
            kept.append(article._replace(label=names.get_class_name(article.label, article.id)))
    if not kept:
        raise UserError(
            f"{location} has no row with both a text and a label. Check the file, --text_column and --label_column."
        )
    for reason, ids in dropped_ids.items():
        logger.warning("Left out %d of the rows for having %s: %s", len(ids), reason, format_names(ids))
    return kept


def _get_drop_reason(article: Article, names: LabelNames) -> str:
    if is_blank(article.text):
        return "no text"
    if len(article.text.encode()) > MAX_ARTICLE_BYTES:
        return f"more than {MAX_ARTICLE_BYTES:,} bytes of text"
    return "no label" if is_missing_label(article.label) and article.label not in names else ""
