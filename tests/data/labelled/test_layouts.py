import collections

import pytest

from fnf_tf import UserError
from fnf_tf.config.tables import SplitOptions, TableOptions
from fnf_tf.data.io.columns import MissingLabels
from fnf_tf.data.labelled.reading import read_labelled
from fnf_tf.data.labelled.splits import assign_folds
from fnf_tf.data.loading import load_with_splits
from fnf_tf.utils.files import Path
from tests.data.helpers import read_pairs, write_file
from tests.support import read_sample_rows, write_table

LABELLED = "text,label\nisa,a\ndalawa,b\n"
UNLABELLED = "text,category\nisa,sports\n"


def write_tree(directory, names):
    """A CSV file has a label column, unless its name starts with "!"."""
    for name in names.split():
        content = UNLABELLED.replace("category", "subject") if name[0] == "!" else LABELLED
        write_file(directory, content if name.endswith(".csv") else "isa", name.lstrip("!"))
    return Path(directory)


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("a/1.txt b/1.txt b/2.txt .DS_Store README.md", "a b b"),
        ("a/2023/1.txt a/2024/1.txt b/2023/1.txt", "a a b"),
        ("development/1.txt sports/1.txt", "development sports"),
        ("real/2024/1.txt", "real"),
        ("train/a/1.txt train/b/1.txt test/a/1.txt", "a:test a:train b:train"),
        ("Training/a/1.txt dev/a/1.txt test_set/b/1.txt", "a:train a:validation b:test"),
        ("fake/train/1.txt fake/val/1.txt real/test/1.txt", "fake:train fake:validation real:test"),
        ("imdb/imdb.vocab imdb/train/urls_pos.txt imdb/train/pos/1.txt imdb/train/unsup/1.txt", "pos:train :train"),
        ("train/news.csv test/news.csv", "a:test b:test a:train b:train"),
        ("train.csv valid.csv !sample_submission.csv", "a:train b:train a:validation b:validation"),
        ("README.md data/test-00000-of-00001.csv data/news_train.csv", "a:train b:train a:test b:test"),
        ("part-1.csv part-2.csv", "a b a b"),
        ("!Fake.csv !True.csv", "fake true"),
        ("!gossip_fake.csv !politics_fake.csv !gossip_real.csv", "fake real fake"),
        ("!train_a.csv !train_b.csv !test_a.csv", "a:test a:train b:train"),
        ("!train/fake.csv !train/real.csv !test/fake.csv", "fake:test fake:train real:train"),
        ("!a/news.csv !b/news.csv", "a b"),
        ("a/1.txt a/1.json a/1.meta.json a/comments/1.txt b/declines-comment.txt metadata/1.txt", "a b"),
        ("a/x/news.txt a/x/comments.txt a/x/tweets/7.json b/y/news.txt", "a b"),
        ("a/1.html a/1_files/app.js b/1.htm b/1_archivos/app.js", "a b"),
    ],
)
def test_a_layout_gives_classes_and_splits(tmp_path, names, expected):
    articles = read_labelled(write_tree(tmp_path, names), TableOptions())
    assert " ".join(f"{article.label}:{article.split_name}".rstrip(":") for article in articles) == expected


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ("a/1.txt notes.txt", r"directories \(a\) and files .*\(notes.txt\)"),
        ("train/a/1.txt test/a/1.txt other/a/1.txt", r"splits \(test, train\) .* no split \(other\)"),
        ("train.csv all.csv", r"no split \(all.csv\)"),
        ("gossip/fake/1.txt gossip/real/1.txt politics/fake/1.txt", r"class directories \(fake, real\)"),
        ("2023/news.csv 2024/news.csv", r"own labels \(a, b\). Pass --label_column=label"),
        ("a/1.txt a/tala/1.txt b/1.txt", r"different depths \(1.txt, tala/1.txt\)"),
        ("a/x/news.txt a/x/tala.txt a/y/news.txt a/y/tala.txt", r"several files for each article \(news.txt, tala"),
        ("a/tweets/1.txt b/tweets/1.txt", "only comments or metadata"),
        ("train.csv !test.csv", "there is none in test.csv"),
        ("!part-1.csv !part-2.csv", r"no label column \(part-1.csv, part-2.csv\)"),
        ("!train.csv !test.csv", "no label column"),
        ("train/1.txt test/1.txt", "in no class's directory"),
    ],
)
def test_an_unknown_layout_is_refused_with_what_was_found(tmp_path, names, message):
    with pytest.raises(UserError, match=message) as raised:
        read_pairs(write_tree(tmp_path, names))
    # `audit` reads such a directory as a corpus, which must not hide a mistake in a labelled one.
    assert isinstance(raised.value, MissingLabels) == ("no label column" in message or "no class's" in message)


def test_flags_resolve_ambiguous_layouts(tmp_path):
    years = write_tree(tmp_path / "years", "2023/news.csv 2024/news.csv")
    assert [label for label, _ in read_pairs(years, label_column="label")] == ["a", "b", "a", "b"]
    assert read_pairs(write_tree(tmp_path / "loose", "1.txt"), all_labels="real") == [("real", "isa")]
    for name in ("Fake.csv", "True.csv"):
        write_file(tmp_path / "topics", UNLABELLED, name)
    assert [label for label, _ in read_pairs(tmp_path / "topics")] == ["fake", "true"]
    assert [label for label, _ in read_pairs(tmp_path / "topics", label_column="category")] == ["sports"] * 2


def count_splits(directory, row_ranges, **options):
    """Returns the data, and the number of rows for each pair of a file and a split."""
    directory.mkdir(exist_ok=True)
    for name, indexes in row_ranges.items():
        write_table(directory / f"{name}.csv", [read_sample_rows()[index] for index in indexes])
    data, split_names = load_with_splits(str(directory), TableOptions(), SplitOptions(**options))
    file_names = (Path(article.id).stem for article in data.articles)
    return data, split_names, collections.Counter(map(":".join, zip(file_names, split_names, strict=True)))


def test_predefined_splits_are_kept(tmp_path):
    row_ranges = {"train": range(61), "dev": range(70, 100), "test": range(60, 70)}
    data, split_names, counts = count_splits(tmp_path, row_ranges)
    assert counts == {"train:train": 60, "train:excluded": 1, "dev:validation": 30, "test:test": 10}
    for fold in assign_folds(data, split_names, SplitOptions(), 2):
        assert set(fold[split_names == "test"]) == {"excluded"}
    with pytest.raises(UserError, match="Leave out --split=paper"):
        count_splits(tmp_path, {}, split="paper")


def test_a_missing_split_is_drawn_from_the_training_rows(tmp_path):
    counts = count_splits(tmp_path / "a", {"train": range(80), "test": range(80, 100)})[2]
    assert counts == {"train:train": 72, "train:validation": 8, "test:test": 20}
    counts = count_splits(tmp_path / "b", {"train": range(80), "val": range(80, 100)})[2]
    assert counts == {"train:train": 56, "train:test": 24, "val:validation": 20}
    with pytest.raises(UserError, match="no labelled training split"):
        count_splits(tmp_path / "c", {"dev": range(80), "test": range(80, 100)})


def test_test_data_replaces_a_predefined_test_split(tmp_path):
    other = write_table(tmp_path / "other.csv", read_sample_rows()[90:])
    counts = count_splits(tmp_path / "a", {"train": range(80), "test": range(80, 90)}, test_data=other)[2]
    assert counts == {"train:train": 72, "train:validation": 8, "test:excluded": 10, "other:test": 10}
