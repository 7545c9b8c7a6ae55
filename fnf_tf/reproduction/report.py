"""Writes a study's Markdown report."""

import re
from collections.abc import Sequence

from matplotlib.axes import Axes

from fnf_tf.evaluation import plots
from fnf_tf.evaluation.tables import Table
from fnf_tf.reproduction import paper, report_plots, report_tables
from fnf_tf.reproduction.claims import assess_claims
from fnf_tf.reproduction.results import Results
from fnf_tf.utils import files
from fnf_tf.utils.display import CAVEAT
from fnf_tf.utils.files import Path

REPORT_FILE = "report.md"
_CLAIM_RULES = (
    "Gains are in points of test accuracy, over the seeds that both rows have, with 95% intervals over articles and "
    "seeds. A claim does not hold if an interval lies wholly below the claimed gain. It holds if each gain is as "
    "large as claimed and its interval is above zero. A model generalises if it calls under 20% of each domain's real "
    "articles fake."
)


def write_report(results: Results, directory: Path, skip_reasons: Sequence[str]) -> None:
    """Writes `report.md` and its plots.

    Args:
        results: The study's records. Unfinished rows are reported as not run.
        directory: The output directory.
        skip_reasons: Sentences to show at the top.
    """
    experiment = results.experiment

    def build_paper_table(title: str, published: dict[str, paper.PublishedResult]) -> Table:
        rows = [(experiment.rows[name], result) for name, result in published.items() if name in experiment.rows]
        return report_tables.build_accuracy_table(results, title, rows)

    head_rows = [
        (row, paper.TABLE_6.get(num_heads, paper.PublishedResult(str(num_heads))))
        for num_heads, row in experiment.heads.items()
    ]
    head_images = (
        _write_plot(directory / f"heads_{metric}.svg", report_plots.plot_heads(results, metric))
        for metric in ("accuracy", "loss")
    )
    blocks: list[str | Table] = [
        "# The paper's study, reproduced",
        f"Written by `fnf reproduce` from [results.json](results.json). {CAVEAT}",
        experiment.note and f"**{experiment.note}**",
        *skip_reasons,
        Table("The paper's claims", ["Claim", "At this scale", "Evidence"], assess_claims(results), _CLAIM_RULES),
        *report_tables.build_data_tables(results),
        build_paper_table("Table 4: the methods", paper.TABLE_4)._replace(
            note="Accuracy is in percent, with its standard deviation over seeds. Losses are the class loss alone: "
            "in training, over the last epoch; on validation, at the best checkpoint. The paper's are in brackets."
        ),
        report_tables.build_multitask_table(results),
        build_paper_table("Table 5: pretraining", paper.TABLE_5),
        report_tables.build_accuracy_table(results, "Table 6 and Figure 1: attention heads", head_rows),
        " ".join(head_images).strip(),
        report_tables.build_domain_table(results),
        report_tables.build_few_labels_table(results),
        _write_plot(directory / "few_labels.svg", report_plots.plot_few_labels(results)),
        report_tables.build_few_labels_gain_table(results),
        report_tables.build_pretraining_table(results),
        report_tables.build_sweep_table(results),
    ]
    paragraphs = (_format_markdown_table(block) if isinstance(block, Table) else block for block in blocks)
    files.write_atomically(directory / REPORT_FILE, "\n\n".join(filter(None, paragraphs)) + "\n")


def _write_plot(path: Path, axes: Axes) -> str:
    """Returns the Markdown image link. A plot with no results is not written, and has no link."""
    if not axes.containers:
        return ""
    files.write_atomically(path, plots.render_svg(axes))
    return f"![{axes.get_title('left')}]({path.name})"


def _format_markdown_table(table: Table) -> str:
    if not table.rows:
        return f"## {table.title}\n\nNot run."
    header, *rows = ([_escape_markdown(cell) for cell in row] for row in (table.header, *table.format_cells()))
    lines = "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))
    return f"## {table.title}\n\n{lines}\n\n{_escape_markdown(table.note)}".rstrip()


def _escape_markdown(text: str) -> str:
    """Top words and domain names come from users' files."""
    return re.sub(r"[\\`*|<>\[\]]", r"\\\g<0>", text)
