import numpy as np
import pytest

from fnf_tf.config.tables import SplitOptions
from fnf_tf.data.io.articles import Article
from fnf_tf.data.labelled.dataset import LabelledSet
from fnf_tf.data.labelled.duplicates import find_duplicate_links
from fnf_tf.data.labelled.rewrites import find_rewrite_links
from fnf_tf.data.labelled.splits import assign_splits

STORY_COUNT = 60


def create_story_pairs():
    """Texts 2n and 2n + 1 share a story's rare words, and none of their phrases."""
    random = np.random.default_rng(0)

    def draw_words(count):
        return ["".join(random.choice(list("abcdefghijklmnopqrstuvwxyz"), 10)) for _ in range(count)]

    stories = [draw_words(8) for _ in range(STORY_COUNT)]
    return [" ".join(random.permutation(names + draw_words(20))) for names in stories for _ in range(2)]


def test_an_article_and_its_rewrite_share_a_split():
    texts = create_story_pairs()
    assert all(left == right for left, right in find_duplicate_links(texts))
    articles = [Article(id=str(row), text=text, label=("real", "fake")[row % 2]) for row, text in enumerate(texts)]
    data = LabelledSet(articles, ("fake", "real"))
    grouped, ungrouped = (assign_splits(data, SplitOptions(), group_rewrites) for group_rewrites in (True, False))
    assert np.array_equal(grouped[::2], grouped[1::2]) and not np.array_equal(ungrouped[::2], ungrouped[1::2])


def test_related_articles_of_one_class_are_not_linked():
    assert find_rewrite_links(create_story_pairs(), np.arange(2 * STORY_COUNT) // 2 % 2) == []


@pytest.mark.parametrize("texts", [["a"], ["", "!"], ["the same text"] * 9])
def test_texts_with_no_rare_shingles_have_no_links(texts):
    assert find_rewrite_links(texts, np.arange(len(texts)) % 2) == []
