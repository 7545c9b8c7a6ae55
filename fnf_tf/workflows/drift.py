"""The `drift` command: whether unlabelled articles have moved away from a detector's data."""

import collections
import heapq
import logging
from collections.abc import Iterable, Iterator
from typing import Any

from fnf_tf.config.monitoring import DriftConfig
from fnf_tf.data.io.articles import Article, read_inputs
from fnf_tf.data.labelled.seen_rows import hash_row
from fnf_tf.evaluation.drift import detect_drift
from fnf_tf.evaluation.drift_reference import DriftReference
from fnf_tf.evaluation.drift_tables import format_drift_summary
from fnf_tf.inference.detector import Detector
from fnf_tf.tokenization.plain import is_blank
from fnf_tf.utils import files
from fnf_tf.utils.errors import UserError

logger = logging.getLogger(__name__)


def drift(config: DriftConfig) -> dict[str, Any]:
    """Compares unlabelled articles with the reference statistics in a detector's export.

    Example: `workflows.drift(DriftConfig(files="this_week.csv"))["drift"]`.

    Args:
        config: The articles and the detector.

    Returns:
        What `--format=json` prints. `drift` says whether to act, and `summary` says so in one line.
    """
    detector = Detector.load(config.model)
    reference = DriftReference.load(detector.directory / files.EXTRAS)
    if not reference:
        raise UserError(
            f"{detector.directory} has no reference statistics for drift, as an earlier release trained it. To add "
            "them, repeat its `fnf finetune` command: with the same --output_dir, that does not train again."
        )
    counts = collections.Counter[str]()
    distinct = _hash_distinct_texts(read_inputs(config.files, config.table, config.lines), counts)
    # The lowest hashes are a uniform sample, whatever the order of the input.
    texts = [text for _, text in heapq.nsmallest(config.max_articles, distinct)]
    if not texts:
        raise UserError("Every article is empty. Check the files and --text_column.")
    left_out = {
        "empty": counts["empty"],
        "duplicates": counts["duplicates"],
        "not_sampled": counts["distinct"] - len(texts),
    }
    logger.info("Scoring %d articles.", len(texts))
    result = detect_drift(reference, texts, detector.predict(texts), config.min_shift)
    model = config.model or "the bundled detector"
    return {"summary": format_drift_summary(result), **result, "left_out": left_out, "model": model}


def _hash_distinct_texts(articles: Iterable[Article], counts: collections.Counter[str]) -> Iterator[tuple[str, str]]:
    """Yields hashes and texts, and fills in `counts`. The test assumes independent articles, which repeats are not."""
    seen_hashes: set[str] = set()
    for article in articles:
        text_hash = hash_row(article.text)
        kind = "empty" if is_blank(article.text) else "duplicates" if text_hash in seen_hashes else "distinct"
        counts[kind] += 1
        if kind == "distinct":
            seen_hashes.add(text_hash)
            yield text_hash, article.text
