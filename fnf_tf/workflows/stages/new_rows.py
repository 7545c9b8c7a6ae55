"""A user's labelled rows, and what an existing detector makes of them. `adapt` and `calibrate` start here."""

import logging
from typing import NamedTuple

import numpy as np

from fnf_tf.config.updating import UpdateConfig
from fnf_tf.data.labelled.dataset import LabelledSet
from fnf_tf.data.labelled.examples import Examples
from fnf_tf.data.labelled.seen_rows import SeenRows, hash_row
from fnf_tf.data.loading import load_with_known_classes
from fnf_tf.evaluation.outcomes import Outcomes
from fnf_tf.utils.errors import UserError
from fnf_tf.utils.files import Path
from fnf_tf.workflows.stages.versions import ModelSource, check_serving_directory

logger = logging.getLogger(__name__)

# Labels look reversed if this many rows, and this many times as many as agree, get another class's verdict.
_MIN_CONTRADICTIONS, _CONTRADICTION_RATIO = 10, 2
# They must also be this fraction of a class's rows. A code is easy to map wrongly; a class's name is not.
_MIN_CODED_FRACTION, _MIN_NAMED_FRACTION = 0.3, 0.75


class NewRows(NamedTuple):
    """Distinct labelled rows, and whether the detector was already trained on each, or on a duplicate of it."""

    examples: Examples
    is_trained: np.ndarray


def load_detector_and_rows(config: UpdateConfig) -> tuple[ModelSource, NewRows]:
    """Loads `--model` and `--data`, once `--output_dir` is known to be usable."""
    check_serving_directory(Path(config.output_dir))
    source = ModelSource.load(config.model)
    if not (classes := source.model.classes):
        raise UserError(f"{config.model} is a language model. Train a detector from it with `fnf finetune --init`.")
    articles = load_with_known_classes(config.data, config.table, classes)
    distinct = {(hash_row(article.text), article.label): article for article in articles}
    if len(distinct) < len(articles):
        logger.warning("Left out %d of the rows for repeating another's text and label.", len(articles) - len(distinct))
    # Sorted by content, so that the order of a file's rows changes no result.
    examples = LabelledSet([distinct[key] for key in sorted(distinct)], classes).to_examples()
    seen_rows = SeenRows.load(source.extras_directory) or SeenRows([], [])
    return source, NewRows(examples, np.logical_or(*seen_rows.find_seen_rows(examples.texts)))


def check_labels(outcomes: Outcomes, config: UpdateConfig) -> None:
    """Raises `UserError` if the labels look reversed, given the detector's `outcomes` on their rows.

    Corrections contradict a detector too. So rows that name their class are refused only if they have two classes.
    """
    is_contradicted = outcomes.has_verdict & ~outcomes.is_correct
    agreement_count = np.sum(outcomes.has_verdict & outcomes.is_correct)
    if config.trust_labels or is_contradicted.sum() < max(_MIN_CONTRADICTIONS, _CONTRADICTION_RATIO * agreement_count):
        return
    class_sizes = np.bincount(outcomes.labels)
    fractions = np.bincount(outcomes.labels, is_contradicted) / np.maximum(class_sizes, 1)
    fractions = fractions[class_sizes >= _MIN_CONTRADICTIONS]
    if config.table.label_names or all(name.isdecimal() for name in outcomes.classes):
        looks_reversed = any(fractions >= _MIN_CODED_FRACTION)
    else:
        looks_reversed = len(fractions) >= 2 and any(fractions >= _MIN_NAMED_FRACTION)
    finding = (
        f"the detector's verdict contradicts {is_contradicted.sum():,} of the {len(outcomes.labels):,} labels in "
        f"{config.data}, and agrees with {agreement_count:,}"
    )
    if looks_reversed:
        raise UserError(
            f"The labels look reversed: {finding}. Check them and --label_names, or pass --trust_labels if the rows "
            "are corrections."
        )
    logger.warning("Check the labels unless the rows are corrections: %s.", finding)
