"""The shared style of plots, and their SVG output."""

import io
from typing import cast

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

# Distinguishable with colour blindness.
BLUE, ORANGE, GREY = "#0b5cad", "#d55e00", "#8a8f98"
CLASS_COLORS = (BLUE, ORANGE, "#009e73", "#cc79a7", "#e6b800", "#56b4e9", GREY)


def create_plot(title: str, x_label: str, y_label: str, width: float = 4.8) -> Axes:
    """Creates a figure with one plot. `width` is in inches."""
    axes = Figure(figsize=(width, 3.5), layout="constrained").subplots()
    style_axes(axes, title, x_label, y_label)
    return axes


def style_axes(axes: Axes, title: str, x_label: str, y_label: str) -> None:
    axes.set_title(title, loc="left", fontsize=11, fontweight="bold")
    axes.set(xlabel=x_label, ylabel=y_label, axisbelow=True)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(color="#e6e8eb")


def set_percent_ticks(axes: Axes, axis_names: str = "xy") -> None:
    for name in axis_names:
        getattr(axes, f"{name}axis").set_major_formatter(PercentFormatter(1))


def render_svg(axes: Axes) -> str:
    """Renders the figure that holds `axes`. The output is deterministic."""
    svg = io.StringIO()
    with matplotlib.rc_context({"svg.hashsalt": "fnf", "svg.fonttype": "none"}):
        cast(Figure, axes.figure).savefig(
            svg, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type"))
        )
    return svg.getvalue()
