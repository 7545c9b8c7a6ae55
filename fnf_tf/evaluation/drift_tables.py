"""The one-line summary and the tables that show the result of `drift`."""

from collections.abc import Callable
from typing import Any, NamedTuple

from fnf_tf.evaluation.tables import Table
from fnf_tf.utils.display import format_excerpt, format_percent

_MAX_WORD_LENGTH = 30


class _SignalText(NamedTuple):
    title: str
    format_value: Callable[[float], str]
    changes_by_direction: dict[str, str]


_SIGNAL_TEXTS = {
    "scores": _SignalText("Scores: median confidence", format_percent, {"lower": "less confident scores"}),
    "abstentions": _SignalText("Abstentions", format_percent, {"higher": "more abstentions"}),
    "lengths": _SignalText(
        "Lengths: median words", "{:,.0f}".format, {"higher": "longer articles", "lower": "shorter articles"}
    ),
    "new_vocabulary": _SignalText("New vocabulary: median fraction", format_percent, {"higher": "more new words"}),
}


def format_drift_summary(result: dict[str, Any]) -> str:
    """Returns one line that says whether to act on the result of `detect_drift`, and what changed."""
    articles = f"{result['articles']:,} article{'s' * (result['articles'] != 1)}"
    if not result["conclusive"]:
        if result["articles"] < 50:
            return f"Inconclusive: too few to tell from {articles}. Pass 100 or more."
        return f"Inconclusive: the detector has too few held-out rows like these {articles}. Label some, and adapt it."
    if not result["drift"]:
        return f"No drift in {articles}: no action is needed."
    changes = [
        _SIGNAL_TEXTS[name].changes_by_direction[signal["direction"]]
        for name, signal in sorted(result["signals"].items(), key=lambda item: -item[1]["shift"])
        if signal["changed"]
    ]
    return f"Drift in {articles}: {', '.join(changes)}. Act: label some with `fnf select`, then run `fnf adapt`."


def build_drift_tables(result: dict[str, Any]) -> list[Table]:
    """Builds the tables for the return value of `workflows.drift`."""
    rows = []
    for name, signal in result["signals"].items():
        title, format_value, _ = _SIGNAL_TEXTS[name]
        values = map(format_value, (signal["observed"], signal["expected"]))
        shifts = map(format_percent, (signal["shift"], signal["limit"]))
        rows.append([title, *values, *shifts, "yes" if signal["changed"] else "no"])
        if name == "abstentions":
            rows += [
                [f"- {reason.replace('_', ' ')}", *map(format_percent, rates.values()), "", "", ""]
                for reason, rates in result["reasons"].items()
            ]
    signals = Table(
        f"Compared with {result['reference_rows']:,} held-out rows, reweighted to these articles' class mix",
        ["Signal", "Observed", "Expected", "Shift", "Limit", "Changed"],
        rows,
        "A shift is the largest excess of articles past any one value, as a fraction of all the articles.",
    )
    left_out = ", ".join(f"{count:,} {kind.replace('_', ' ')}" for kind, count in result["left_out"].items() if count)
    fractions = [list(map(format_percent, result["verdicts"].values()))]
    verdicts = Table("Verdicts", list(result["verdicts"]), fractions, left_out and f"Left out: {left_out}.")
    new_words = Table(
        "Recurring words that the training articles lack",
        ["Word", "Articles"],
        [[format_excerpt(word, _MAX_WORD_LENGTH), count] for word, count in result["new_words"].items()],
    )
    return [signals, verdicts, new_words]
