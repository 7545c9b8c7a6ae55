"""The result of `evaluate` as a self-contained HTML file."""

import base64
import itertools
import warnings
from typing import Any

import jinja2
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fnf_tf.evaluation import plots
from fnf_tf.evaluation.detector_evaluation import EXCERPT_LENGTH
from fnf_tf.evaluation.evaluation_tables import STRESS_METRICS, build_evaluation_tables, list_stressed_classes
from fnf_tf.utils.display import CAVEAT, replace_control_characters


def render_evaluation_report(result: dict[str, Any]) -> str:
    """Renders the return value of `workflows.evaluate` as HTML."""
    axes_by_title = {"calibration": _plot_reliability(result), "accuracy by coverage": _plot_coverage(result)}
    if result["precision_recall"]:
        axes_by_title["precision and recall"] = _plot_precision_recall(result)
    if result["stress"]:
        axes_by_title["stress tests, by true class"] = _plot_stress_tests(result)
    with warnings.catch_warnings():
        # Class names can be in any script. The browser draws them, with its own fonts.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        images = {
            title: base64.b64encode(plots.render_svg(axes).encode()).decode() for title, axes in axes_by_title.items()
        }
    environment = jinja2.Environment(loader=jinja2.PackageLoader(__package__, ""), autoescape=True)
    return environment.get_template("evaluation_report.html").render(
        result=result, tables=build_evaluation_tables(result, EXCERPT_LENGTH), images=images, caveat=CAVEAT
    )


def _plot_reliability(result: dict[str, Any]) -> Axes:
    axes = plots.create_plot("Calibration", "Probability of the label", "Accuracy")
    axes.plot([0, 1], [0, 1], color=plots.GREY, linestyle="--", label="perfectly calibrated")
    confidence, accuracy, intervals = (
        np.array([point[key] for point in result["reliability"]]) for key in ("confidence", "value", "interval")
    )
    axes.errorbar(
        confidence, accuracy, abs(intervals.T - accuracy), fmt="o", color=plots.BLUE, label="with 95% interval"
    )
    axes.set(xlim=(1 / len(result["classes"]) - 0.02, 1.02), ylim=(-0.03, 1.03))
    axes.legend(frameon=False, loc="lower right")
    plots.set_percent_ticks(axes)
    return axes


def _plot_coverage(result: dict[str, Any]) -> Axes:
    axes = plots.create_plot("Accuracy by coverage", "Articles answered, most confident first", "Accuracy")
    axes.plot(*np.transpose(result["coverage_curve"]), color=plots.BLUE)
    coverage, accuracy = (result["verdicts"][name]["value"] for name in ("coverage", "accuracy"))
    if accuracy is not None:
        axes.plot(coverage, accuracy, "D", color=plots.ORANGE, label="this model's verdicts")
        axes.legend(frameon=False)
    plots.set_percent_ticks(axes)
    return axes


def _plot_precision_recall(result: dict[str, Any]) -> Axes:
    key = f"; dashed: at {100 * result['prevalence']:g}% prevalence" if result["prevalence"] else ""
    axes = plots.create_plot(f"Precision and recall (diamonds: verdicts{key})", "Recall", "Precision", width=9.6)
    lines, legend_labels = [], []
    colors = dict(zip(result["classes"], itertools.cycle(plots.CLASS_COLORS)))
    for name, curve in result["precision_recall"].items():
        lines.append(_draw_steps(axes, curve["recall"], curve["precision"], color=colors[name]))
        if precision := curve.get("precision_at_prevalence"):
            _draw_steps(axes, curve["recall"], precision, color=colors[name], linestyle="--")
        legend_labels.append(f"{_escape_class_name(name)}: {curve['average_precision']:.1%}")
        verdicts = result["thresholds"][name][-1]
        if verdicts["flagged"]:
            axes.plot(verdicts["recall"]["value"], verdicts["precision"]["value"], "D", color=colors[name])
    axes.set(xlim=(-0.02, 1.02), ylim=(-0.03, 1.03))
    axes.figure.legend(
        lines,
        legend_labels,
        title="Average precision",
        loc="outside right upper",
        ncols=-(-len(lines) // 12),
        frameon=False,
    )
    plots.set_percent_ticks(axes)
    return axes


def _draw_steps(axes: Axes, recall: list[float], precision: list[float], **style: Any) -> Any:
    # The precision at the highest threshold holds down to a recall of 0.
    return axes.plot([*recall, 0], [*precision, precision[-1]], drawstyle="steps-post", **style)[0]


def _plot_stress_tests(result: dict[str, Any]) -> Axes:
    """Draws a panel for each metric, with a bar for each test and true class."""
    tests, classes = result["stress"], list_stressed_classes(result)
    figure = Figure(figsize=(10, 1.2 + len(tests) * (0.1 + 0.13 * len(classes))), layout="constrained")
    panels = figure.subplots(ncols=len(STRESS_METRICS), sharey=True)
    positions, bar_height = np.arange(len(tests)), 0.8 / len(classes)
    for axes, (key, title) in zip(panels, STRESS_METRICS.items(), strict=True):
        plots.style_axes(axes, title, "Articles of the true class", "")
        for index, (name, color) in enumerate(zip(classes, itertools.cycle(plots.CLASS_COLORS))):
            fractions = [test[key][name]["value"] for test in tests.values()]
            bars = axes.barh(positions - 0.4 + (index + 0.5) * bar_height, fractions, bar_height, color=color)
            axes.bar_label(bars, [f"{value:.1%}" if value else "" for value in fractions], padding=2, fontsize=8)
        axes.set_xlim(0, 1.2)
        axes.set_xticks([0, 0.5, 1])
        axes.grid(False, axis="y")
        plots.set_percent_ticks(axes, "x")
    tick_labels = [
        name.replace("_", " ") + " (expected: uncertain)" * (test["expected"] == "uncertain")
        for name, test in tests.items()
    ]
    panels[0].set_yticks(positions, tick_labels)
    panels[0].set_ylim(len(tests) - 0.5, -0.5)
    legend_labels = list(map(_escape_class_name, classes))
    figure.legend(panels[0].containers, legend_labels, loc="outside upper right", ncols=4, frameon=False)
    return panels[0]


def _escape_class_name(name: str) -> str:
    """Matplotlib parses text between dollar signs as a formula."""
    return replace_control_characters(name).replace("$", r"\$")
