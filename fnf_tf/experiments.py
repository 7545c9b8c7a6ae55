"""Turns a config file and overrides into the settings of one `pretrain` or `finetune` run."""

import dataclasses
import tomllib
from typing import Any

from fnf_tf.config import options
from fnf_tf.config.runs import FinetuneConfig, PretrainConfig, RunConfig
from fnf_tf.models.registry import FAMILIES
from fnf_tf.utils import bundled
from fnf_tf.utils.errors import UserError
from fnf_tf.utils.files import Path

_MODEL_OPTIONS = set[str]().union(*(family.option_keys for family in FAMILIES.values()))
# An override of the first option would otherwise lose to the config file's value for the others.
_SUPERSEDED_OPTIONS = {"epochs": ("train_steps", "min_train_steps"), "warmup_fraction": ("warmup_steps",)}
# The rates that suit the small models would erase what a public checkpoint knows.
_MAX_IMPORTED_LEARNING_RATE = {"pretrain": 1e-4, "finetune": 5e-5}


def list_bundled_configs() -> list[str]:
    return sorted(path.stem for path in bundled.CONFIGS.glob("*.toml"))


def pretrain_config(config: str = "", **overrides: Any) -> PretrainConfig:
    """Returns the settings of a `pretrain` run.

    Args:
        config: A bundled config's name, or the path of a TOML file.
        **overrides: Values by flag name.

    Example:
        >>> pretrain_config("gpt2_small", data="runs/corpus", train_steps=1000)
    """
    if overrides.get("strategy") == "tpu":
        config = config or "bert_paper"
        overrides.setdefault("data", "wikitext_tl39")
    return _resolve_config(PretrainConfig, "pretrain", config or "gpt2_small", overrides)


def finetune_config(config: str = "best", **overrides: Any) -> FinetuneConfig:
    """Returns the settings of a `finetune` run.

    Args:
        config: A bundled config's name, or the path of a TOML file.
        **overrides: Values by flag name.

    Example:
        >>> finetune_config("gpt2_small", data="full.csv", label_names="real,fake")
    """
    resolved = _resolve_config(FinetuneConfig, "finetune", config, overrides)
    branch = resolve_branch_config(resolved)
    if branch and (branch.model.family != "ngram" or resolved.model.family == "ngram"):
        raise UserError("--ngram_branch joins an ngram config to a neural one. Check both configs.")
    return resolved


def resolve_companion_config(name: str, run: FinetuneConfig) -> FinetuneConfig:
    """Returns the model and hyperparameters of the config `name`, with the data, seed and execution of `run`."""
    companion = _resolve_config(FinetuneConfig, "finetune", name, {"data": run.data, "seed": run.training_config.seed})
    return dataclasses.replace(companion, table=run.table, splitting=run.splitting, execution=run.execution)


def resolve_branch_config(run: FinetuneConfig) -> FinetuneConfig | None:
    if not (name := run.training_config.ngram_branch):
        return None
    # Only this branch learns from --teacher, so the run's weight for it must reach the branch.
    branch, weight = resolve_companion_config(name, run), run.training_config.teacher_weight
    return dataclasses.replace(
        branch, training_config=dataclasses.replace(branch.training_config, teacher_weight=weight)
    )


def _read_config_file(config: str) -> dict[str, dict[str, Any]]:
    names = list_bundled_configs()
    path = bundled.CONFIGS / f"{config}.toml" if config in names else Path(config)
    if not path.is_file():
        raise UserError(f"There is no config {config}. Pass a TOML file, or one of: {', '.join(names)}.")
    try:
        sections = tomllib.loads(path.read_bytes().decode("utf-8-sig"))
    except ValueError as error:
        raise UserError(f"{path} is not valid TOML: {error}. Correct it.") from None
    for name, section in sections.items():
        if name not in ("model", "pretrain", "finetune") or not isinstance(section, dict):
            raise UserError(f"{path} has {name} at its top. Put each setting under [model], [pretrain] or [finetune].")
    return sections


def _is_imported(init: str) -> bool:
    return init.startswith(bundled.HUB_PREFIX) or (bool(init) and bundled.is_hub_directory(Path(init)))


def _resolve_config[Run: RunConfig](
    config_class: type[Run], command: str, config: str, overrides: dict[str, Any]
) -> Run:
    sections = _read_config_file(config)
    values = {**sections.get("model", {}), **sections.get(command, {})}
    for name in overrides.keys() & _SUPERSEDED_OPTIONS.keys():
        values.update(dict.fromkeys(_SUPERSEDED_OPTIONS[name], 0))
    given = {**values, **overrides}
    # A config that names a checkpoint has rates that suit it.
    if _is_imported(str(given.get("init", ""))) and not _is_imported(str(values.get("init", ""))):
        for name in ["learning_rate", *["lm_stage_learning_rate"] * bool(given.get("lm_stage_epochs"))]:
            # A rate in the user's own config file is as deliberate as a flag.
            if config in list_bundled_configs() or name not in values:
                values[name] = min(values.get(name, 1.0), _MAX_IMPORTED_LEARNING_RATE[command])
    values.update(overrides, config=config)

    family = FAMILIES.get(values.get("family", ""))
    if not family:
        choices = ", ".join(FAMILIES)
        raise UserError(f"{config} has family {values.get('family')!r}. Set it under [model] to one of: {choices}.")
    if not family.pretraining_task:
        if command == "pretrain":
            raise UserError(f"{family.name} has no language model to pretrain. Run `fnf finetune --config={config}`.")
        for name in ("lm_weight", "lm_stage_epochs"):
            if values.setdefault(name, 0):
                raise UserError(f"{family.name} has no language-model head. Leave out --{name}.")
    model_values = {name: values.pop(name) for name in _MODEL_OPTIONS & values.keys()}
    for name in model_values.keys() - family.option_keys:
        raise UserError(f"--{name} does not apply to {family.name}. Leave it out.")
    model = options.build_options(family.config_class, model_values)
    overridden = frozenset(_MODEL_OPTIONS & overrides.keys())
    return options.build_options(config_class, values, model=model, overridden=overridden)
