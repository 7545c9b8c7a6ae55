"""Audits a data set: its statistics, and the duplicates and shortcuts that mislead a model or inflate its score."""

import collections
import hashlib
from collections.abc import Iterable
from typing import Any

import numpy as np

from fnf_tf.data.labelled.dataset import LabelledSet
from fnf_tf.data.labelled.splits import SPLIT_NAMES, TEST, TRAIN
from fnf_tf.evaluation.leaks import find_leaks
from fnf_tf.evaluation.shortcuts import find_shortcuts, is_strong_shortcut
from fnf_tf.evaluation.word_statistics import WordCounts, count_out_of_vocabulary, list_top_words, merge_counts
from fnf_tf.tokenization.plain import compute_fingerprint


def find_data_problems(data: LabelledSet, is_test: np.ndarray, held_out: np.ndarray) -> dict[str, Any]:
    """Finds duplicates, conflicting labels and shortcuts. This is the fast part of an audit.

    Args:
        data: The labelled articles.
        is_test: Boolean mask of the test rows.
        held_out: Boolean mask of the rows to score shortcuts on. They are chosen on the rows in neither mask.
    """
    train, scored = (data.to_examples(np.flatnonzero(mask)) for mask in (~is_test & ~held_out, held_out))
    return {
        **find_leaks(data, is_test),
        "largest_class_accuracy": float(np.mean(scored.labels == np.bincount(train.labels).argmax())),
        "shortcuts": find_shortcuts(train, scored, data.classes),
    }


def list_worst_findings(problems: dict[str, Any]) -> list[str]:
    """Returns a sentence for each serious problem in the result of `find_data_problems`."""
    finding_by_kind: dict[str, str] = {}
    for shortcut in problems["shortcuts"]:
        accuracy = shortcut["accuracy"]
        if is_strong_shortcut(min(accuracy, shortcut["train_accuracy"]), problems["largest_class_accuracy"]):
            finding_by_kind.setdefault(shortcut["kind"], f"One rule gets {accuracy:.0%} right: {shortcut['rule']}.")
    findings = list(finding_by_kind.values())
    if leaked_count := problems["near_duplicates"]["test_rows_in_train"]:
        findings.append(
            f"{leaked_count:,} of the test rows have a duplicate or near-duplicate in training, "
            "which inflates the score."
        )
    if conflicts := problems["conflicting_labels"]:
        example = ", ".join(list(conflicts[0]["labels"])[:3])
        findings.append(f"Labels disagree in {len(conflicts):,} of the groups of duplicates, such as {example}.")
    return findings


def audit_labelled(data: LabelledSet, is_test: np.ndarray) -> dict[str, Any]:
    """Audits a labelled data set.

    Args:
        data: The labelled articles.
        is_test: Boolean mask of the test rows. As in the paper, all other rows count as `train`.
    """
    counts = {split_name: {name: WordCounts() for name in data.classes} for split_name in (TRAIN, TEST)}
    for article, in_test in zip(data.articles, is_test, strict=True):
        counts[TEST if in_test else TRAIN][article.label].add_document(article.text)
    by_split = {split_name: merge_counts(counts[split_name].values()) for split_name in counts}
    by_class = {name: merge_counts([counts[TRAIN][name], counts[TEST][name]]) for name in data.classes}
    problems = find_data_problems(data, is_test, held_out=is_test)
    return {
        "splits": _summarize_counts(by_split),
        "classes": _summarize_counts(by_class),
        "training_classes": _summarize_counts(counts[TRAIN]),
        "out_of_vocabulary": count_out_of_vocabulary(by_split[TRAIN], by_split[TEST]),
        "top_words": list_top_words(by_class),
        **problems,
        "findings": list_worst_findings(problems),
    }


def audit_corpus(documents: Iterable[tuple[str, str]]) -> dict[str, Any]:
    """Audits unlabelled text in one pass, holding only word counts and document hashes in memory.

    Args:
        documents: `(split_name, text)` pairs.
    """
    by_split = {split_name: WordCounts() for split_name in SPLIT_NAMES}
    hashes = {split_name: collections.Counter[bytes]() for split_name in SPLIT_NAMES}
    for split_name, text in documents:
        by_split[split_name].add_document(text)
        hashes[split_name][hashlib.blake2b(compute_fingerprint(text).encode(), digest_size=12).digest()] += 1
    total = merge_counts(by_split.values())
    duplicate_count = total.document_count - len(set().union(*hashes.values()))
    leaked_count = sum(count for digest, count in hashes[TEST].items() if digest in hashes[TRAIN])
    finding = f"{duplicate_count:,} of the documents are duplicates, which `fnf prepare` drops."
    return {
        "splits": _summarize_counts(by_split),
        "out_of_vocabulary": count_out_of_vocabulary(by_split[TRAIN], by_split[TEST]),
        "top_words": list_top_words({"corpus": total}),
        "duplicates": {"rows": duplicate_count, "test_rows_in_train": leaked_count},
        "findings": [finding] if duplicate_count else [],
    }


def _summarize_counts(counts_by_name: dict[str, WordCounts]) -> dict[str, dict[str, int]]:
    return {
        name: {
            "documents": counts.document_count,
            "tokens": counts.tokens.total(),
            "distinct_tokens": len(counts.tokens),
            "lines": counts.line_count,
        }
        for name, counts in counts_by_name.items()
    }
