"""Scores articles, and prints the results or writes them as a spreadsheet."""

import itertools
import logging
import os
from collections.abc import Callable, Iterable, Iterator
from typing import IO, TextIO

from fnf_tf import runtime
from fnf_tf.config.constants import MAX_REQUEST_ARTICLES
from fnf_tf.config.prediction import PredictConfig
from fnf_tf.data.io import outputs, tables
from fnf_tf.data.io.articles import Article, SkippedFile, read_inputs
from fnf_tf.data.io.columns import create_text_column
from fnf_tf.data.io.errors import create_no_articles_error
from fnf_tf.data.io.pipes import batch_with_timeout
from fnf_tf.data.io.rows import merge_headers
from fnf_tf.data.io.urls import is_url
from fnf_tf.inference import annotations
from fnf_tf.inference.formats import FORMATS
from fnf_tf.inference.predictions import Prediction
from fnf_tf.utils.display import CAVEAT
from fnf_tf.utils.errors import UserError
from fnf_tf.utils.files import Path

logger = logging.getLogger(__name__)

_BATCH_TIMEOUT_SECONDS = 0.1
_READ_AHEAD_ITEMS, _READ_AHEAD_CHARACTERS = 10_000, 20_000_000


def predict(config: PredictConfig, output: TextIO) -> None:
    """Writes one result for each article, in input order. Memory does not grow with a streamed input.

    Args:
        config: The articles, the detector and the output format.
        output: Receives the results, unless `config.output` names a file.
    """
    if config.output:
        _write_spreadsheet(config)
        return
    scored = _score_articles(config, [])
    for line in FORMATS[config.format]((article.id, article.text, prediction) for article, prediction in scored):
        output.write(line)
        if config.lines:
            output.flush()


def _score_articles(config: PredictConfig, skipped: list[SkippedFile]) -> Iterator[tuple[Article, Prediction]]:
    if config.text is None:
        articles = read_inputs(config.files, config.table, config.lines, skipped)
    else:
        articles = iter([Article("text", config.text)])
    return _score_items(config, articles, lambda article: article.text)


def _score_items[Item](
    config: PredictConfig, items: Iterator[Item], get_text: Callable[[Item], str]
) -> Iterator[tuple[Item, Prediction]]:
    items = _read_ahead(items, get_text, 1 if config.lines else _READ_AHEAD_ITEMS)
    runtime.import_tensorflow()
    from fnf_tf.inference.detector import Detector

    detector = Detector.load(config.model)
    # The detector waits for a full batch, so a pipe's lines reach it as separate streams.
    streams: Iterable[Iterable[Item]] = (
        batch_with_timeout(items, MAX_REQUEST_ARTICLES, _BATCH_TIMEOUT_SECONDS) if config.lines else [items]
    )
    for stream in streams:
        to_score, to_return = itertools.tee(stream)
        for prediction, item in zip(detector.stream(map(get_text, to_score), config.explain), to_return, strict=True):
            yield item, prediction


def _read_ahead[Item](items: Iterator[Item], get_text: Callable[[Item], str], max_count: int) -> Iterator[Item]:
    """An error in these first items is reported without TensorFlow, which takes seconds and most of a gigabyte."""
    first_items, character_count = [], 0
    for item in itertools.islice(items, max_count):
        first_items.append(item)
        if (character_count := character_count + len(get_text(item))) > _READ_AHEAD_CHARACTERS:
            break
    return itertools.chain(first_items, items)


def _write_spreadsheet(config: PredictConfig) -> None:
    target = Path(config.output)
    suffix, paths = target.suffix.lower(), [Path(name) for name in config.files if not is_url(name)]
    if os.path.realpath(target) in map(os.path.realpath, paths):
        raise UserError(f"--output={target} would replace the table that is being read. Name a new file.")
    is_one_file = len(paths) == len(config.files) == 1 and not paths[0].is_dir()
    table = paths[0] if is_one_file and tables.is_table(paths[0], config.table.encoding) else None
    if suffix not in (".csv", ".xlsx") and not (table and annotations.keeps_workbook(table, suffix)):
        raise UserError(f"--output={target} needs one {suffix} workbook as the input. Name a .xlsx or .csv file.")
    with outputs.open_output(target, config.overwrite) as stream:
        if table:
            _write_table(config, table, suffix, stream)
        else:
            skipped: list[SkippedFile] = []
            annotations.write_article_results(_score_articles(config, skipped), skipped, suffix, stream)
    logger.info("Wrote %s. %s", target, CAVEAT)


def _write_table(config: PredictConfig, path: Path, suffix: str, stream: IO[bytes]) -> None:
    columns = [create_text_column(config.table.text_column)]
    rows = tables.read_rows(path, columns, config.table)
    if not (first_row := next(rows, None)):
        raise create_no_articles_error(path)
    tables.log_text_columns(path, first_row)
    if tables.is_workbook(path) and suffix != ".csv" and not annotations.keeps_workbook(path, suffix):
        own_suffix = annotations.list_output_suffixes(path)[0]
        fix = f"name a {own_suffix} file as --output" if own_suffix != suffix else "save it as .xlsx first"
        logger.warning("%s is converted, and loses its formulas, charts and some formats. To keep them, %s.", path, fix)
    # JSON records may differ in their keys, which takes a pass over the file to collect.
    header = merge_headers(tables.read_rows(path, columns, config.table) if tables.is_json(path) else [first_row])
    scored = _score_items(config, itertools.chain([first_row], rows), lambda row: row.cells["text"])
    annotations.write_annotated_table(path, scored, suffix, stream, header=header)
