"""Parses a study's TOML file into the rows, sweeps and runs that it defines."""

import dataclasses
import tomllib
from collections.abc import Mapping
from typing import Any

from fnf_tf.config.reproduction import SCALES
from fnf_tf.reproduction import paper
from fnf_tf.utils import bundled
from fnf_tf.utils.errors import UserError
from fnf_tf.utils.files import Path

Flags = dict[str, Any]


@dataclasses.dataclass(frozen=True)
class Row:
    """One row of a results table: a training config that is run with one or more seeds.

    Args:
        name: The row's key in the study file.
        flags: Its `finetune` flags.
        init: The name of the pretraining run that initialises it, if any.
        sweep: The name of the sweep that selects its learning rate. If empty, the config's learning rate is used.
        num_seeds: It is run with the seeds from 0 to `num_seeds - 1`.
    """

    name: str
    flags: Flags
    init: str = ""
    sweep: str = ""
    num_seeds: int = 1


@dataclasses.dataclass(frozen=True)
class Run:
    """One `finetune` run.

    Args:
        row: The row that it belongs to.
        seed: Its seed.
        learning_rate: Its learning rate, or None for the config's.
    """

    row: Row
    seed: int
    learning_rate: float | None

    @property
    def name(self) -> str:
        rate_suffix = f"-rate{self.learning_rate:g}" if self.learning_rate else ""
        return f"{self.row.name}{rate_suffix}-seed{self.seed}"

    @property
    def flags(self) -> Flags:
        sample_flags = {"train_rows_seed": self.seed} if "train_rows" in self.row.flags else {}
        rate_flags = {"learning_rate": self.learning_rate} if self.learning_rate else {}
        return {**self.row.flags, **sample_flags, "seed": self.seed, **rate_flags}


@dataclasses.dataclass(frozen=True)
class Sweep:
    """A search for one learning rate that several rows share.

    Args:
        learning_rates: The candidates.
        rows: The rows that are run with each candidate, at seed 0.
    """

    learning_rates: list[float]
    rows: list[Row]

    def list_runs(self, learning_rate: float) -> list[Run]:
        return [Run(row, 0, learning_rate) for row in self.rows]


class ExperimentConfig:
    """A study's pretraining runs, rows and sweeps.

    Args:
        study: A parsed TOML file, in the format of `configs/studies/small.toml`.

    Raises:
        ValueError: If a sweep is empty, or a row refers to an undefined sweep or pretraining run.
    """

    def __init__(self, study: Mapping[str, Any]) -> None:
        self.note: str = study.get("note", "")
        self.prepare: Flags = study.get("prepare", {})
        self.pretraining: dict[str, Flags] = study.get("pretrain", {})
        common_flags = study.get("flags", {})
        self.rows = {name: _parse_row(name, {**common_flags, **flags}) for name, flags in study["rows"].items()}
        self.sweeps = {
            name: Sweep(learning_rates, [row for row in self.rows.values() if row.sweep == name])
            for name, learning_rates in study.get("rates", {}).items()
        }
        self.heads = {
            int(count): self._create_heads_row(count, flags) for count, flags in study.get("heads", {}).items()
        }
        section = study.get("few_labels", {"sizes": []})
        self.few_labels = {
            size: {name: self._create_few_labels_row(name, size, section) for name in section["rows"]}
            for size in section["sizes"]
        }
        if empty_sweeps := [name for name, sweep in self.sweeps.items() if not sweep.learning_rates]:
            raise ValueError(f"rates.{empty_sweeps[0]} is empty")
        for row in (*self.rows.values(), *self.heads.values()):
            if row.init not in ("", *self.pretraining):
                raise ValueError(f"row {row.name} has init={row.init}, which is not under [pretrain]")
            if row.sweep not in ("", *self.sweeps):
                raise ValueError(f"row {row.name} has rates={row.sweep}, which is not under [rates]")

    def list_section_rows(self, section: str) -> list[Row]:
        """Returns the rows that a section of the report needs."""
        if section == "table6":
            return list(self.heads.values())
        if section == "few_labels":
            return [row for rows in self.few_labels.values() for row in rows.values()]
        row_names = {"table4": paper.TABLE_4, "table5": paper.TABLE_5, "domains": paper.DOMAIN_ROWS}.get(section, ())
        return [row for row in self.rows.values() if row.name in row_names]

    def _create_heads_row(self, num_heads: str, overrides: Flags) -> Row:
        base = self.rows["gpt2_multitask"]
        if not overrides:
            return base
        return _parse_row(f"heads{num_heads}", {**base.flags, "init": base.init, "rates": base.sweep, **overrides})

    def _create_few_labels_row(self, name: str, size: int, section: Mapping[str, Any]) -> Row:
        """Each size has its own sweeps, since the best learning rate depends on the number of steps."""
        base = self.rows[name]
        flags = {**base.flags, **section.get("flags", {}), "train_rows": size}
        row = Row(f"{name}-rows{size}", flags, base.init, base.sweep and f"{base.sweep}-rows{size}", section["seeds"])
        if row.sweep:
            self.sweeps.setdefault(row.sweep, Sweep(self.sweeps[base.sweep].learning_rates, [])).rows.append(row)
        return row


def _parse_row(name: str, settings: Flags) -> Row:
    init, sweep, num_seeds = settings.pop("init", ""), settings.pop("rates", ""), settings.pop("seeds", 1)
    return Row(name, settings, init, sweep, num_seeds)


def load_experiment_config(scale: str) -> ExperimentConfig:
    """Loads the bundled study named `scale`, or the TOML file at that path."""
    path = bundled.CONFIGS / "studies" / f"{scale}.toml" if scale in SCALES else Path(scale)
    try:
        return ExperimentConfig(tomllib.loads(path.read_bytes().decode("utf-8-sig")))
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise UserError(
            f"--scale={path} is not a study ({error!r}). Start from a copy of configs/studies/small.toml."
        ) from None
