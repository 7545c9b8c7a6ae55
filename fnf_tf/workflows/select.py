"""The `select` command: a spreadsheet of the articles that are most worth labelling."""

import logging
import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from fnf_tf.config.monitoring import SelectConfig
from fnf_tf.data.io import outputs
from fnf_tf.data.io.articles import Article, read_inputs
from fnf_tf.data.io.rows import Row
from fnf_tf.data.io.spreadsheets import WRITERS, unescape_formula
from fnf_tf.data.labelled.seen_rows import SeenRows
from fnf_tf.evaluation.hashed_vocabulary import split_words
from fnf_tf.evaluation.selection import ArticlePool
from fnf_tf.inference.annotations import append_predictions
from fnf_tf.inference.detector import Detector
from fnf_tf.inference.predictions import Prediction
from fnf_tf.utils import files
from fnf_tf.utils.display import replace_control_characters
from fnf_tf.utils.errors import UserError
from fnf_tf.utils.files import Path

logger = logging.getLogger(__name__)

_HEADER = ("text", "label", "id")
# A text that is too short for a verdict and has fewer words than this is a fragment, such as a menu item.
_MIN_WORD_COUNT = 8


def select(config: SelectConfig) -> dict[str, Any]:
    """Writes the articles that are most worth labelling to a spreadsheet with an empty `label` column.

    Example: `workflows.select(SelectConfig(files="new.csv", count=100, output="to_label.xlsx"))["ids"]`.

    Args:
        config: The articles, the detector, the count and the output file.

    Returns:
        The `output` file and the `ids` of its rows; the number of `articles` that were read; and how many of those
        were `unusable`, already `trained` on, or `duplicates` of another.
    """
    target = Path(config.output)
    if os.path.realpath(target) in map(os.path.realpath, config.files):
        raise UserError(f"--output={target} would replace the table that is being read. Name a new file.")
    outputs.check_overwrite(target, config.overwrite)
    articles = list(read_inputs(config.files, config.table, config.lines))
    detector = Detector.load(config.model)
    logger.info("Scoring %d articles.", len(articles))
    scored = zip(articles, detector.stream(article.text for article in articles), strict=True)
    usable = [(article, prediction) for article, prediction in scored if _is_usable(article.text, prediction)]
    if not usable:
        raise UserError("Every article is empty, too short or too long. Check the files and --text_column.")
    rows, counts = _select_rows(usable, SeenRows.load(detector.directory / files.EXTRAS), config.count)
    counts = {"articles": len(articles), "unusable": len(articles) - len(usable), **counts}
    selected = [usable[row] for row in rows]
    _write_sheet(selected, target, config.overwrite)
    _log_summary(counts, len(rows), config, detector.classes)
    return {"output": str(target), "ids": [article.id for article, _ in selected], **counts}


def _is_usable(text: str, prediction: Prediction) -> bool:
    # `unreliable_model` takes the place of `too_short`, so a text without words needs a check of its own.
    min_word_count = _MIN_WORD_COUNT if prediction.reason == "too_short" else 1
    return prediction.reason != "too_long" and len(split_words(text)) >= min_word_count


def _select_rows(
    scored: Sequence[tuple[Article, Prediction]], seen_rows: SeenRows | None, count: int
) -> tuple[list[int], dict[str, int]]:
    texts = [article.text for article, _ in scored]
    is_trained = np.logical_or(*seen_rows.find_seen_rows(texts)) if seen_rows else np.zeros(len(texts), bool)
    if is_trained.all():
        raise UserError(f"The detector was trained on all {len(texts):,} usable articles. Pass newer ones.")
    pool = ArticlePool(texts)
    probabilities = np.array([list(prediction.probabilities.values()) for _, prediction in scored])
    groups = pool.duplicate_groups[~is_trained]
    counts = {"trained": int(is_trained.sum()), "duplicates": len(groups) - len(np.unique(groups))}
    return pool.select_rows(probabilities, count, is_trained), counts


def _write_sheet(selected: Sequence[tuple[Article, Prediction]], target: Path, overwrite: bool) -> None:
    suffix, rows = target.suffix.lower(), []
    for article, prediction in selected:
        # The xlsx writer escapes nothing, but the reader removes a leading quote that looks like an escape.
        needs_escape = suffix == ".xlsx" and unescape_formula(article.text) != article.text
        rows.append((Row(0, {}, ("'" * needs_escape + article.text, None, article.id), _HEADER), prediction))
    with outputs.open_output(target, overwrite) as stream:
        WRITERS[suffix](append_predictions(rows, _HEADER), stream)


def _log_summary(counts: dict[str, int], row_count: int, config: SelectConfig, classes: Sequence[str]) -> None:
    descriptions = {"unusable": "empty, too short or too long", "trained": "trained on", "duplicates": "duplicates"}
    if excluded := [f"{counts[key]:,} {description}" for key, description in descriptions.items() if counts[key]]:
        logger.info("Left out: %s.", "; ".join(excluded))
    if row_count < config.count:
        logger.warning("--count=%d exceeds the %d distinct articles that need a label.", config.count, row_count)
    logger.info(
        "Wrote %d of the %d articles to %s. Fill in its label column (%s), and pass it to `fnf adapt` as --data.",
        row_count,
        counts["articles"],
        config.output,
        replace_control_characters(", ".join(classes)),
    )
