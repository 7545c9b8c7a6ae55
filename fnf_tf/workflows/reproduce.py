"""The `reproduce` command: runs the steps of the paper's study in order, and writes its report."""

import csv
import gc
import hashlib
import logging
import pkgutil
from collections.abc import Callable, Iterable
from typing import Any, TextIO

import numpy as np

from fnf_tf import experiments, runtime
from fnf_tf.config import options
from fnf_tf.config.corpus import PrepareConfig
from fnf_tf.config.evaluation import AuditConfig, EvaluateConfig
from fnf_tf.config.reproduction import ReproduceConfig
from fnf_tf.config.runs import ExportConfig
from fnf_tf.config.tables import TableOptions
from fnf_tf.data.io.articles import Article
from fnf_tf.data.loading import load_training_set, load_with_known_classes
from fnf_tf.reproduction.experiment_config import load_experiment_config
from fnf_tf.reproduction.plan import Plan, Step
from fnf_tf.reproduction.report import REPORT_FILE, write_report
from fnf_tf.reproduction.results import Results, encode_correctness
from fnf_tf.utils import bundled, files
from fnf_tf.utils.errors import UserError
from fnf_tf.utils.files import Path

logger = logging.getLogger(__name__)

_CONFIG_CLASSES: dict[str, type[options.Options]] = {
    "audit": AuditConfig,
    "prepare": PrepareConfig,
    "export": ExportConfig,
    "evaluate": EvaluateConfig,
}


def reproduce(
    config: ReproduceConfig, output: TextIO, before_step: Callable[[], None] = lambda: None
) -> dict[str, Any]:
    """Runs a study's remaining steps, and rewrites `results.json` and `report.md` after each.

    Example: `workflows.reproduce(ReproduceConfig(scale="tiny", data="articles.csv"), sys.stdout)`.

    Args:
        config: The study, its inputs and the output directory.
        output: The stream to print the remaining steps to, as shell commands.
        before_step: Called before each step.

    Returns:
        The content of `results.json`.
    """
    directory = files.get_output_directory(config.output_dir, "reproduce", config.scale)
    experiment = load_experiment_config(config.scale)
    input_hashes = _hash_inputs(config)
    if config.dry_run:
        results = Results(experiment, directory)
        _print_plan(Plan(config, results, directory), output)
        return results.records
    with files.lock_directory(directory):
        results = Results(experiment, directory)
        _record_inputs(results, input_hashes, directory)
        plan = Plan(config, results, directory)
        _print_plan(plan, output)
        write_report(results, directory, plan.list_skip_reasons())
        while steps := plan.list_steps():
            before_step()
            remaining_count = len(steps) + len(plan.list_blocked_steps())
            logger.info("\n== %s (%d steps left)", steps[0].format_command_line(), remaining_count)
            runtime.import_tensorflow(config.execution.tpu_name)
            _run_step(steps[0], results)
            write_report(results, directory, plan.list_skip_reasons())
    logger.info("Report: %s", directory / REPORT_FILE)
    return results.records


def _print_plan(plan: Plan, output: TextIO) -> None:
    lines = [f"# {reason}" for reason in plan.list_skip_reasons()]
    lines += [step.format_command_line() for step in plan.list_steps()]
    if blocked_steps := plan.list_blocked_steps():
        lines.append(
            "# These wait for the runs above to select their --learning_rate. Then --dry_run prints them whole."
        )
        lines += [f"# With the rate of {sweep}: {step.format_command_line()}" for sweep, step in blocked_steps]
    output.writelines(f"{line}\n" for line in lines or ["# Every step is finished."])
    output.flush()


def _hash_inputs(config: ReproduceConfig) -> dict[str, str]:
    """Reading the inputs here also reports their errors before hours of training."""
    hashes = {}
    if config.data:
        data = load_training_set(config.data, config.table)
        hashes["data"] = _hash_articles(data.articles)
        if config.domains:
            if not {"real", "fake"} <= set(data.classes):
                raise UserError("--domains needs the classes real and fake. Name them, as in --label_names=real,fake.")
            table = TableOptions(all_labels="real")
            hashes["domains"] = _hash_articles(
                load_with_known_classes(config.domains, table, data.classes, config.domain_column)
            )
    if config.corpus:
        hasher, path = hashlib.sha256(), Path(config.corpus)
        for file in [] if config.corpus in bundled.DATA_SETS else files.walk_files(path) if path.is_dir() else [path]:
            with files.open_to_read(file) as stream:
                hasher.update(hashlib.file_digest(stream, "sha256").digest())  # type: ignore[call-overload]
        hashes["corpus"] = hasher.hexdigest()
    return hashes


def _hash_articles(articles: Iterable[Article]) -> str:
    return files.compute_sha256([(article.text, article.label, article.group) for article in articles])


def _record_inputs(results: Results, input_hashes: dict[str, str], directory: Path) -> None:
    """Raises `UserError` if `directory` holds another report, or a study of other inputs."""
    if not results.records["inputs"] and (directory / REPORT_FILE).exists():
        raise UserError(f"{directory} has its own {REPORT_FILE}. Pass another --output_dir.")
    for name, digest in input_hashes.items():
        if results.records["inputs"].get(name, digest) != digest:
            if name != "domains":
                raise UserError(f"{directory} holds a study of another --{name}. Pass a new --output_dir.")
            # No training depends on the domain articles, so they are only scored again.
            results.records["domains"].clear()
    for name, digest in input_hashes.items():
        results.add_record("inputs", name, digest)


def _run_step(step: Step, results: Results) -> None:
    # Imported on first use, so that --dry_run does not wait for TensorFlow.
    run_workflow = pkgutil.resolve_name(f"{__package__}.{step.command}:{step.command}")
    if step.command in _CONFIG_CLASSES:
        result = run_workflow(options.build_options(_CONFIG_CLASSES[step.command], step.flags))
        if step.command == "audit":
            keys = ("splits", "classes", "top_words", "duplicates", "findings")
            results.add_record("audits", step.name, {key: result[key] for key in keys if key in result})
        elif step.command == "evaluate":
            results.add_record("domains", step.name, result["groups"])
    elif step.run:
        config = experiments.finetune_config(**step.flags)
        metrics = run_workflow(config)
        metrics["training"]["learning_rate"] = config.training_config.learning_rate
        record = {
            "flags": step.run.flags,
            **{key: metrics[key] for key in ("training", "validation", "test")},
            "test_right": encode_correctness(_read_correctness(Path(config.output_dir) / "predictions.csv")),
        }
        results.add_record("runs", step.name, record)
    else:
        metrics = run_workflow(experiments.pretrain_config(**step.flags))
        results.add_record("pretraining", step.name, {"flags": results.experiment.pretraining[step.name], **metrics})
    # Traced graphs hold reference cycles, so only a collection frees them before the next run.
    gc.collect()


def _read_correctness(predictions_path: Path) -> np.ndarray:
    rows = csv.DictReader(predictions_path.read_text("utf-8").splitlines(keepends=True))
    return np.array([row["label"] == row["predicted"] for row in rows])
