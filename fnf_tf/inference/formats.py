"""Formats predictions line by line: as a table for people, or as JSON Lines or CSV for programs."""

import json
from collections.abc import Callable, Iterable, Iterator

from fnf_tf.data.io.spreadsheets import format_csv_line
from fnf_tf.inference.predictions import Prediction
from fnf_tf.utils.display import CAVEAT, format_excerpt, replace_control_characters

_EXCERPT_LENGTH, _PASSAGE_LENGTH = 48, 100

# Each article's id and text, with its prediction.
Scored = Iterable[tuple[str, str, Prediction]]


def format_jsonl(scored: Scored) -> Iterator[str]:
    """Yields a line of JSON for each article in `scored`."""
    for article_id, _, prediction in scored:
        yield json.dumps({"id": article_id, **prediction.as_dict()}) + "\n"


def format_csv(scored: Scored) -> Iterator[str]:
    """Yields a header, then a CSV record for each article in `scored`."""
    for index, (article_id, _, prediction) in enumerate(scored):
        cells = {"id": article_id, **prediction.as_cells()}
        if not index:
            yield format_csv_line(cells)
        yield format_csv_line(cells.values())


def format_table(scored: Scored) -> Iterator[str]:
    """Yields a header, an aligned line for each article in `scored` and each of its passages, and the caveat."""
    template = ""
    for article_id, text, prediction in scored:
        if not template:
            # Rows are printed before the rest are read, so the first sets the widths, with room for longer ids.
            verdict_width = max(9, *map(len, prediction.probabilities))
            template = f"{{:<{len(article_id) + 3}}}  {{:<{verdict_width}}}  {{:>14}}  {{}}\n"
            yield template.format("ARTICLE", "VERDICT", "PROBABILITY", "OPENING")
        probability = prediction.probabilities[prediction.label]
        detail = prediction.reason.replace("_", " ") if prediction.reason else f"{probability:.1%}"
        cells = (article_id, prediction.verdict, detail, format_excerpt(text, _EXCERPT_LENGTH))
        yield template.format(*map(replace_control_characters, cells))
        for passage in prediction.passages or ():
            excerpt = format_excerpt(passage.text, _PASSAGE_LENGTH)
            yield replace_control_characters(f"    {passage.contribution:+.2f} to {prediction.label}: {excerpt}") + "\n"
    yield f"\n{CAVEAT}\n"


FORMATS: dict[str, Callable[[Scored], Iterator[str]]] = {
    "table": format_table,
    "jsonl": format_jsonl,
    "csv": format_csv,
}
