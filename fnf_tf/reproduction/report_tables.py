"""The tables of a study's report, with the paper's results beside the study's."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from fnf_tf.evaluation.tables import Table
from fnf_tf.reproduction import paper
from fnf_tf.reproduction.claims import compute_gain
from fnf_tf.reproduction.experiment_config import Row
from fnf_tf.reproduction.results import Results
from fnf_tf.utils.display import format_percent

_NOT_RUN = "not run"
# Each comparison's row and baseline.
_FEW_LABELS_COMPARISONS = {
    "Pretraining, with standard finetuning": ("gpt2", "gpt2_scratch"),
    "Pretraining, with multitask finetuning": ("gpt2_multitask", "gpt2_scratch_multitask"),
    "Pretrained multitask GPT-2 over ngram": ("gpt2_multitask", "ngram"),
}


def list_accuracies(results: Results, row: Row) -> list[float]:
    """Returns the test accuracy of each finished seed, in percent."""
    return [100 * record["test"]["accuracy"] for record in results.list_run_records(row)]


def build_data_tables(results: Results) -> list[Table]:
    """Builds the paper's Tables 1 to 3, for the audits that have finished."""
    audits, tables = results.records["audits"], []
    if data := audits.get("data"):
        rows = [[name, *map(" ".join, words_by_kind.values())] for name, words_by_kind in data["top_words"].items()]
        tables += [
            _build_size_table("Table 1: the labelled articles", {**data["splits"], **data["classes"]}, paper.TABLE_1),
            Table("Table 2: top words", ["Class", "Commonest", "Only in this class"], rows, " ".join(data["findings"])),
        ]
    if corpus := audits.get("corpus"):
        tables.append(_build_size_table("Table 3: the pretraining text", corpus["splits"], paper.TABLE_3))
    return tables


def build_accuracy_table(results: Results, title: str, rows: list[tuple[Row, paper.PublishedResult]]) -> Table:
    """Builds one of the paper's Tables 4 to 6.

    Args:
        results: The study's records.
        title: The table's heading.
        rows: Each row of the study, with the paper's result for it.
    """
    header = ["", "Test accuracy", "Paper's", "Seeds", "Rate", "Training loss", "Validation loss", "Epoch"]
    return Table(title, header, [_build_accuracy_row(results, row, published) for row, published in rows])


def build_multitask_table(results: Results) -> Table:
    experiment, rows = results.experiment, []
    for size, rows_by_name in {"all": experiment.rows, **experiment.few_labels}.items():
        for name in ("bert", "gpt2", "gpt2_scratch"):
            if gain := compute_gain(results, rows_by_name.get(f"{name}_multitask"), rows_by_name.get(name)):
                p_values = ", ".join(f"{p_value:.2g}" for p_value in gain.p_values)
                rows.append([paper.get_title(name), size, str(gain), p_values])
    header = ["Model", "Training articles", "Gain in points (95% interval)", "McNemar's p, by seed"]
    note = "Each pair has the same learning rate and seeds."
    return Table("Multitask against standard finetuning", header, rows, note)


def build_domain_table(results: Results) -> Table:
    by_model = {name: domains for name in paper.DOMAIN_ROWS if (domains := results.get_domain_metrics(name))}
    rows = [
        [
            name,
            metrics["accuracy"]["n"],
            *(_format_false_positive_rates(domains[name]) for domains in by_model.values()),
        ]
        for name, metrics in next(iter(by_model.values()), {}).items()
    ]
    header = ["Domain", "Articles", *map(paper.get_title, by_model)]
    note = "The fraction whose label is fake; in brackets, the fraction whose verdict is."
    return Table("Section 6.3: articles called fake, by domain", header, rows, note)


def build_few_labels_table(results: Results) -> Table:
    few_labels = results.experiment.few_labels
    columns = (*few_labels.values(), results.experiment.rows)
    rows = [
        [
            paper.get_title(name),
            *(_format_mean_and_deviation(list_accuracies(results, column[name])) for column in columns),
        ]
        for name in next(iter(few_labels.values()), {})
    ]
    note = "Each seed draws its own articles. All sizes keep the whole validation set, to choose rates and checkpoints."
    return Table("Test accuracy with few labelled articles", ["Model", *map(str, few_labels), "All"], rows, note)


def build_few_labels_gain_table(results: Results) -> Table:
    few_labels, rows = results.experiment.few_labels, []
    columns = (*few_labels.values(), results.experiment.rows)
    for title, (name, baseline) in _FEW_LABELS_COMPARISONS.items():
        gains = [compute_gain(results, column.get(name), column.get(baseline)) for column in columns]
        if any(gains[:-1]):
            rows.append([title, *(str(gain or _NOT_RUN) for gain in gains)])
    note = "In points, with 95% intervals, over the seeds that both models have."
    return Table("Gains with few labelled articles", ["Gain", *map(str, few_labels), "All"], rows, note)


def build_pretraining_table(results: Results) -> Table:
    rows = [
        [
            name,
            record["training"]["parameters"],
            record["training"]["steps"],
            f"{record['test']['perplexity']:.0f}",
            f"{record['training']['seconds'] / 60:.0f} min",
        ]
        for name, record in results.records["pretraining"].items()
    ]
    note = "BERT's perplexity is on masked tokens, and does not compare with the others."
    return Table("Pretraining", ["Model", "Parameters", "Steps", "Test perplexity", "Time"], rows, note)


def build_sweep_table(results: Results) -> Table:
    rows = []
    for name, sweep in results.experiment.sweeps.items():
        scores = results.compute_sweep_scores(name)
        if entries := [f"{rate:g}: {score:.3f}" for rate, score in scores.items() if score is not None]:
            selected = results.select_learning_rate(name)
            is_at_boundary = selected in (min(sweep.learning_rates), max(sweep.learning_rates))
            rows.append([name, ", ".join(entries), f"{selected:g}{', at an end' * is_at_boundary}" if selected else ""])
    note = "The lowest score is chosen. Where that is at an end of its list, a rate beyond it may be better."
    return Table("Learning rates tried", ["Sweep", "Rate: Brier score on validation", "Chosen"], rows, note)


def _build_size_table(title: str, counts_by_part: Mapping[str, Any], published: Mapping[str, tuple[int, int]]) -> Table:
    rows = [
        [name, counts["documents"], counts["tokens"], counts["distinct_tokens"], *published.get(name, ("", ""))]
        for name, counts in counts_by_part.items()
    ]
    return Table(title, ["Part", "Documents", "Tokens", "Distinct", "Paper's tokens", "Paper's distinct"], rows)


def _build_accuracy_row(results: Results, row: Row, published: paper.PublishedResult) -> list[Any]:
    records = results.list_run_records(row)

    def format_mean(template: str, section: str, *keys: str) -> str:
        """Averages the first of `keys` that each record has."""
        values = [next((record[section][key] for key in keys if key in record[section]), None) for record in records]
        return template.format(np.mean(values)) if values and None not in values else ""  # type: ignore[arg-type]

    def append_published(cell: str, template: str, value: float | None) -> str:
        return f"{cell} ({template.format(value)})".lstrip() if value else cell

    loss_keys = ("class_loss", "pair_loss")
    return [
        published.title,
        _format_mean_and_deviation(list_accuracies(results, row)),
        f"{published.accuracy:.2f}" if published.accuracy else "",
        len(records),
        format_mean("{:g}", "training", "learning_rate"),
        append_published(format_mean("{:.3f}", "training", *loss_keys), "{:.3f}", published.training_loss),
        append_published(format_mean("{:.3f}", "validation", *loss_keys), "{:.3f}", published.validation_loss),
        append_published(format_mean("{:.0f} s", "training", "seconds_per_epoch"), "{} min", published.epoch_minutes),
    ]


def _format_mean_and_deviation(values: list[float]) -> str:
    if not values:
        return _NOT_RUN
    return f"{np.mean(values):.1f}" + (f" ± {np.std(values, ddof=1):.1f}" if len(values) > 1 else "")


def _format_false_positive_rates(metrics: Mapping[str, Any]) -> str:
    return f"{format_percent(1 - metrics['accuracy']['value'])} ({format_percent(metrics['verdicts'].get('fake'))})"
