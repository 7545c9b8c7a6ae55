"""The remaining steps of a `reproduce` command. Each is equivalent to one shell command."""

import shlex
from collections.abc import Iterator
from typing import NamedTuple

from fnf_tf.config import options
from fnf_tf.config.reproduction import SECTIONS, ReproduceConfig
from fnf_tf.reproduction.experiment_config import Flags, Row, Run
from fnf_tf.reproduction.results import Results
from fnf_tf.utils import files
from fnf_tf.utils.files import Path


class Step(NamedTuple):
    """One `fnf` command.

    Args:
        command: The command's name.
        name: The name of its record in results.json.
        flags: Its flags.
        run: For `finetune`, the run that it performs.
    """

    command: str
    name: str
    flags: Flags
    run: Run | None = None

    def format_command_line(self) -> str:
        return shlex.join(["fnf", self.command, *(_format_flag(name, value) for name, value in self.flags.items())])


class Plan:
    """Derives the remaining steps from the current results.

    Args:
        config: The command's settings.
        results: The study's records, which are read again on every call.
        directory: The study's output directory.
    """

    def __init__(self, config: ReproduceConfig, results: Results, directory: Path) -> None:
        self._config, self._results, self._directory = config, results, directory
        self._experiment, self._sections = results.experiment, config.only or SECTIONS
        self._table_flags = _get_non_default_flags(config.table)
        self._execution_flags = _get_non_default_flags(config.execution)
        is_prepared = bool(config.corpus) and (Path(config.corpus) / files.CORPUS_MANIFEST).exists()
        self._corpus = Path(config.corpus) if is_prepared else directory / "corpus"

    def list_skip_reasons(self) -> list[str]:
        """Returns a sentence for each requested section that lacks an input."""
        config, reasons = self._config, []
        if not config.data:
            return ["Skipped: all but the corpus's statistics, since no --data was given."]
        for section in self._sections:
            pretrained_rows = ", ".join(row.name for row in self._experiment.list_section_rows(section) if row.init)
            if section == "domains" and not config.domains:
                reasons.append("Skipped: domains, since no --domains was given.")
            elif not config.corpus and pretrained_rows:
                reasons.append(f"Skipped in {section}: {pretrained_rows}, since no --corpus was given to pretrain on.")
            elif not config.corpus and section == "data":
                reasons.append("Skipped in data: Table 3, since no --corpus was given.")
        return reasons

    def list_steps(self) -> list[Step]:
        """Returns the steps whose flags are known, in order. More follow once a sweep has finished."""
        return list({(step.command, step.name): step for step in self._generate_steps()}.values())

    def list_blocked_steps(self) -> list[tuple[str, Step]]:
        """Returns `(sweep_name, step)` for each run that waits for a sweep. These steps lack `learning_rate`."""
        rows = {row.name: row for section in self._sections for row in self._list_runnable_rows(section)}.values()
        return [
            (row.sweep, self._create_finetune_step(Run(row, seed, None)))
            for row in rows
            if not self._results.list_runs(row)
            for seed in range(row.num_seeds)
            # The sweep itself runs seed 0 of its rows.
            if self._is_seed_selected(seed) and (seed or row not in self._experiment.sweeps[row.sweep].rows)
        ]

    def _generate_steps(self) -> Iterator[Step]:
        for section in self._sections:
            if section == "data":
                yield from self._generate_audit_steps()
            for row in self._list_runnable_rows(section):
                sweep = self._experiment.sweeps.get(row.sweep)
                sweep_runs = [run for rate in sweep.learning_rates for run in sweep.list_runs(rate)] if sweep else []
                reported_runs = self._results.list_runs(row)[: 1 if section == "domains" else None]
                for run in (*sweep_runs, *(run for run in reported_runs if self._is_seed_selected(run.seed))):
                    if not self._results.get_run_record(run):
                        yield from self._generate_training_steps(run)
                if section == "domains" and reported_runs and self._is_seed_selected(0):
                    yield from self._generate_domain_steps(reported_runs[0])

    def _list_runnable_rows(self, section: str) -> list[Row]:
        config = self._config
        if not config.data or (section == "domains" and not config.domains):
            return []
        return [row for row in self._experiment.list_section_rows(section) if config.corpus or not row.init]

    def _is_seed_selected(self, seed: int) -> bool:
        return not self._config.seeds or seed in map(int, self._config.seeds)

    def _generate_audit_steps(self) -> Iterator[Step]:
        data_flags = {"split": "paper", **self._table_flags}
        for name, path, flags in (("data", self._config.data, data_flags), ("corpus", self._config.corpus, {})):
            if path and name not in self._results.records["audits"]:
                yield Step("audit", name, {"data": path, **flags, "format": "json"})

    def _generate_training_steps(self, run: Run) -> Iterator[Step]:
        if init := run.row.init:
            directory, flags = self._directory / "pretrain" / init, self._experiment.pretraining[init]
            if not (self._results.has_record("pretraining", init, flags) and (directory / "metrics.json").exists()):
                corpus = str(self._corpus)
                if not (self._corpus / files.CORPUS_MANIFEST).exists():
                    prepare_flags = {"input": self._config.corpus, **self._experiment.prepare, "output_dir": corpus}
                    yield Step("prepare", "corpus", prepare_flags)
                path_flags = {"data": corpus, "output_dir": str(directory)}
                yield Step("pretrain", init, {**flags, **self._execution_flags, **path_flags})
        yield self._create_finetune_step(run)

    def _create_finetune_step(self, run: Run) -> Step:
        flags = {
            **run.flags,
            "init": str(self._directory / "pretrain" / run.row.init) if run.row.init else "none",
            "data": self._config.data,
            **self._table_flags,
            **self._execution_flags,
            "export": False,
            "output_dir": str(self._directory / "finetune" / run.name),
        }
        return Step("finetune", run.name, flags, run)

    def _generate_domain_steps(self, run: Run) -> Iterator[Step]:
        if run.name in self._results.records["domains"]:
            return
        run_directory, export_directory = (self._directory / parent / run.name for parent in ("finetune", "exports"))
        if not (export_directory / "1").exists():
            if not (run_directory / "metrics.json").exists():
                yield from self._generate_training_steps(run)
            yield Step("export", run.name, {"model": str(run_directory), "output_dir": str(export_directory)})
        flags = {
            "model": str(export_directory),
            "data": self._config.domains,
            "group_column": self._config.domain_column,
            "all_labels": "real",
            # The report uses only the metrics by group.
            "stress_articles": 0,
            "format": "json",
            "output_dir": str(export_directory),
        }
        yield Step("evaluate", run.name, flags)


def _format_flag(name: str, value: object) -> str:
    if isinstance(value, bool):
        return f"--{'' if value else 'no'}{name}"
    return f"--{name}={','.join(value) if isinstance(value, tuple) else value}"


def _get_non_default_flags(group: options.Options) -> Flags:
    defaults = options.serialize_options(type(group)())
    return {key: value for key, value in options.serialize_options(group).items() if value != defaults[key]}
