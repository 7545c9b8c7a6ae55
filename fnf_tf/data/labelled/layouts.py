"""Derives each file's class and split from the layout of a data set's directory."""

import collections
import itertools
import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from fnf_tf.data.io import sources
from fnf_tf.data.labelled.split_names import TEST, TRAIN, VALIDATION
from fnf_tf.utils import files
from fnf_tf.utils.errors import UserError
from fnf_tf.utils.files import Path

logger = logging.getLogger(__name__)

_SPLITS_BY_WORD = {
    **dict.fromkeys(("train", "training", "trainset"), TRAIN),
    **dict.fromkeys(("validation", "valid", "val", "dev", "devset", "development", "eval", "evaluation"), VALIDATION),
    **dict.fromkeys(("test", "testing", "testset", "holdout", "heldout"), TEST),
}
# Words that mark a name as a class. They select the name, and never imply what the class means.
_CLASS_WORDS = frozenset(
    ("fake", "real", "true", "false", "hoax", "legit", "satire", "reliable", "unreliable", "pos", "neg")
    + ("peke", "totoo", "falso", "verdadero")
)
_WRAPPER_NAMES = ("data", "dataset", "default")
_UNLABELLED_NAMES = ("unsup", "unsupervised", "unlabelled", "unlabeled")
# What is distributed with a data set: documentation, Hugging Face's and Kaggle's files, and aclImdb's indexes.
_AUXILIARY_FILE = re.compile(
    r"(readme|licen[cs]e|citation|changelog)(\.\w+)?|dataset_(infos?|dict)\.json|dataset-metadata\.json"
    r"|sample_?submission\.csv|urls_\w+\.txt|imdber\.txt|.*\.(feat|vocab|py|ipynb|yaml|yml)"
)
_METADATA_WORDS = frozenset(("meta", "metadata"))
_SIDECAR_WORDS = _METADATA_WORDS.union(
    ("comment", "comments", "replies", "reactions", "tweets", "retweets", "likes", "annotation", "annotations")
)
_WORD = re.compile(r"[^\W\d_]+")


class Source(NamedTuple):
    """A file of a labelled data set.

    Attributes:
        path: The file.
        label: The name of its class directory, which is empty for unlabelled texts; None if it is in none.
        split_name: Its predefined split; empty if there is none.
    """

    path: Path
    label: str | None = None
    split_name: str = ""


def list_sources(directory: Path) -> list[Source]:
    """Returns the data files under `directory`. Raises `UserError` for a layout that has several interpretations."""
    skipped: list[Path] = []
    found = list(_walk_directory(directory, "", skipped))
    if skipped:
        logger.warning(
            "Skipped %d files or directories of documentation, comments or metadata: %s",
            len(skipped),
            format_names(path.relative_to(directory) for path in skipped),
        )
    return found


def parse_file_label(path: Path) -> str:
    """Returns the class that a table's name gives: "fake" for gossipcop_fake.csv, and "" for part-1.csv."""
    stem = sources.strip_compression_suffix(path).stem
    words = [word for word in _split_words(stem) if word not in _SPLITS_BY_WORD]
    class_words = _CLASS_WORDS.intersection(words)
    # "not_fake" and "mostly-true" are classes of their own.
    if len(class_words) == 1 and not {"not", "non", "no", "mostly", "half", "barely", "partly"} & set(words):
        return next(iter(class_words))
    if any(map(str.isdigit, stem)):
        return ""
    return "_".join(words) if parse_split_name(stem) else stem


def has_class_word(name: str) -> bool:
    """Returns whether `name` contains a usual class name, such as "fake"."""
    return not _CLASS_WORDS.isdisjoint(_split_words(name))


def parse_split_name(name: str) -> str:
    """Returns the split that a file or directory name contains, or "": "validation" for news_dev.csv."""
    split_names = {_SPLITS_BY_WORD[word] for word in _split_words(name) if word in _SPLITS_BY_WORD}
    if TRAIN in split_names:
        # "trainval" files hold all the rows that are not for the test.
        return "" if TEST in split_names else TRAIN
    return TEST if TEST in split_names else next(iter(split_names), "")


def format_names(names: Iterable[object], limit: int = 5) -> str:
    """Joins the first `limit` of `names` for a message."""
    listed = list(map(str, itertools.islice(names, limit + 1)))
    return ", ".join(listed[:limit]) + (", ..." if len(listed) > limit else "")


def _walk_directory(directory: Path, split_name: str, skipped: list[Path]) -> Iterator[Source]:
    """Handles a directory above the classes."""
    entries: list[Path] = []
    for path in files.list_directory(directory):
        is_metadata = path.is_dir() and not _METADATA_WORDS.isdisjoint(_split_words(path.name))
        (skipped if is_metadata or is_auxiliary(path) else entries).append(path)
    directories = [path for path in entries if path.is_dir()]
    if not split_name and _are_splits(directory, entries):
        for path in entries:
            if path in directories:
                yield from _walk_directory(path, parse_split_name(path.name), skipped)
            else:
                yield Source(path, None, parse_split_name(path.name))
    elif not directories:
        yield from (Source(path, None, split_name) for path in entries)
    elif len(directories) < len(entries):
        loose_files = (path.name for path in entries if path not in directories)
        raise UserError(
            f"{directory} has directories ({format_names(path.name for path in directories)}) and files that are in "
            f"no class's directory ({format_names(loose_files)}). Move the files, or pass a single table."
        )
    elif len(directories) == 1 and _is_wrapper(directories[0]):
        yield from _walk_directory(directories[0], split_name, skipped)
    else:
        for path in directories:
            yield from _walk_class(path, split_name, skipped)


def _is_wrapper(directory: Path) -> bool:
    """An unpacked archive or a Hugging Face repository has its data one level down."""
    if directory.name.lower() in _WRAPPER_NAMES:
        return True
    names = [path.name for path in files.list_directory(directory) if not is_auxiliary(path)]
    return directory.name.lower() not in _CLASS_WORDS and all(map(parse_split_name, names))


def _are_splits(directory: Path, entries: Sequence[Path]) -> bool:
    splits = [parse_split_name(path.name) for path in entries]
    if all(splits):
        return bool(splits)
    # "development" and "job_training" may be topics among others.
    if {TRAIN, TEST} <= set(splits) or any(path.name.lower().split(".")[0] in (TRAIN, TEST) for path in entries):
        names = {
            is_split: format_names(
                path.name for path, name in zip(entries, splits, strict=True) if bool(name) == is_split
            )
            for is_split in (True, False)
        }
        raise UserError(
            f"{directory} has splits ({names[True]}) and entries that belong to no split ({names[False]}). "
            "Move those, or pass the splits as --data and --test_data."
        )
    return False


def _walk_class(directory: Path, split_name: str, skipped: list[Path]) -> Iterator[Source]:
    label = "" if directory.name.lower() in _UNLABELLED_NAMES else directory.name
    entries = [path for path in files.list_directory(directory) if not is_auxiliary(path)]
    subdirectories = [path for path in entries if path.is_dir()]
    class_names = [path.name for path in subdirectories if path.name.lower() in _CLASS_WORDS]
    if class_names and directory.name.lower() not in _CLASS_WORDS:
        raise UserError(
            f"{directory} has class directories ({format_names(class_names)}), but {directory.name} is not a split's "
            "name. Pass that directory, or name its level train, validation and test."
        )
    splits = {parse_split_name(path.name) for path in entries}
    # Texts that are named test1.txt and test2.txt are not a split.
    if not split_name and all(splits) and (subdirectories or len(splits) > 1):
        parts = [(parse_split_name(path.name), path) for path in entries]
    else:
        parts = [(split_name, directory)]
    for part_split_name, part in parts:
        paths = _list_articles(part, skipped) if part.is_dir() else [part]
        yield from (Source(path, label, part_split_name) for path in paths)


def _list_articles(directory: Path, skipped: list[Path]) -> list[Path]:
    """Returns the files of one class, without their sidecars."""
    paths = {path: path.relative_to(directory).parts for path in files.walk_files(directory)}
    stems = {(*parts[:-1], path.stem) for path, parts in paths.items() if path.suffix.lower() != ".json"}
    articles = {path: parts for path, parts in paths.items() if not _is_sidecar(path, parts, stems)}
    if paths and not articles:
        raise UserError(
            f"{directory} has only comments or metadata ({format_names(map('/'.join, paths.values()))}). "
            "If those are the texts to classify, rename them."
        )
    skipped += (path for path in paths if path not in articles)
    examples_by_depth = {len(parts): "/".join(parts) for parts in articles.values()}
    if len(examples_by_depth) > 1:
        raise UserError(
            f"{directory} has files at different depths ({format_names(examples_by_depth.values())}), so some may "
            "not be articles. Move the articles to one depth, and remove the other files."
        )
    directory_count = len({parts[:-1] for parts in articles.values()})
    name_counts = collections.Counter(path.name for path in articles if not any(map(str.isdigit, path.name)))
    recurring_names = [name for name, count in name_counts.items() if count > max(1, directory_count / 2)]
    if len(recurring_names) > 1:
        raise UserError(
            f"{directory} has several files for each article ({format_names(recurring_names)}). "
            "Keep only the one with the text."
        )
    return list(articles)


def _is_sidecar(path: Path, parts: Sequence[str], stems: set[tuple[str, ...]]) -> bool:
    parents, stem = parts[:-1], path.stem
    if is_auxiliary(path) or any(_SIDECAR_WORDS.intersection(_split_words(parent)[-1:]) for parent in parents):
        return True
    if path.suffix.lower() == ".json" and (*parents, stem) in stems:
        return True
    # "comments.txt" and "12.meta.json" are sidecars, and "senator-declines-comment.txt" is an article.
    words = _split_words(stem)
    owner = re.sub(r"[\W_]+[^\W_]+$", "", stem)
    return bool(words) and words[-1] in _SIDECAR_WORDS and (len(words) == 1 or (*parents, owner) in stems)


def is_auxiliary(path: Path) -> bool:
    """Returns whether `path` is a file that accompanies a data set, such as its README."""
    return bool(_AUXILIARY_FILE.fullmatch(path.name.lower())) and not path.is_dir()


def _split_words(name: str) -> list[str]:
    return _WORD.findall(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
