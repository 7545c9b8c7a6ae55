"""What `pretrain` and `finetune` share: their log lines, their fingerprint and their trainer."""

import dataclasses
import logging
import math
from typing import Any

from fnf_tf.config import options
from fnf_tf.config.execution import Execution
from fnf_tf.config.models import ModelConfig
from fnf_tf.config.runs import RunConfig
from fnf_tf.config.training import TrainingConfig
from fnf_tf.models.multitask_model import build_model
from fnf_tf.models.storage import StoredModel
from fnf_tf.models.weights import read_weights
from fnf_tf.training.checkpoints import Progress
from fnf_tf.training.cluster import Cluster
from fnf_tf.training.loop import Trainer
from fnf_tf.training.tasks.selection import get_task_class
from fnf_tf.utils.files import Path

logger = logging.getLogger(__name__)

# These set a run's length, which may grow.
_LENGTH_OPTIONS = ("epochs", "train_steps", "min_train_steps")


def log_run_config(config: RunConfig, directory: Path) -> None:
    training_config = config.training_config
    length = (
        f"{training_config.train_steps:,} steps" if training_config.train_steps else f"{training_config.epochs} epochs"
    )
    schedule = f"{length} of {training_config.batch_size} rows at a peak rate of {training_config.learning_rate:g}"
    is_probe = getattr(training_config, "linear_probe", False)
    logger.info("Config: %s, %s", config.config, "a linear head on a frozen encoder" if is_probe else schedule)
    logger.info("Initial weights: %s", "random" if config.init == "none" else config.init)
    logger.info("Data: %s", config.data)
    logger.info("Directory: %s", directory)


def compute_run_fingerprint(initial: StoredModel, training_config: TrainingConfig, data_sha256: str) -> dict[str, Any]:
    """Returns all that distinguishes one run from another. Paths are left out, since files may move."""
    return {
        "data_sha256": data_sha256,
        "starting_weights_sha256": initial.hash_weights(),
        "vocabulary_sha256": initial.vocabulary and initial.vocabulary.digest,
        **{
            key: value
            for key, value in _flatten_settings(initial.config, training_config).items()
            if key not in _LENGTH_OPTIONS
        },
    }


def compute_branch_fingerprint(model: ModelConfig, training_config: TrainingConfig) -> dict[str, Any]:
    return {f"ngram_branch {key}": value for key, value in _flatten_settings(model, training_config).items()}


def resolve_config(config: RunConfig, model: ModelConfig) -> dict[str, Any]:
    """Returns the settings that config.json records, with the architecture that the initial weights decided."""
    settings = options.serialize_options(dataclasses.replace(config, model=model))
    del settings["overridden"]
    return settings


def create_trainer[Data](
    initial: StoredModel,
    training_config: TrainingConfig,
    train: Data,
    validation: Data,
    cluster: Cluster,
    execution: Execution,
) -> Trainer[Data]:
    """Returns a trainer for the family's finetuning task if `initial` has classes, or else for its pretraining."""
    if not initial.vocabulary:
        cluster = cluster.get_host_cluster()
    task_class = get_task_class(initial.config.family, bool(initial.classes))
    with cluster.strategy.scope():
        model = build_model(initial, training_config.seed, "mixed_bfloat16" if cluster.bfloat16 else "float32")
        task = task_class(model, initial.vocabulary, training_config)
    return Trainer(task, train, validation, cluster, execution)


def replace_weights(initial: StoredModel, trainer: Trainer[Any]) -> StoredModel:
    """Returns `initial` with the weights that the trainer's model has now."""
    trained = read_weights(trainer.task.model.get_mutable_weights())
    return dataclasses.replace(initial, weights={**initial.weights, **trained})


def summarize_training(progress: Progress, trainer: Trainer[Any]) -> dict[str, Any]:
    return {
        "parameters": sum(math.prod(variable.shape) for variable in trainer.task.model.trainable_weights),
        "steps": progress.step,
        "steps_per_epoch": trainer.schedule.steps_per_epoch,
        "best_step": progress.best_step,
        "seconds": round(progress.seconds, 1),
        "seconds_per_epoch": round(progress.seconds / progress.step * trainer.schedule.steps_per_epoch, 1),
        **progress.losses,
        "tokens_per_second": round(progress.tokens / progress.seconds),
    }


def _flatten_settings(model: ModelConfig, training_config: TrainingConfig) -> dict[str, Any]:
    settings = {**options.serialize_options(model), **options.serialize_options(training_config)}
    settings.update(settings.pop("masking"))
    return settings
