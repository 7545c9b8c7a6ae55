"""A prepared corpus to a language model."""

import dataclasses
import logging
import math
from typing import Any, NamedTuple

from fnf_tf.config.constants import PAPER_HELD_OUT_FRACTION
from fnf_tf.config.corpus import PrepareConfig
from fnf_tf.config.runs import PretrainConfig
from fnf_tf.data.corpus.google_records import GoogleRecords
from fnf_tf.data.corpus.shards import Corpus
from fnf_tf.data.labelled.splits import SPLIT_NAMES
from fnf_tf.models.storage import StoredModel
from fnf_tf.tokenization.vocabulary import Vocabulary
from fnf_tf.training import cluster as clusters
from fnf_tf.training import runs
from fnf_tf.utils import bundled, files
from fnf_tf.utils.errors import UserError
from fnf_tf.utils.files import Path
from fnf_tf.workflows.prepare import prepare
from fnf_tf.workflows.stages import trainers
from fnf_tf.workflows.stages.initial_model import load_initial_model

logger = logging.getLogger(__name__)


class _PretrainingData(NamedTuple):
    vocabulary: Vocabulary
    splits: dict[str, Any]
    digest: str
    # By split; empty where the raw text is not known.
    bytes_per_token: dict[str, float]


def pretrain(config: PretrainConfig) -> dict[str, Any]:
    """Trains or resumes a language model.

    Args:
        config: From `experiments.pretrain_config`.

    Returns:
        What it writes to metrics.json.
    """
    directory = files.get_output_directory(config.output_dir, "pretrain", config.config, config.data)
    trainers.log_run_config(config, directory)
    cluster = clusters.connect_cluster(config.execution)
    logger.info("Device: %s", cluster)
    initial = load_initial_model(config)
    path = _prepare_named_corpus(config, directory, cluster) if config.data in bundled.DATA_SETS else Path(config.data)
    if (path / files.CORPUS_MANIFEST).exists():
        data = _read_corpus(config, initial, path)
    else:
        data = _read_google_records(config, initial, path, runs.read_run_config(directory).get("identity", {}))
    initial = dataclasses.replace(
        initial, vocabulary=data.vocabulary, bytes_per_token=data.bytes_per_token.get("train", 0.0)
    )

    train, validation, test = (data.splits[name] for name in SPLIT_NAMES)
    trainer = trainers.create_trainer(initial, config.training_config, train, validation, cluster, config.execution)
    fingerprint = trainers.compute_run_fingerprint(initial, config.training_config, data.digest)
    settings = trainers.resolve_config(config, initial.config)
    with runs.lock_run_directory(directory, fingerprint, trainer.schedule.steps, settings, cluster.is_chief):
        progress = trainer.fit(directory)
        results = {"validation": progress.best, "test": trainer.evaluate(test)}
        metrics = {name: _add_perplexity(result, data.bytes_per_token.get(name)) for name, result in results.items()}
        metrics["training"] = trainers.summarize_training(progress, trainer)
        if cluster.is_chief:
            trainers.replace_weights(initial, trainer).save(directory)
            files.write_json(directory / runs.METRICS_FILE, metrics)
    return metrics


def _read_corpus(config: PretrainConfig, initial: StoredModel, path: Path) -> _PretrainingData:
    corpus = Corpus.open(path)
    if config.vocab:
        raise UserError(f"{path} has its own vocabulary. Leave out --vocab, or pass it to `fnf prepare`.")
    if initial.vocabulary and initial.vocabulary != corpus.vocabulary:
        raise UserError(
            f"{path} and {config.init} have different vocabularies. Run `fnf prepare --vocab={config.init}`."
        )
    digest = files.compute_sha256([corpus.manifest["splits"][name]["sha256"] for name in SPLIT_NAMES])
    splits = {name: corpus.read(name) for name in SPLIT_NAMES}
    return _PretrainingData(
        corpus.vocabulary, splits, digest, {name: corpus.bytes_per_token(name) for name in SPLIT_NAMES}
    )


def _prepare_named_corpus(config: PretrainConfig, directory: Path, cluster: clusters.Cluster) -> Path:
    """Prepares a named data set inside the run directory, so a new machine resumes without another download."""
    target = directory / "corpus"
    if not (target / files.CORPUS_MANIFEST).exists():
        if cluster.name == "multi_worker":
            raise UserError(
                f"Each worker would prepare its own copy. Run `fnf prepare --input={config.data}` once first."
            )
        prepare(
            PrepareConfig(
                input=(config.data,),
                output_dir=str(target),
                vocab_size=config.training_config.vocab_size,
                vocab=config.init,
                validation_fraction=PAPER_HELD_OUT_FRACTION,
                test_fraction=PAPER_HELD_OUT_FRACTION,
            )
        )
    return target


def _read_google_records(
    config: PretrainConfig, initial: StoredModel, path: Path, recorded: dict[str, Any]
) -> _PretrainingData:
    vocabulary = initial.vocabulary
    if config.vocab:
        given = dataclasses.replace(Vocabulary.from_file(Path(config.vocab)), kind="bert")
        if vocabulary and vocabulary.tokens != given.tokens:
            raise UserError(f"{config.vocab} is not the vocabulary of {config.init}. Pass one of them.")
        vocabulary = vocabulary or _infer_casing(given, recorded.get("vocabulary_sha256"))
    if initial.config.family != "bert" or not vocabulary:
        raise UserError(
            f"{path} is not a prepared corpus. Run `fnf prepare --input={path}` first; "
            "or, for Google's BERT records, pass a BERT --config and their --vocab."
        )
    records = GoogleRecords.scan(path, len(vocabulary))
    if recorded.get("data_sha256", records.digest) != records.digest:
        # A run of format version 2 resumes on concatenated shards.
        records = GoogleRecords.scan(path, len(vocabulary), interleave=False)
    if records.length != config.training_config.sequence_length:
        raise UserError(f"The records in {path} have {records.length} tokens. Pass --sequence_length={records.length}.")
    return _PretrainingData(vocabulary, records.split(), records.digest, {})


def _add_perplexity(metrics: dict[str, float], bytes_per_token: float | None) -> dict[str, Any]:
    rates = {"perplexity": math.exp(min(metrics["lm_loss"], 700))}
    if bytes_per_token:
        rates["bits_per_byte"] = metrics["lm_loss"] / math.log(2) / bytes_per_token
    return {**metrics, **rates}


def _infer_casing(vocabulary: Vocabulary, recorded_sha256: str | None) -> Vocabulary:
    """Google's uncased models strip accents too, and their vocabularies have capitals only in special tokens."""
    # A run keeps the casing that it was started with.
    is_cased = vocabulary.digest == recorded_sha256 or vocabulary.has_capitals
    return vocabulary if is_cased else dataclasses.replace(vocabulary, lower_case=True, strip_accents=True)
