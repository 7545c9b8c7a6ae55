"""A calibrated model to a finished run: its test, its export, and the files that record them."""

import dataclasses
import logging
from collections.abc import Sequence
from typing import Any

import numpy as np

from fnf_tf.config.runs import FinetuneConfig
from fnf_tf.data.io.spreadsheets import format_csv_line
from fnf_tf.data.labelled import splits
from fnf_tf.data.labelled.dataset import LabelledSet
from fnf_tf.data.labelled.examples import Examples
from fnf_tf.data.labelled.seen_rows import SeenRows
from fnf_tf.evaluation.metrics import compute_brier_score, compute_classification_metrics
from fnf_tf.evaluation.outcomes import Outcomes
from fnf_tf.exporting.cards import CARD_FILE, UNRELIABLE_NOTICE, format_model_card
from fnf_tf.exporting.raw_scores import RawScores, ScoreExtractor
from fnf_tf.exporting.saved_model import write_saved_model
from fnf_tf.exporting.verdicts import compute_verdicts
from fnf_tf.inference.predictions import parse_predictions
from fnf_tf.inference.versions import RUN_EXPORTS
from fnf_tf.models.storage import StoredModel
from fnf_tf.training.centroids import Centroids
from fnf_tf.utils import files
from fnf_tf.utils.display import format_percent, replace_control_characters
from fnf_tf.utils.files import Path
from fnf_tf.workflows.stages.drift_reference import write_drift_reference
from fnf_tf.workflows.stages.versions import ModelSource

logger = logging.getLogger(__name__)


def evaluate_model(
    model: StoredModel,
    extractor: ScoreExtractor,
    validation_scores: RawScores,
    data: LabelledSet,
    split_names: np.ndarray,
    metrics: dict[str, Any],
    directory: Path,
) -> tuple[StoredModel, Outcomes]:
    """Adds to `metrics` the figures of the very graph that is exported, so they are those that its users get.

    It also writes the drift reference, which needs the same scores, in `directory`.

    Returns:
        The model, marked unreliable if it tests no better than chance, and its outcomes on the test rows.
    """
    validation, test = (
        data.to_examples(np.flatnonzero(split_names == name)) for name in (splits.VALIDATION, splits.TEST)
    )
    test_scores = extractor.score_texts(test.texts)
    outcomes, test_metrics = _compute_metrics(model, test, test_scores)
    # The test rows choose nothing. They can only withdraw every verdict.
    if test_metrics["balanced_accuracy"] <= 1 / len(model.classes):
        model = dataclasses.replace(model, calibration=dataclasses.replace(model.calibration, is_reliable=False))
        outcomes, test_metrics = _compute_metrics(model, test, test_scores)
    checkpoint_metrics = dict(metrics[splits.VALIDATION])
    if "brier" in checkpoint_metrics:
        checkpoint_metrics["checkpoint_brier"] = checkpoint_metrics.pop("brier")
    metrics[splits.VALIDATION] = {**checkpoint_metrics, **_compute_metrics(model, validation, validation_scores)[1]}
    metrics[splits.TEST] = test_metrics
    metrics["calibration"] = model.calibration.to_dict()
    write_drift_reference(directory, model, data, split_names, validation_scores, test_scores)
    return model, outcomes


def write_run_files(
    config: FinetuneConfig,
    model: StoredModel,
    extractor: ScoreExtractor,
    data: LabelledSet,
    split_names: np.ndarray,
    test_outcomes: Outcomes,
    metrics: dict[str, Any],
    directory: Path,
) -> None:
    """Writes the weights, the split, the test predictions, the card and the export."""
    positive_class = config.verdicts.positive_class.casefold()
    metadata = model.metadata.merge_values(
        **vars(config.metadata), positive_class=positive_class if positive_class in model.classes else None
    )
    model = dataclasses.replace(model, metadata=metadata)
    model.save(directory)
    is_trained_on = np.isin(split_names, [splits.TRAIN, splits.VALIDATION])
    SeenRows.from_split(data.to_examples().texts, is_trained_on, split_names == splits.TEST).save(directory)
    Centroids.fit(model, data.to_examples(np.flatnonzero(split_names == splits.TRAIN))).save(directory)
    _write_row_files(directory, data, split_names, test_outcomes)
    card = format_model_card(metrics, config.config, config.init, config.data, config.training_config.seed)
    files.write_atomically(directory / CARD_FILE, card)
    if config.export:
        extra_files = ModelSource(model, directory).list_extra_files()
        write_saved_model(model, directory / RUN_EXPORTS / "1", extra_files, extractor)


def log_test_summary(metrics: dict[str, Any]) -> None:
    test = metrics[splits.TEST]
    for name in metrics["classes"]:
        precision, recall = (format_percent(test[key][name]) for key in ("precision_by_class", "recall_by_class"))
        logger.info("Test, %s: precision %s, recall %s", replace_control_characters(name), precision, recall)
    interval = " to ".join(map(format_percent, test["accuracy_interval"]))
    logger.info(
        "Test accuracy: %s of %d articles (95%% interval %s)", format_percent(test["accuracy"]), test["n"], interval
    )
    if not metrics["calibration"]["is_reliable"]:
        logger.warning(UNRELIABLE_NOTICE)


def compute_outcomes(model: StoredModel, examples: Examples, scores: RawScores) -> Outcomes:
    """Applies the model's calibration to the `scores` of `examples`."""
    outputs = compute_verdicts(scores, np.zeros(len(examples.labels), bool), model.calibration, model.classes)
    predictions = parse_predictions(examples.texts, {name: values.numpy() for name, values in outputs.items()})
    return Outcomes(list(predictions), examples.labels, model.classes)


def _compute_metrics(model: StoredModel, examples: Examples, scores: RawScores) -> tuple[Outcomes, dict[str, Any]]:
    labels, outcomes = examples.labels, compute_outcomes(model, examples, scores)
    verdicts, brier = outcomes.compute_verdict_metrics(), compute_brier_score(labels, outcomes.probabilities)
    metrics = {
        **compute_classification_metrics(labels, outcomes.predicted, model.classes),
        "brier": brier,
        # A study's results.json holds it under this name.
        "calibrated_brier": brier,
        "coverage": verdicts["coverage"]["value"],
        "verdict_accuracy": verdicts["accuracy"]["value"],
        "verdicts_by_class": {
            name: {verdict: proportion["value"] for verdict, proportion in proportions.items()}
            for name, proportions in verdicts["by_class"].items()
        },
    }
    if model.ngram_branch:
        accuracies = np.mean(scores.logits.argmax(axis=2) == labels[:, None], axis=0).tolist()
        families = [branch.config.family for branch in model.branches]
        metrics["accuracy_by_branch"] = dict(zip(families, accuracies, strict=True))
    return outcomes, metrics


def _write_row_files(directory: Path, data: LabelledSet, split_names: np.ndarray, test: Outcomes) -> None:
    rows = [(article.id, name, article.label) for article, name in zip(data.articles, split_names, strict=True)]
    _write_csv(directory / "split.csv", ["id", "split", "label"], rows)
    test_rows = [(article_id, label) for article_id, split_name, label in rows if split_name == splits.TEST]
    results = zip(test_rows, test.predicted, test.probabilities.tolist(), test.verdicts.tolist(), strict=True)
    _write_csv(
        directory / "predictions.csv",
        ["id", "label", "predicted", *(f"probability_{name}" for name in data.classes), "verdict"],
        [(*row, data.classes[label], *probabilities, verdict) for row, label, probabilities, verdict in results],
    )


def _write_csv(path: Path, header: list[str], rows: Sequence[Sequence[Any]]) -> None:
    files.write_atomically(path, "".join(map(format_csv_line, [header, *rows])))
