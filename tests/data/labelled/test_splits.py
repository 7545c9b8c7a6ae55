import numpy as np
import pandas as pd
import pytest

from fnf_tf import UserError
from fnf_tf.config.tables import SplitOptions, TableOptions
from fnf_tf.data.io.articles import Article
from fnf_tf.data.labelled.dataset import LabelledSet
from fnf_tf.data.labelled.splits import assign_splits
from fnf_tf.data.loading import load_training_set
from tests.support import read_sample_rows


def split_rows(rows, given_test_rows=0, **options):
    articles = [Article(str(n), text, label, *group) for n, (label, text, *group) in enumerate(rows)]
    for index in range(len(rows) - given_test_rows, len(rows)):
        articles[index] = articles[index]._replace(split_name="test")
    data = LabelledSet(articles, tuple(sorted({row[0] for row in rows})))
    return assign_splits(data, SplitOptions(**options))


def test_the_split_is_stratified_and_ignores_row_order():
    rows = read_sample_rows()
    split_names = split_rows(rows)
    for label in ("real", "fake"):
        class_splits = [split_name for split_name, row in zip(split_names, rows, strict=True) if row[0] == label]
        assert class_splits.count("test") == 15 and class_splits.count("validation") in (3, 4)
    assert list(split_rows(rows[::-1])[::-1]) == list(split_names)
    assert list(split_rows(rows, split_seed=1)) != list(split_names)


def test_duplicates_and_near_duplicates_stay_in_one_split():
    rows = read_sample_rows()
    edited = [(label, f"BASAHIN: {text[: int(0.8 * len(text))].upper()} Ibahagi ito!") for label, text in rows]
    split_names = split_rows(rows + edited + rows).reshape(3, -1)
    assert (split_names == split_names[0]).all() and 25 <= np.sum(split_names[0] == "test") <= 35


def test_a_shared_template_does_not_make_duplicates():
    rows = [(str(n % 2), f"Ayon sa pinakahuling ulat ng aming tanggapan, ang bilang ay {n}.") for n in range(60)]
    assert np.sum(split_rows(rows) == "test") == 18


def test_groups_stay_in_one_split():
    rows = [(label, text, f"{label} outlet {n % 7}") for n, (label, text) in enumerate(read_sample_rows())]
    split_names = split_rows(rows, group_column="outlet")
    assert len({(row[2], split_name) for row, split_name in zip(rows, split_names, strict=True)}) == len(
        {row[2] for row in rows}
    )
    with pytest.raises(UserError, match="share their outlet"):
        split_rows([(label, text, label) for label, text, _ in rows], group_column="outlet")


def test_the_smallest_class_reaches_every_split():
    rows = [("rare" if n < 3 else label, text) for n, (label, text) in enumerate(read_sample_rows())]
    assert sorted(split_rows(rows)[:3]) == ["test", "train", "validation"]


def test_duplicates_of_given_test_rows_do_not_train():
    rows = read_sample_rows()
    split_names = split_rows(rows[:80] + rows[75:], given_test_rows=25)
    assert (
        set(split_names[75:80]) == {"excluded"} and set(split_names[80:]) == {"test"} and "test" not in split_names[:80]
    )


def test_the_papers_split_is_that_of_pandas():
    rows = read_sample_rows()
    expected = pd.DataFrame(rows).sample(frac=1.0, random_state=42).index[70:]
    assert set(np.flatnonzero(split_rows(rows, split="paper") == "test")) == set(expected)


def test_real_splits(real_data):
    path = real_data / "fnf2020" / "full.csv"
    data, frame = load_training_set(str(path), TableOptions()), pd.read_csv(path)
    paper = assign_splits(data, SplitOptions(split="paper"))
    assert set(np.flatnonzero(paper == "test")) == set(frame.sample(frac=1.0, random_state=42).index[2244:])
    frame["split_name"] = assign_splits(data, SplitOptions())
    assert frame.groupby("article").split_name.nunique().max() == 1
    assert abs(np.sum(frame.split_name == "test") - 962) < 10
