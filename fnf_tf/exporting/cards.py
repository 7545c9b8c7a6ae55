"""The model card that `finetune` writes, and every export carries."""

from typing import Any

from fnf_tf.config.constants import UNCERTAIN
from fnf_tf.utils import files
from fnf_tf.utils.display import CAVEAT, format_percent
from fnf_tf.utils.files import Path

CARD_FILE = "model_card.md"
UNRELIABLE_NOTICE = (
    "This model has not shown on held-out articles that it beats chance, so every verdict is uncertain, with the "
    "reason unreliable_model. Add labelled rows, check the labels, or train for longer."
)


def format_model_card(metrics: dict[str, Any], config_name: str, init: str, data: str, seed: int) -> str:
    """Returns Markdown for the content of metrics.json. Paths are cut to their last part, since a card is shared."""
    test = metrics["test"]
    low, high = map(format_percent, test["accuracy_interval"])
    class_rows = "\n".join(
        _format_class_row(name, test, sum(row)) for name, row in zip(metrics["classes"], test["confusion"], strict=True)
    )
    notice = "" if metrics["calibration"]["is_reliable"] else f"\n**{UNRELIABLE_NOTICE}**\n"
    return f"""# Model card

**{CAVEAT}** More exactly, a verdict says which class of its
training articles a text resembles.
{notice}
| Class | Precision | Recall | Right verdict | Wrong verdict | Uncertain | Test articles |
| --- | --- | --- | --- | --- | --- | --- |
{class_rows}

| | |
| --- | --- |
| Balanced accuracy of the labels | {format_percent(test["balanced_accuracy"])} |
| Accuracy of the labels on {test["n"]:,} test articles | {format_percent(test["accuracy"])} ({low} to {high}) |
| Of those, given a verdict | {format_percent(test["coverage"])} |
| Of the verdicts, right | {format_percent(test["verdict_accuracy"])} |
| Config | `{Path(config_name).name}`, from `{Path(init).name}`, with seed {seed} |
| Data | `{Path(data).name}` |

Probabilities assume that the classes are equally common. These figures hold for articles like the test rows. Measure
other outlets and later news with `fnf evaluate`.
"""


def append_card_section(source_directory: Path, directory: Path, section: str) -> None:
    """Writes the card in `source_directory`, with `section` at its end, to `directory`."""
    source = source_directory / CARD_FILE
    card = source.read_bytes() if source.exists() else b"# Model card\n"
    files.write_atomically(directory / CARD_FILE, card + f"\n{section}".encode())


def format_adaptation_section(result: dict[str, Any]) -> str:
    """Returns Markdown for the result of `adapt`."""
    counts = ", ".join(f"{count:,} {name}" for name, count in result["rows"].items() if count)
    lines = [
        "## Updated by `fnf adapt`\n",
        f"It has since learnt from `{Path(result['data']).name}` ({counts}). The figures above, and any false",
        "positive rate that was guaranteed there, are those of an earlier version.",
    ]
    if result["held_out_rows"]:
        before, after = (format_percent(result[name]["accuracy"]["value"]) for name in ("before", "after"))
        lines.append(f"On {result['held_out_rows']:,} held-out new rows, accuracy went from {before} to {after}.")
    return "\n".join(lines) + "\n"


def format_calibration_section(result: dict[str, Any]) -> str:
    """Returns Markdown for the result of `calibrate`."""
    lines = [
        "## Updated by `fnf calibrate`\n",
        f"It was since calibrated on `{Path(result['data']).name}`. The figures above are of an earlier version.\n",
        *(
            f"- The verdict `{name}` has an expected false positive rate of at most "
            f"{result['max_false_positive_rate'] * 100:g}%, on articles drawn as those {row['negative_rows']:,} were."
            for name, row in result["thresholds"].items()
        ),
    ]
    if prevalence := result["prevalence"]:
        lines.append(f"- Probabilities assume that {prevalence * 100:g}% of articles are `{result['positive_class']}`.")
    return "\n".join(lines) + "\n"


def _format_class_row(name: str, test: dict[str, Any], row_count: int) -> str:
    fractions = [test["precision_by_class"][name], test["recall_by_class"][name], None, None, None]
    if verdicts := test["verdicts_by_class"].get(name):
        wrong = sum(fraction for verdict, fraction in verdicts.items() if verdict not in (name, UNCERTAIN))
        fractions[2:] = verdicts[name], wrong, verdicts[UNCERTAIN]
    return f"| {' | '.join([name.replace('|', r'\|'), *map(format_percent, fractions), f'{row_count:,}'])} |"
