"""The tables that show the result of `audit`."""

from typing import Any

from fnf_tf.evaluation.tables import Table
from fnf_tf.utils.display import format_percent

_MAX_LISTED_CONFLICTS = 10
_MAX_LISTED_ROWS = 4


def build_audit_tables(audit: dict[str, Any]) -> list[Table]:
    """Builds the tables for the return value of `workflows.audit`."""
    is_labelled = "classes" in audit
    word_rows = [
        [name, kind.replace("_", " "), " ".join(words)]
        for name, words_by_kind in audit["top_words"].items()
        for kind, words in words_by_kind.items()
        if is_labelled or kind == "commonest"
    ]
    duplicate_rows = [[kind.replace("_", "-"), *audit[kind].values()] for kind in audit if kind.endswith("duplicates")]
    return [
        _build_size_table(audit),
        Table("Top words", ["Part", "Kind", "Words"], word_rows),
        Table("Duplicates", ["Kind", "Rows", "Test rows in train"], duplicate_rows),
        *([_build_conflict_table(audit["conflicting_labels"]), _build_shortcut_table(audit)] if is_labelled else []),
        Table("Worst findings", [], [[finding] for finding in audit["findings"]]),
    ]


def _build_size_table(audit: dict[str, Any]) -> Table:
    counts_by_part = {
        **audit["splits"],
        **{f"{name}, all": counts for name, counts in audit.get("classes", {}).items()},
        **{f"{name}, train": counts for name, counts in audit.get("training_classes", {}).items()},
    }
    out_of_vocabulary = audit["out_of_vocabulary"]
    return Table(
        "Size",
        ["Part", "Documents", "Moses tokens", "Distinct", "Lines"],
        [[name, *counts.values()] for name, counts in counts_by_part.items()],
        f"{out_of_vocabulary['tokens']:,} of the test tokens ({out_of_vocabulary['share']:.2%}) are not in train.",
    )


def _build_conflict_table(conflicts: list[dict[str, Any]]) -> Table:
    rows = [
        ["identical" if conflict["identical"] else "similar", _format_row_labels(conflict["labels"])]
        for conflict in conflicts[:_MAX_LISTED_CONFLICTS]
    ]
    return Table(f"Duplicates with conflicting labels: {len(conflicts):,} groups", ["Text", "Rows"], rows)


def _build_shortcut_table(audit: dict[str, Any]) -> Table:
    return Table(
        "Shortcuts",
        ["Kind", "Rule", "Accuracy alone"],
        [[shortcut["kind"], shortcut["rule"], format_percent(shortcut["accuracy"])] for shortcut in audit["shortcuts"]],
        f"Chosen on train and scored on test. The majority class gets {audit['largest_class_accuracy']:.1%}.",
    )


def _format_row_labels(labels: dict[str, str]) -> str:
    entries = [f"{row_id} ({label})" for row_id, label in labels.items()]
    return ", ".join(entries[:_MAX_LISTED_ROWS]) + ", ..." * (len(entries) > _MAX_LISTED_ROWS)
