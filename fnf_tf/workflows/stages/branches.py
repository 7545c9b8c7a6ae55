"""The one or two models of a detector, each with the text that it reads."""

import dataclasses
import logging
from typing import Any

import numpy as np

from fnf_tf import experiments
from fnf_tf.config.runs import FinetuneConfig
from fnf_tf.config.training import PretrainTrainingConfig
from fnf_tf.data.labelled.augmentation import SoftCrops, add_prefixes, add_soft_crops
from fnf_tf.data.labelled.examples import Examples
from fnf_tf.data.pipelines.tokens import tokenize_sentences
from fnf_tf.evaluation.shortcuts import is_length_shortcut
from fnf_tf.models.registry import FAMILIES
from fnf_tf.models.storage import StoredModel
from fnf_tf.tokenization.preprocessing import TextCleaner
from fnf_tf.tokenization.tokenizer import Tokenizer
from fnf_tf.tokenization.vocabulary_training import learn_vocabulary
from fnf_tf.training.cluster import Cluster
from fnf_tf.training.loop import Trainer
from fnf_tf.utils import bundled
from fnf_tf.utils.errors import UserError
from fnf_tf.workflows.stages import initial_model, trainers
from fnf_tf.workflows.stages.reduction import reduce_model

logger = logging.getLogger(__name__)

# The LM stage takes the classifier's optimizer, and has its own values for the rest.
_SHARED_LM_STAGE_OPTIONS = (
    *("seed", "schedule", "warmup_fraction", "beta_1", "beta_1_dip", "beta_2", "epsilon", "bias_correction"),
    *("clip_norm", "unigram_bias", "masking"),
)
_OWN_LM_STAGE_OPTIONS = ("epochs", "batch_size", "sequence_length", "learning_rate", "weight_decay")


@dataclasses.dataclass(frozen=True)
class Branch:
    """A model that is ready to train.

    Args:
        config: Its settings.
        initial: Its initial weights, classes and text cleaner.
        train: The cleaned training rows.
        validation: The cleaned validation rows.
        is_extra: Which training rows came from `--extra_data`.
        crops: Cleaned crops of the training rows, if a teacher has labelled any.
    """

    config: FinetuneConfig
    initial: StoredModel
    train: Examples
    validation: Examples
    is_extra: np.ndarray
    crops: SoftCrops | None = None

    def create_trainer(self, cluster: Cluster, rows: np.ndarray | None = None) -> Trainer[Examples]:
        """Returns a trainer of the classifier on the given training `rows`, or on all of them."""
        examples, config = self.select_examples(rows), self.config
        return trainers.create_trainer(self.initial, config.training_config, *examples, cluster, config.execution)

    def select_examples(self, rows: np.ndarray | None = None) -> tuple[Examples, Examples]:
        """Returns the weighted training examples of `rows`, with any prefixes and crops, and those of validation."""
        training_config = self.config.training_config
        weights = np.where(self.is_extra, training_config.extra_weight, 1).astype(np.float32)
        train, validation = dataclasses.replace(self.train, sample_weights=weights), self.validation
        rows = np.arange(len(train.texts)) if rows is None else rows
        train = train.select_rows(rows)
        if self._balances_classes:
            train, validation = train.balance_classes(), validation.balance_classes()
        # Prefixes undo a length shortcut. Where there is none, they cost accuracy on whole articles.
        if training_config.num_prefixes and self._has_length_shortcut():
            logger.info("Length predicts the class, so %s trains on prefixes too.", self.initial.config.family)
            train = add_prefixes(
                train, training_config.num_prefixes, training_config.prefix_weight, training_config.seed
            )
        if self.crops:
            train = add_soft_crops(train, rows, self.crops, training_config.teacher_weight)
        return train, validation

    def add_crops(self, crops: SoftCrops) -> "Branch":
        """Returns the branch that trains on the raw `crops` too."""
        return dataclasses.replace(self, crops=crops._replace(texts=self.initial.text_cleaner.clean_texts(crops.texts)))

    def create_lm_trainer(self, cluster: Cluster) -> Trainer[Any]:
        """Returns a trainer of the language model alone, on the training text."""
        assert self.initial.vocabulary
        training_config, tokenizer = self.config.training_config, Tokenizer(self.initial.vocabulary)
        lm_config = PretrainTrainingConfig(
            **{name: getattr(training_config, name) for name in _SHARED_LM_STAGE_OPTIONS},
            **{name: getattr(training_config, f"lm_stage_{name}") for name in _OWN_LM_STAGE_OPTIONS},
        )
        train, validation = (tokenize_sentences(tokenizer, split.texts) for split in (self.train, self.validation))
        language_model = dataclasses.replace(self.initial, classes=())
        return trainers.create_trainer(language_model, lm_config, train, validation, cluster, self.config.execution)

    @property
    def _balances_classes(self) -> bool:
        """A run of preprocessing version 2 resumes with the unweighted classes that it started with."""
        return self.initial.text_cleaner.folds_case

    def _has_length_shortcut(self) -> bool:
        rows = np.flatnonzero(~self.is_extra)
        if self._balances_classes:
            # Against a large majority class, no rule would gain enough accuracy to count.
            by_class = [rows[self.train.labels[rows] == label] for label in np.unique(self.train.labels[rows])]
            rows = np.concatenate([np.resize(class_rows, max(map(len, by_class))) for class_rows in by_class])
        return is_length_shortcut(self.train.select_rows(rows))


def create_branches(
    config: FinetuneConfig,
    classes: tuple[str, ...],
    train: Examples,
    validation: Examples,
    is_extra: np.ndarray,
    preprocessing_version: int,
    is_cpu: bool = True,
) -> list[Branch]:
    """Returns the run's own model, and its n-gram branch if it has one. `train` and `validation` are raw."""

    def clean_splits(cleaner: TextCleaner) -> tuple[Examples, ...]:
        return tuple(Examples(cleaner.clean_texts(split.texts), split.labels) for split in (train, validation))

    cleaner = TextCleaner(config.training_config.hide_provenance, version=preprocessing_version).fit(train.texts)
    clean_train, clean_validation = clean_splits(cleaner)
    config, initial = _load_initial_model(config, clean_train.texts)
    initial = reduce_model(initial, config.training_config, clean_train.texts, is_cpu)
    initial = dataclasses.replace(initial, classes=classes, text_cleaner=cleaner)
    config = initial_model.clamp_sequence_lengths(config, initial.config)
    branches = [Branch(config, initial, clean_train, clean_validation, is_extra)]
    if branch_config := experiments.resolve_branch_config(config):
        if cleaner.folds_case and branch_config.training_config.hide_provenance != cleaner.hide_provenance:
            cleaner = TextCleaner(branch_config.training_config.hide_provenance).fit(train.texts)
            clean_train, clean_validation = clean_splits(cleaner)
        initial = StoredModel(branch_config.model, None, {}, classes, text_cleaner=cleaner)
        branches.append(Branch(branch_config, initial, clean_train, clean_validation, is_extra))
    return branches


def join_branches(models: list[StoredModel]) -> StoredModel:
    return dataclasses.replace(models[0], ngram_branch=models[1] if len(models) > 1 else None)


def _load_initial_model(config: FinetuneConfig, texts: list[str]) -> tuple[FinetuneConfig, StoredModel]:
    """Returns the config too, which loses its `init` if that is a bundled model of another language."""
    model = initial_model.load_initial_model(config)
    if not FAMILIES[model.config.family].has_vocabulary:
        return config, model
    if not model.vocabulary:
        vocabulary = learn_vocabulary(texts, config.training_config.vocab_size)
        return config, dataclasses.replace(model, vocabulary=vocabulary)
    if mismatch := initial_model.describe_vocabulary_mismatch(model, texts):
        problem = f"The vocabulary of {config.init} fits this text badly: {mismatch}."
        if config.init not in bundled.LANGUAGE_MODELS:
            logger.warning("%s A model pretrained on this language would do better.", problem)
        elif config.training_config.any_family:
            logger.info("%s Learning a vocabulary and a language model from the articles instead.", problem)
            logger.info("--config=multilingual starts from a model of 100 languages, which it downloads (1.1 GB).")
            return _load_initial_model(dataclasses.replace(config, init="none"), texts)
        else:
            raise UserError(f"{problem} Pass --init=none or --config=ngram, or pretrain on this language for --init.")
    return config, model
