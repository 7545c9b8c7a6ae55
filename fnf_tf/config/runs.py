"""Settings of `pretrain`, `finetune` and `export`."""

import datetime
import re
from dataclasses import dataclass, field

from fnf_tf.config.constants import LABELLED_DATA_HELP, MODEL_NAME, PRESET_RULES
from fnf_tf.config.execution import Execution
from fnf_tf.config.models import ModelConfig
from fnf_tf.config.options import Options, option
from fnf_tf.config.tables import SplitOptions, TableOptions
from fnf_tf.config.training import FinetuneTrainingConfig, PretrainTrainingConfig, TrainingConfig
from fnf_tf.config.verdicts import VerdictOptions
from fnf_tf.utils.bundled import DATA_SETS
from fnf_tf.utils.errors import UserError
from fnf_tf.utils.files import Path

# The shape of a BCP 47 tag. Its subtags are not checked against the registry.
_LANGUAGE_TAG = re.compile(r"[A-Za-z]{2,3}(-[A-Za-z0-9]{1,8})*")
_PARTIAL_DATE = re.compile(r"(\d{4})(?:-(\d\d)(?:-(\d\d))?)?", re.ASCII)


@dataclass(frozen=True)
class MetadataOptions(Options):
    """What the export tells its users about the training articles."""

    language: str = option("", "The articles' language as a BCP 47 code, such as fil. The export states it.")
    data_end: str = option("", "When the newest article appeared: 2024, 2024-06 or 2024-06-30. The export states it.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.language and not _LANGUAGE_TAG.fullmatch(self.language):
            raise UserError(f"--language={self.language} is not a BCP 47 code. Pass one such as fil, es or pt-BR.")
        if self.data_end and not _is_partial_date(self.data_end):
            raise UserError(f"--data_end={self.data_end} is not an ISO date. Write it as 2024, 2024-06 or 2024-06-30.")


def _is_partial_date(value: str) -> bool:
    if not (match := _PARTIAL_DATE.fullmatch(value)):
        return False
    try:
        datetime.date(*map(int, match.groups("1")))
    except ValueError:
        return False
    return True


@dataclass(frozen=True)
class RunConfig(Options):
    """What `pretrain` and `finetune` share. Each has its own `training_config` class and rules for `data`."""

    model: ModelConfig
    training_config: TrainingConfig = field(metadata={"key": "recipe"})
    execution: Execution = Execution()
    config: str = option("gpt2_small", "A bundled config's name, or a TOML file.")
    data: str = ""
    init: str = option("none", "Initial weights: a run, a bundled model, hf://ID, or none.", **PRESET_RULES)
    output_dir: str = option("", "The run directory; one under runs/ unless given.")
    # The model options that the caller set itself: initial weights may not contradict these.
    overridden: frozenset[str] = frozenset()


@dataclass(frozen=True)
class PretrainConfig(RunConfig):
    training_config: PretrainTrainingConfig = field(metadata={"key": "recipe"})
    data: str = option(
        "",
        "A directory from `fnf prepare`, a directory of Google's BERT records, or a data set's name.",
        required=True,
        exists=True,
        or_names=DATA_SETS[1:],
    )
    vocab: str = option("", "The vocab.txt that Google's BERT records were made with.", exists=True)


@dataclass(frozen=True)
class FinetuneConfig(RunConfig):
    training_config: FinetuneTrainingConfig = field(metadata={"key": "recipe"})
    table: TableOptions = TableOptions()
    splitting: SplitOptions = SplitOptions()
    verdicts: VerdictOptions = VerdictOptions()
    metadata: MetadataOptions = MetadataOptions()
    data: str = option("", LABELLED_DATA_HELP, required=True, exists=True, or_names=DATA_SETS[:1])
    folds: int = option(0, "Also cross-validate in this many folds, beside ngram.")
    export: bool = option(True, "Write the SavedModel. With --noexport, `fnf export` can write it later.")
    teacher: str = option("", "A larger detector of the same split, to distil into the n-gram branch.", exists=True)
    reset_detector: bool = option(False, "Let --init be a detector's run, and keep only its language model.")

    def __post_init__(self) -> None:
        if self.init == MODEL_NAME and not Path(self.init).exists():
            raise UserError(f"--init={self.init} is the bundled detector. To update it, run `fnf adapt`.")
        super().__post_init__()
        if self.teacher and not self.training_config.ngram_branch:
            raise UserError("--teacher trains the n-gram branch, and this config has none. Pass --config=best.")
        if self.folds == 1:
            raise UserError("--folds=1 leaves nothing to train on. Pass 2 or more.")
        if self.folds and (self.splitting.extra_data or self.splitting.train_rows):
            raise UserError("--folds trains and tests on every row. Leave it out to use --extra_data or --train_rows.")


@dataclass(frozen=True)
class ExportConfig(Options):
    model: str = option("", "A finished run's directory, or an exported detector.", required=True, exists=True)
    output_dir: str = option("", "The serving directory to add a version to; one under runs/ unless given.")
    card: str = option("", "A model card of your own, in place of the one that finetune wrote.", exists=True)
    float16: bool = option(False, "Store a pretrained run's weights at half the size.")
    format: str = option(
        "saved_model", "huggingface writes a BERT or GPT-2 for transformers.", choices=("saved_model", "huggingface")
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.format == "huggingface" and (self.float16 or self.card):
            raise UserError("--format=huggingface takes neither --float16 nor --card. Leave them out.")
