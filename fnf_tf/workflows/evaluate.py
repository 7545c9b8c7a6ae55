"""The `evaluate` command: metrics and an HTML report for a detector on labelled articles."""

import logging
from typing import Any

import numpy as np

from fnf_tf.config.evaluation import EvaluateConfig
from fnf_tf.config.verdicts import VerdictOptions
from fnf_tf.data.labelled.dataset import LabelledSet
from fnf_tf.data.labelled.labels import clean_label
from fnf_tf.data.labelled.seen_rows import SeenRows
from fnf_tf.data.loading import load_with_known_classes
from fnf_tf.evaluation.detector_evaluation import evaluate_detector
from fnf_tf.evaluation.evaluation_report import render_evaluation_report
from fnf_tf.inference.detector import Detector
from fnf_tf.utils import files
from fnf_tf.utils.display import CAVEAT
from fnf_tf.utils.errors import UserError

logger = logging.getLogger(__name__)


def evaluate(config: EvaluateConfig) -> dict[str, Any]:
    """Evaluates a detector on the articles that it was not trained on, and writes `report.html`.

    Example: `workflows.evaluate(EvaluateConfig(data="articles.csv"))["recall_by_class"]`.

    Args:
        config: The detector, the data and the output directory.

    Returns:
        The metrics that `--format=json` prints.
    """
    report_path = files.get_output_directory(config.output_dir, "evaluate", config.model, config.data) / "report.html"
    detector = Detector.load(config.model)
    positive_class = _choose_positive_class(config.positive_class, detector)
    articles = load_with_known_classes(config.data, config.table, detector.classes, config.group_column)
    seen_rows = SeenRows.load(detector.directory / files.EXTRAS)
    is_trained, is_leaked = (seen_rows or SeenRows([], [])).find_seen_rows([article.text for article in articles])
    if is_trained.all():
        raise UserError(f"The model was trained on all {len(articles):,} rows of {config.data}. Pass other articles.")
    data = LabelledSet(articles, detector.classes).select_rows(np.flatnonzero(~is_trained))
    logger.info("Scoring %d articles.", len(data.articles))
    result = {
        "model": config.model or "the bundled detector",
        "data": config.data,
        "caveat": CAVEAT,
        "trained_rows_left_out": int(is_trained.sum()) if seen_rows else None,
        **evaluate_detector(
            detector.predict, data, is_leaked[~is_trained], config.stress_articles, positive_class, config.prevalence
        ),
        "report": str(report_path),
    }
    with files.stage_file(report_path) as stream:
        stream.write(render_evaluation_report(result).encode())
    logger.info("Report: %s", report_path)
    return result


def _choose_positive_class(given: str, detector: Detector) -> str | None:
    name = clean_label(given) or detector.metadata.get("positive_class") or VerdictOptions.positive_class
    if given and name not in detector.classes:
        raise UserError(f"--accusing_class={given} is not a class. Choose from {', '.join(detector.classes)}.")
    return name if name in detector.classes else None
