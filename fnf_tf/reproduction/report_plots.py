"""The plots of a study's report."""

import numpy as np
from matplotlib.axes import Axes

from fnf_tf.evaluation import plots
from fnf_tf.reproduction import paper
from fnf_tf.reproduction.report_tables import list_accuracies
from fnf_tf.reproduction.results import Results


def plot_heads(results: Results, metric: str) -> Axes:
    """Plots the paper's Figure 1 beside this study's results. `metric` is "accuracy" or "loss"."""
    label, split_name, key, scale = {
        "accuracy": ("Test accuracy (%)", "test", "accuracy", 100),
        "loss": ("Validation loss", "validation", "class_loss", 1),
    }[metric]
    axes = plots.create_plot(f"{label} by attention heads", "Heads", label)
    values_by_heads = {
        num_heads: [scale * record[split_name][key] for record in results.list_run_records(row)]
        for num_heads, row in results.experiment.heads.items()
    }
    _plot_means(axes, values_by_heads, marker="o", color=plots.BLUE, label="here")
    published = [row.accuracy if metric == "accuracy" else row.validation_loss for row in paper.TABLE_6.values()]
    axes.plot(list(paper.TABLE_6), np.array(published), "s--", color=plots.GREY, label="the paper")
    _set_log_axis_and_legend(axes, list(paper.TABLE_6))
    return axes


def plot_few_labels(results: Results) -> Axes:
    """Plots test accuracy against the number of training articles."""
    rows_by_size = results.experiment.few_labels
    axes = plots.create_plot("Accuracy with few labels", "Labelled training articles", "Test accuracy (%)", width=6.4)
    for name in next(iter(rows_by_size.values()), {}):
        accuracies_by_size = {size: list_accuracies(results, rows[name]) for size, rows in rows_by_size.items()}
        color = plots.GREY if name == "ngram" else plots.ORANGE if "scratch" in name else plots.BLUE
        style = {"linestyle": "-", "marker": "o"} if "multitask" in name else {"linestyle": "--", "marker": "s"}
        _plot_means(axes, accuracies_by_size, color=color, label=paper.get_title(name), **style)
    _set_log_axis_and_legend(axes, list(rows_by_size) or [1])
    return axes


def _plot_means(axes: Axes, values_by_x: dict[int, list[float]], **style: object) -> None:
    if points := {x: values for x, values in values_by_x.items() if values}:
        means = [np.mean(values) for values in points.values()]
        deviations = [np.std(values, ddof=1) if len(values) > 1 else 0 for values in points.values()]
        axes.errorbar(list(points), means, deviations, capsize=3, **style)  # type: ignore[arg-type]


def _set_log_axis_and_legend(axes: Axes, ticks: list[int]) -> None:
    axes.set_xscale("log", base=2)
    axes.set_xticks(ticks, map(str, ticks))
    if axes.containers:
        axes.legend(frameon=False, fontsize=9)
