"""Assigns each labelled article to the training, validation or test split."""

import hashlib
import logging
from collections.abc import Sequence

import numpy as np

from fnf_tf.config.tables import SplitOptions
from fnf_tf.data.labelled.dataset import LabelledSet
from fnf_tf.data.labelled.duplicates import find_duplicate_links, find_linked_groups, link_equal_keys
from fnf_tf.data.labelled.labels import clean_label
from fnf_tf.data.labelled.rewrites import find_rewrite_links
from fnf_tf.data.labelled.split_names import EXCLUDED, SPLIT_NAMES, TEST, TRAIN, VALIDATION
from fnf_tf.tokenization.plain import compute_fingerprint
from fnf_tf.utils.errors import UserError

__all__ = ["EXCLUDED", "SPLIT_NAMES", "TEST", "TRAIN", "VALIDATION", "assign_folds", "assign_splits", "get_paper_split"]

logger = logging.getLogger(__name__)


def get_paper_split(count: int, seed: int = 42, test_fraction: float = 0.3) -> tuple[np.ndarray, np.ndarray]:
    """Returns the training and test indexes of pandas' `sample(frac=1, random_state=seed)`, which the paper used.

    Args:
        count: The number of rows.
        seed: The `random_state`.
        test_fraction: The fraction of the rows to test on.
    """
    order = np.random.RandomState(seed).permutation(count)
    train_count = int(round((1 - test_fraction) * count, 6))
    return order[:train_count], order[train_count:]


def assign_splits(data: LabelledSet, options: SplitOptions, group_rewrites: bool = True) -> np.ndarray:
    """Returns each article's split name, or `EXCLUDED`.

    Args:
        data: The articles. One that has a `split_name` keeps it, unless it is a duplicate of a test row. A test or
            validation split that none has is drawn from the training rows.
        options: The fractions, the seed and the grouping.
        group_rewrites: Whether an article stays in one split with its rewrite.
    """
    splitter = _Splitter(data, options, group_rewrites)
    split_names = np.array([article.split_name or TRAIN for article in data.articles], object)
    has_test, has_validation = TEST in split_names, VALIDATION in split_names
    own_count = len(split_names) - len(data.extra)
    split_names[data.extra] = EXCLUDED
    if options.split == "paper":
        split_names[get_paper_split(own_count, options.split_seed, options.test_fraction)[1]] = TEST
    elif not has_test:
        splitter.hold_out(split_names, TEST, options.test_fraction)
    split_names[data.extra] = TRAIN
    leaks = np.isin(splitter.duplicate_groups, splitter.duplicate_groups[split_names == TEST])
    leaks &= np.isin(split_names, (TRAIN, VALIDATION))
    if options.split == "paper":
        # The paper's split keeps its own leaks.
        leaks[:own_count] = False
    if leaks.any():
        logger.warning(
            "Left out %d of the training rows for being duplicates or near-duplicates of test rows.", leaks.sum()
        )
        split_names[leaks] = EXCLUDED
    if not has_validation:
        splitter.hold_out_validation(split_names)
    if options.train_rows:
        _subsample_training_rows(split_names, data.to_examples().labels, options)
    splitter.require_every_class(split_names, _list_drawn_splits(data, options))
    return split_names


def assign_folds(
    data: LabelledSet, split_names: np.ndarray, options: SplitOptions, count: int, group_rewrites: bool = True
) -> list[np.ndarray]:
    """Returns the split names for each fold of a cross-validation. Each row is tested once.

    Args:
        data: The articles.
        split_names: The result of `assign_splits`. Test rows that the data or the options fix are in no fold.
        options: The validation fraction, the seed and the grouping.
        count: The number of folds.
        group_rewrites: Whether an article stays in one fold with its rewrite.
    """
    splitter, folds = _Splitter(data, options, group_rewrites), []
    pool = np.isin(split_names, _list_drawn_splits(data, options))
    untested = pool.copy()
    for remaining_count in range(count, 0, -1):
        fold = np.full(len(split_names), EXCLUDED, object)
        fold[untested] = TRAIN if remaining_count > 1 else TEST
        splitter.hold_out(fold, TEST, 1 / remaining_count)
        if TEST not in fold:
            raise UserError(f"There are too few rows or groups for {count} folds. Lower --folds.")
        untested &= fold != TEST
        fold[pool & (fold != TEST)] = TRAIN
        splitter.hold_out_validation(fold)
        splitter.require_every_class(fold, (TRAIN, VALIDATION))
        folds.append(fold)
    return folds


def _list_drawn_splits(data: LabelledSet, options: SplitOptions) -> Sequence[str]:
    is_test_fixed = options.split == "paper" or any(article.split_name == TEST for article in data.articles)
    return (TRAIN, VALIDATION) if is_test_fixed else SPLIT_NAMES


def _subsample_training_rows(split_names: np.ndarray, labels: np.ndarray, options: SplitOptions) -> None:
    """Keeps the class ratios. With one seed, a smaller sample is a subset of each larger one."""
    rows = np.random.default_rng(options.train_rows_seed).permutation(np.flatnonzero(split_names == TRAIN))
    if options.train_rows > len(rows):
        raise UserError(f"--train_rows={options.train_rows} is more than the {len(rows):,} training rows. Lower it.")
    quantiles = np.zeros(len(rows))
    for label in np.unique(labels[rows]):
        in_class = labels[rows] == label
        quantiles[in_class] = np.arange(in_class.sum()) / in_class.sum()
    split_names[rows[np.argsort(quantiles, kind="stable")[options.train_rows :]]] = EXCLUDED


class _Splitter:
    """Moves rows out of the training split, by class, keeping duplicates, rewrites and groups together."""

    def __init__(self, data: LabelledSet, options: SplitOptions, group_rewrites: bool) -> None:
        examples = data.to_examples()
        self._options, self._classes, self._labels = options, data.classes, examples.labels
        self._has_predefined_splits = any(article.split_name in (TRAIN, VALIDATION) for article in data.articles)
        count, links = len(data.articles), find_duplicate_links(examples.texts)
        self.duplicate_groups = find_linked_groups(count, links)
        column_links = link_equal_keys(clean_label(article.group) for article in data.articles)
        rewrite_links = find_rewrite_links(examples.texts, examples.labels) if group_rewrites else []
        self._groups = find_linked_groups(count, links + column_links + rewrite_links)
        # Ranked by content, so that the order of a file's rows does not change the split.
        keys = (f"{options.split_seed} {compute_fingerprint(text)}".encode() for text in examples.texts)
        self._ranks = np.array([hashlib.sha256(key).hexdigest() for key in keys])

    def hold_out(self, split_names: np.ndarray, split_name: str, fraction: float, by_group: bool = True) -> None:
        pool, groups = np.flatnonzero(split_names == TRAIN), self._groups if by_group else self.duplicate_groups
        selected = _select_stratified(self._labels[pool], groups[pool], self._ranks[pool], fraction)
        split_names[pool[selected]] = split_name

    def hold_out_validation(self, split_names: np.ndarray) -> None:
        self.hold_out(split_names, VALIDATION, self._options.validation_fraction)
        if self._options.group_column and self._find_missing_classes(split_names, VALIDATION):
            logger.warning("There are too few groups to give validation its own, so it shares those of training.")
            split_names[split_names == VALIDATION] = TRAIN
            self.hold_out(split_names, VALIDATION, self._options.validation_fraction, by_group=False)

    def require_every_class(self, split_names: np.ndarray, required_splits: Sequence[str]) -> None:
        column = self._options.group_column
        linked_rows = f"rows that share their {column}" if column else "duplicates and near-duplicates"
        cause = (
            "of a data set with predefined splits"
            if self._has_predefined_splits
            else f"since {linked_rows} stay in one split"
        )
        for split_name in required_splits:
            for name in self._find_missing_classes(split_names, split_name):
                raise UserError(f"The class {name!r} has no row in the {split_name} split, {cause}. Add rows of it.")

    def _find_missing_classes(self, split_names: np.ndarray, split_name: str) -> list[str]:
        present = set(self._labels[split_names == split_name].tolist())
        return [name for label, name in enumerate(self._classes) if label not in present]


def _select_stratified(labels: np.ndarray, groups: np.ndarray, ranks: np.ndarray, fraction: float) -> np.ndarray:
    """Selects whole groups that hold about `fraction` of each class. Returns a mask over the rows."""
    if not len(labels):
        return np.zeros(0, bool)
    groups, labels = (np.unique(values, return_inverse=True)[1] for values in (groups, labels))
    sizes = np.zeros((groups.max() + 1, labels.max() + 1))
    np.add.at(sizes, (groups, labels), 1)
    totals = sizes.sum(axis=0)
    # Row 0 is for the rows that remain, and row 1 for those that are selected.
    targets, counts = np.outer([1 - fraction, fraction], totals), np.zeros((2, len(totals)))
    is_selected = np.zeros(len(sizes), bool)
    order = list(dict.fromkeys(groups[np.argsort(ranks, kind="stable")]))
    for group in order:
        # The group goes to the partition that would be furthest below its target with half of the group added.
        partition = np.argmin(((counts + sizes[group] / 2) / targets) @ sizes[group])
        counts[partition] += sizes[group]
        is_selected[group] = partition
    # Rounding can leave a partition without a small class. It gets the smallest group that the other can spare.
    for partition, label in np.argwhere(counts == 0):
        movable = [
            group
            for group in order
            if is_selected[group] != partition
            and sizes[group, label]
            and np.all((counts[1 - partition] > sizes[group])[sizes[group] > 0])
        ]
        if movable and not counts[partition, label]:
            group = min(movable, key=lambda candidate: sizes[candidate].sum())
            counts[partition] += sizes[group]
            counts[1 - partition] -= sizes[group]
            is_selected[group] = partition
    return is_selected[groups]
