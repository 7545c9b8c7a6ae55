import numpy as np
import pytest

from fnf_tf.evaluation.selection import ArticlePool


def create_texts(count, topic="", seed=0):
    """Returns texts of random words. With a `topic`, half of the words come from a small list of its own."""
    rng = np.random.default_rng(seed)
    texts = []
    for _ in range(count):
        words = ["".join(letters) for letters in rng.choice(list("abcdefghijklmnop"), (40, 6))]
        if topic:
            words[::2] = [topic + letter for letter in rng.choice(list("abcdefghijklmnop"), 20)]
        texts.append(" ".join(words))
    return texts


def select_rows(texts, count, labelled_rows=()):
    margins = np.linspace(0, 1, len(texts))
    probabilities = np.stack([0.5 + margins / 2, 0.5 - margins / 2], axis=1)
    return ArticlePool(texts).select_rows(probabilities, count, np.isin(np.arange(len(texts)), labelled_rows))


@pytest.mark.parametrize("count", [1, 2, 19, 20, 50])
def test_the_count_is_exact_up_to_the_pool_size(count):
    rows = select_rows(create_texts(20), count)
    assert rows == sorted(set(rows)) and len(rows) == min(count, 20)


def test_uncertain_rows_are_preferred_but_not_exclusively():
    rows = select_rows(create_texts(1000), 20)
    assert np.median(rows) < 60 < max(rows) < 300


def test_uncertainty_is_the_margin_between_the_two_most_probable_classes():
    probabilities = np.array([[0.5, 0.25, 0.25], [0.55, 0.0, 0.45], [0.0, 0.1, 0.9]])
    assert ArticlePool(create_texts(3)).select_rows(probabilities, 3, np.zeros(3, bool)) == [1, 0, 2]


def test_each_topic_is_covered_before_an_outlier():
    topics = ["", "x", "y", "z"]
    texts = [
        text
        for group in zip(*(create_texts(12, topic, seed) for seed, topic in enumerate(topics)), strict=True)
        for text in group
    ]
    assert sorted(topics[row % 4] for row in select_rows(texts, 3)) == ["x", "y", "z"]


@pytest.mark.parametrize("duplicate_count", [3, 60])
def test_only_one_of_the_near_duplicates_is_selected(duplicate_count):
    original, *others = create_texts(11)
    suffixes = [text[:13] for text in create_texts(duplicate_count, seed=1)]
    rows = select_rows([f"{original} {suffix}" for suffix in suffixes] + others, 11)
    assert rows[0] < duplicate_count and rows[1:] == list(range(duplicate_count, duplicate_count + 10))


def test_labelled_rows_and_their_near_duplicates_are_not_selected():
    first, second, third = create_texts(3)
    assert select_rows([f"{first} Salamat po.", second, third, first], 4, labelled_rows=[2, 3]) == [1]
