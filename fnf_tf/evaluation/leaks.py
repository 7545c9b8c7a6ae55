"""Finds the duplicates in a labelled set that cross its split or have conflicting labels."""

import collections
from typing import Any

import numpy as np

from fnf_tf.data.labelled.dataset import LabelledSet
from fnf_tf.data.labelled.duplicates import find_duplicate_links, find_linked_groups, link_equal_keys


def find_leaks(data: LabelledSet, is_test: np.ndarray) -> dict[str, Any]:
    """Counts exact duplicates and near-duplicates, and lists the groups whose labels conflict.

    `rows` excludes the first row of each group. Near-duplicates include the exact ones.

    Args:
        data: The labelled articles.
        is_test: Boolean mask of the test rows.
    """
    texts = [article.text for article in data.articles]
    exact_groups = find_linked_groups(len(texts), link_equal_keys(texts))
    near_groups = find_linked_groups(len(texts), find_duplicate_links(texts))
    return {
        "duplicates": _count_duplicates(exact_groups, is_test),
        "near_duplicates": _count_duplicates(near_groups, is_test),
        "conflicting_labels": _list_conflicts(data, near_groups, exact_groups),
    }


def _count_duplicates(groups: np.ndarray, is_test: np.ndarray) -> dict[str, int]:
    is_leaked = np.isin(groups[is_test], groups[~is_test])
    return {"rows": len(groups) - len(np.unique(groups)), "test_rows_in_train": int(is_leaked.sum())}


def _list_conflicts(data: LabelledSet, near_groups: np.ndarray, exact_groups: np.ndarray) -> list[dict[str, Any]]:
    rows_by_group = collections.defaultdict(list)
    for row, group in enumerate(near_groups):
        rows_by_group[group].append(row)
    return [
        {
            "identical": len(set(exact_groups[rows])) == 1,
            "labels": {data.articles[row].id: data.articles[row].label for row in rows},
        }
        for rows in rows_by_group.values()
        if len({data.articles[row].label for row in rows}) > 1
    ]
