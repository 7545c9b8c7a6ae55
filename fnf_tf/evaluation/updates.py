"""Compares a detector before and after `adapt` or `calibrate`."""

from typing import Any

import numpy as np

from fnf_tf.evaluation.metrics import compute_proportion
from fnf_tf.evaluation.outcomes import Outcomes
from fnf_tf.evaluation.tables import Table
from fnf_tf.utils.display import format_percent

_CHANGE_NAMES = {
    "labels_changed": "Held-out rows whose label changed",
    "verdicts_changed": "Held-out rows whose verdict changed",
    "probability_change": "Mean change of their probabilities",
}


def summarize_outcomes(outcomes: Outcomes) -> dict[str, Any]:
    """Returns the labels' `accuracy`, and the `verdicts` as `evaluate` reports them."""
    return {"accuracy": compute_proportion(outcomes.is_correct), "verdicts": outcomes.compute_verdict_metrics()}


def compare_outcomes(before: Outcomes, after: Outcomes) -> dict[str, float]:
    """Returns how far the predictions for the same rows moved. `probability_change` is the total variation distance."""
    return {
        "labels_changed": float(np.mean(before.predicted != after.predicted)),
        "verdicts_changed": float(np.mean(before.verdicts != after.verdicts)),
        "probability_change": float(np.abs(before.probabilities - after.probabilities).sum(axis=1).mean() / 2),
    }


def build_adaptation_tables(result: dict[str, Any]) -> list[Table]:
    """Takes the result of `workflows.adapt`."""
    change, shift = result["change"], result["change"]["centroid_shift"]
    rows = [(title, format_percent(change.get(key))) for key, title in _CHANGE_NAMES.items()]
    rows.append(("Change of the log-odds at the old rows' centroids", "n/a" if shift is None else f"{shift:.2f}"))
    note = "Each row was scored by an update that did not see it. The export is updated on all the rows."
    return [
        _build_comparison_table(f"{result['held_out_rows']:,} held-out new rows", result, note),
        Table("Distance from the old detector", ("Measure", "Value"), rows, f"Wrote {result['output']}"),
    ]


def build_calibration_tables(result: dict[str, Any]) -> list[Table]:
    """Takes the result of `workflows.calibrate`."""
    tables = []
    if rate := result["max_false_positive_rate"]:
        header = ("Verdict", "Threshold", "Rows of other classes", "False positive rate", "95% upper bound")
        rows = [
            (name, f"{row['threshold']:.4f}", row["negative_rows"], f"{rate * 100:g}%", f"{row['upper_bound']:.2%}")
            for name, row in result["thresholds"].items()
        ]
        note = "The rate is the most to expect on articles that are drawn as these rows were."
        tables.append(Table("Thresholds", header, rows, note))
    notes = [f"Wrote {result['output']}"]
    if prevalence := result["prevalence"]:
        notes.insert(0, f"Probabilities now assume that {prevalence * 100:g}% is {result['positive_class']}.")
    return [*tables, _build_comparison_table("The calibration rows", result, " ".join(notes))]


def _build_comparison_table(title: str, result: dict[str, Any], note: str) -> Table:
    before, after = (_list_proportions(result[name]) if result[name] else {} for name in ("before", "after"))
    rows = [
        (name, format_percent(before[name]["value"]), format_percent(proportion["value"]), proportion["n"])
        for name, proportion in after.items()
    ]
    return Table(title, ("Measure", "Before", "After", "Rows"), rows, note)


def _list_proportions(summary: dict[str, Any]) -> dict[str, dict[str, Any]]:
    return {
        "Labels right": summary["accuracy"],
        **{
            f"{name} rows with the verdict {verdict}": proportion
            for name, proportions in summary["verdicts"]["by_class"].items()
            for verdict, proportion in proportions.items()
            if len(proportions) <= 3 or verdict == name
        },
    }
