"""The tables that show the result of `evaluate`."""

from typing import Any

from fnf_tf.evaluation.tables import Table
from fnf_tf.utils.display import format_excerpt, format_percent

STRESS_METRICS = {
    "labels_changed_by_class": "Labels changed",
    "opposite_verdicts_by_class": "Opposite verdicts",
    "uncertain_by_class": "Uncertain",
}


def build_evaluation_tables(result: dict[str, Any], excerpt_length: int) -> list[Table]:
    """Builds the tables, with the per-class metrics first: on skewed data, accuracy hides a failing class.

    Args:
        result: The return value of `workflows.evaluate`.
        excerpt_length: The number of characters to quote from each misclassified article.
    """
    return [
        _build_class_table(result),
        _build_summary_table(result),
        _build_verdict_table(result),
        *(_build_threshold_table(result, name) for name in _list_threshold_classes(result)),
        *([_build_group_table(result)] if result["groups"] else []),
        *(_build_stress_table(result["stress"], name) for name in list_stressed_classes(result)),
        _build_error_table(result, excerpt_length),
    ]


def list_stressed_classes(result: dict[str, Any]) -> list[str]:
    """Returns the classes that have articles in the stress tests' sample."""
    return next((list(test["uncertain_by_class"]) for test in result["stress"].values()), [])


def _build_class_table(result: dict[str, Any]) -> Table:
    classes, excluded_count = result["classes"], result["trained_rows_left_out"]
    return Table(
        f"{result['n']:,} articles, by true class",
        ["True class", "Precision (95% interval)", "Recall (95% interval)", *(f"Labelled {name}" for name in classes)],
        [
            [name, _format_estimate(result["precision"][name]), _format_estimate(result["recall"][name]), *counts]
            for name, counts in zip(classes, result["confusion"], strict=True)
        ],
        "This model does not record its training rows. Any that are in the data inflate these metrics."
        if excluded_count is None
        else f"Left out: {excluded_count:,} rows that the model was trained or calibrated on.",
    )


def _build_summary_table(result: dict[str, Any]) -> Table:
    estimates = {
        "Balanced accuracy": {"value": result["balanced_accuracy"], "interval": result["balanced_accuracy_interval"]},
        "Accuracy of the labels": {"value": result["accuracy"], "interval": result["accuracy_interval"]},
        f"  without {result['leaked_duplicates']:,} leaked duplicates": result["accuracy_without_leaks"],
        "Macro F1": result["macro_f1"],
        "AUROC": result["auroc"],
        "Calibration error": result["calibration_error"],
        "Articles with a verdict": result["verdicts"]["coverage"],
        "Accuracy of those verdicts": result["verdicts"]["accuracy"],
    }
    rows = [[name, _format_estimate(estimate)] for name, estimate in estimates.items()]
    return Table("Overall", ["Metric", "Value (95% interval)"], rows)


def _build_verdict_table(result: dict[str, Any]) -> Table:
    verdicts = result["verdicts"]
    reasons = ", ".join(f"{count:,} {reason.replace('_', ' ')}" for reason, count in verdicts["reasons"].items())
    return Table(
        "Verdicts, by true class",
        ["True class", *result["classes"], "uncertain"],
        [[name, *map(_format_estimate, estimates.values())] for name, estimates in verdicts["by_class"].items()],
        reasons and f"Uncertain: {reasons}.",
    )


def _list_threshold_classes(result: dict[str, Any]) -> list[str]:
    return [result["positive_class"]] if result["positive_class"] else result["classes"]


def _build_threshold_table(result: dict[str, Any], class_name: str) -> Table:
    columns = {"recall": "Recall", "false_positive_rate": "False positive rate", "precision": "Precision"}
    note = "A threshold flags every article that reaches it, even one on which the detector abstains."
    if curve := result["precision_recall"].get(class_name):
        note = f"Average precision: {curve['average_precision']:.1%}. {note}"
    if result["prevalence"]:
        columns["precision_at_prevalence"] = f"Precision at {100 * result['prevalence']:g}% prevalence"
    else:
        note += " Precision depends on the class mix: pass yours as --prevalence."
    rows = [
        ["the verdict" if point["threshold"] is None else f"{point['threshold']:.0%}", point["flagged"]]
        + [_format_estimate(point[key]) for key in columns]
        for point in result["thresholds"][class_name]
    ]
    return Table(
        f"Thresholds on the probability of {class_name}", ["Threshold", "Flagged", *columns.values()], rows, note
    )


def _build_group_table(result: dict[str, Any]) -> Table:
    rows = [
        [name or "(blank)", group["accuracy"]["n"], _format_estimate(group["accuracy"])]
        + [format_percent(fraction) for fraction in (*group["verdicts"].values(), 1 - group["coverage"]["value"])]
        for name, group in result["groups"].items()
    ]
    return Table("By group", ["Group", "Articles", "Accuracy", *result["classes"], "uncertain"], rows)


def _build_stress_table(tests: dict[str, Any], class_name: str) -> Table:
    article_count = next(iter(tests.values()))["uncertain_by_class"][class_name]["n"]
    rows = [
        [name.replace("_", " "), test["expected"].replace("_", " ")]
        + [
            format_percent(test[key][class_name]["value"] if test["articles_changed"] else None)
            for key in STRESS_METRICS
        ]
        for name, test in tests.items()
    ]
    note = "An opposite verdict went from one class to another."
    if not all(test["articles_changed"] for test in tests.values()):
        note += " n/a: the perturbation changed no article."
    header = ["Perturbation", "Expected", *STRESS_METRICS.values()]
    return Table(f"Stress tests on {article_count:,} {class_name} articles", header, rows, note)


def _build_error_table(result: dict[str, Any], excerpt_length: int) -> Table:
    rows = [
        [
            error["id"].rpartition("/")[2],
            error["label"],
            f"{error['predicted']} {error['probability']:.1%}",
            error["verdict"],
            format_excerpt(error["opening"], excerpt_length),
        ]
        for error in result["confident_errors"]
    ]
    return Table("Most confident errors", ["Article", "True class", "Label", "Verdict", "Excerpt"], rows)


def _format_estimate(estimate: dict[str, Any]) -> str:
    if estimate["value"] is None:
        return "n/a"
    return "{:.1%} ({:.1%} to {:.1%})".format(estimate["value"], *estimate["interval"])
