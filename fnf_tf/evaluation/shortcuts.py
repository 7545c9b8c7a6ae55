"""Finds shortcuts: rules on one binary feature that predict the class, which a model can learn in place of the task."""

import array
import collections
import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import regex
import scipy.sparse

from fnf_tf.data.labelled.examples import Examples

# A description with a `{}` placeholder, and the value that fills it.
_Feature = tuple[str, str | int]

_WORD = regex.compile(r"[\p{L}\p{M}\p{N}]+")
_NUM_BOUNDARY_WORDS = 6
_MAX_RULES_PER_KIND = 3
# A shortcut is strong if it removes this fraction of the majority-class baseline's errors.
_MIN_ERROR_REDUCTION = 0.4


def find_shortcuts(train: Examples, held_out: Examples, classes: Sequence[str]) -> list[dict[str, Any]]:
    """Finds the best rules on a word, the first words, the last words, or length.

    Args:
        train: The examples that choose and rank the rules.
        held_out: The examples that each rule's `accuracy` is computed on.
        classes: Class names, by index.

    Returns:
        Each rule's `kind`, `value`, description (`rule`), `train_accuracy` and `accuracy`, best first.
    """
    texts, train_count = train.texts + held_out.texts, len(train.texts)
    shortcuts = []
    for kind, (features, matrix) in {
        "token": _build_feature_matrix(texts, _extract_word_features),
        "opening": _build_feature_matrix(texts, _extract_prefix_features),
        "ending": _build_feature_matrix(texts, _extract_suffix_features),
        "length": _build_length_matrix(texts, train_count),
    }.items():
        label_if_present, label_if_absent, accuracy = _fit_rules(matrix[:train_count], train.labels)
        for column in np.argsort(-accuracy, kind="stable")[: 1 if kind == "length" else _MAX_RULES_PER_KIND]:
            if_present, if_absent = label_if_present[column], label_if_absent[column]
            if if_present != if_absent:
                predicted = np.where(matrix[train_count:, [column]].toarray()[:, 0], if_present, if_absent)
                template, value = features[column]
                shortcuts.append(
                    {
                        "kind": kind,
                        "value": value,
                        "rule": f"{classes[if_present]} if it {template.format(value)}, else {classes[if_absent]}",
                        "train_accuracy": float(accuracy[column]),
                        "accuracy": float(np.mean(predicted == held_out.labels)),
                    }
                )
    return sorted(shortcuts, key=lambda shortcut: -shortcut["train_accuracy"])


def is_strong_shortcut(accuracy: float, majority_class_accuracy: float) -> bool:
    return accuracy > majority_class_accuracy + _MIN_ERROR_REDUCTION * (1 - majority_class_accuracy)


def is_length_shortcut(train: Examples) -> bool:
    """Returns whether a threshold on text length is a strong shortcut in `train`."""
    _, matrix = _build_length_matrix(train.texts, len(train.texts))
    _, _, accuracy = _fit_rules(matrix, train.labels)
    return is_strong_shortcut(accuracy.max(), np.bincount(train.labels).max() / len(train.labels))


def _extract_word_features(text: str) -> Iterable[_Feature]:
    return (('has "{}"', word) for word in _WORD.findall(text))


def _extract_prefix_features(text: str) -> Iterable[_Feature]:
    words = _WORD.findall(text[:300])[:_NUM_BOUNDARY_WORDS]
    yield from ((f'has "{{}}" in its first {_NUM_BOUNDARY_WORDS} words', word) for word in words)
    if words:
        yield ("starts with a word in capitals", "") if words[0].isupper() else ('starts with "{}"', words[0])


def _extract_suffix_features(text: str) -> Iterable[_Feature]:
    words = _WORD.findall(text[-300:])[-_NUM_BOUNDARY_WORDS:]
    yield from ((f'has "{{}}" in its last {_NUM_BOUNDARY_WORDS} words', word) for word in words)
    last_character = text.rstrip()[-1:]
    yield ("ends with no punctuation", "") if last_character.isalnum() else ('ends with "{}"', last_character)


def _fit_rules(matrix: Any, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Returns, for each feature, the majority labels with it and without it, and that rule's accuracy."""
    one_hot = np.eye(labels.max() + 1)[labels]
    present_counts = matrix.T @ one_hot
    absent_counts = one_hot.sum(axis=0) - present_counts
    accuracy = (present_counts.max(axis=1) + absent_counts.max(axis=1)) / len(labels)
    return present_counts.argmax(axis=1), absent_counts.argmax(axis=1), accuracy


def _build_feature_matrix(
    texts: Sequence[str], extract_features: Callable[[str], Iterable[_Feature]]
) -> tuple[list[_Feature], Any]:
    """Returns the features, and a sparse binary matrix of shape `(num_texts, num_features)`."""
    column_by_feature: dict[_Feature, int] = collections.defaultdict(itertools.count().__next__)
    columns, row_offsets = array.array("i"), [0]
    for text in texts:
        columns.extend(column_by_feature[feature] for feature in dict.fromkeys(extract_features(text)))
        row_offsets.append(len(columns))
    shape = (len(texts), len(column_by_feature))
    return list(column_by_feature), scipy.sparse.csr_array(
        (np.ones(len(columns), np.int8), columns, row_offsets), shape
    )


def _build_length_matrix(texts: Sequence[str], train_count: int) -> tuple[list[_Feature], Any]:
    lengths = np.array([len(text) for text in texts])
    thresholds = np.unique(np.quantile(lengths[:train_count], np.linspace(0, 1, 101)).astype(int))
    features: list[_Feature] = [("is longer than {} characters", threshold) for threshold in thresholds.tolist()]
    return features, scipy.sparse.csr_array(lengths[:, None] > thresholds, dtype=np.int8)
