"""Reads an uploaded file, and writes it back with predictions. No state is kept between requests."""

import io
import itertools
import threading
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import orjson

from fnf_tf.config.constants import MAX_ARTICLE_BYTES, MAX_UPLOAD_ROWS
from fnf_tf.config.tables import TableOptions
from fnf_tf.data.io import articles, documents, sources, tables
from fnf_tf.data.io.articles import Article, SkippedFile
from fnf_tf.data.io.columns import create_indexed_column
from fnf_tf.data.io.previews import TablePreview, preview_table
from fnf_tf.data.io.virtual_paths import create_memory_file, get_warnings
from fnf_tf.inference import annotations
from fnf_tf.inference.predictions import Prediction
from fnf_tf.serving.rest import ApiError
from fnf_tf.utils.display import CAVEAT
from fnf_tf.utils.errors import UserError
from fnf_tf.utils.files import Path

# Each row of the download repeats it.
_MAX_CAVEAT_LENGTH = 500


class Upload(NamedTuple):
    """A posted form.

    Attributes:
        name: The client's file name, whose suffix selects the format.
        content: The file's bytes.
        fields: The other fields. For a table, `sheet` is a name and `columns` is comma-separated indexes from 0; each
            is chosen automatically if it is empty.
        cancelled: Set when the client has disconnected, to stop reading at the next article.
    """

    name: str
    content: bytes
    fields: Mapping[str, str]
    cancelled: threading.Event


def serialize_error(error: UserError) -> dict[str, Any]:
    """Returns the `code` and `parameters` from which the page words `error` in the user's language."""
    return {"code": error.code or "unreadable_file", "parameters": error.parameters}


def read_articles(upload: Upload) -> dict[str, Any]:
    """Returns the JSON for the page.

    Returns:
        The file's `kind`; its `articles`, each with a `row` and `text`, and an `id` unless it is a table's; the
        `skipped` files of an archive; `warnings` about files that were read in part; a table's `preview`; and the
        download's `formats`. An `error` is returned, and not raised,
        if there is a preview or a skipped file to show with it.
    """
    path = _open_upload(upload)
    kind, preview, error = articles.get_file_kind(path), None, None
    skipped: list[SkippedFile] = []
    entries: list[dict[str, Any]] = []
    try:
        if kind == "table":
            preview = _preview_selection(path, upload)
            entries = [{"row": row.number, "text": row.cells["text"]} for row in _read_rows(path, preview, upload)]
        else:
            found = _read_documents(path, skipped, upload)
            entries = [{"row": row, "id": item.id, "text": item.text} for row, item in enumerate(found, 1)]
    except UserError as cause:
        if not (preview or skipped):
            raise
        error = serialize_error(cause)
    is_workbook = tables.is_workbook(path)
    return {
        "kind": kind,
        # One character past the limit is enough for the export to return too_long.
        "articles": [{**entry, "text": entry["text"][: MAX_ARTICLE_BYTES + 1]} for entry in entries],
        "skipped": [{**file._asdict(), "error": serialize_error(file.error)} for file in skipped],
        "warnings": [{"name": name, "error": serialize_error(warning)} for name, warning in get_warnings(path)],
        "preview": preview and {name: value for name, value in preview._asdict().items() if name != "error"},
        "formats": [
            {"suffix": suffix, "loses_formulas": is_workbook and not annotations.keeps_workbook(path, suffix)}
            for suffix in annotations.list_output_suffixes(path)
        ],
        "error": error,
    }


def write_results(upload: Upload) -> bytes:
    """Returns a table with prediction columns appended, or a list of other files' articles with theirs.

    Args:
        upload: Its fields also have the output's `suffix`; the `caveat`; the `article_count` that `read_articles`
            gave; and `results`, the JSON rows of the predict calls for all the articles or for the first ones.
    """
    path, fields, buffer = _open_upload(upload), upload.fields, io.BytesIO()
    suffix, caveat = fields.get("suffix", ""), fields.get("caveat", CAVEAT)[:_MAX_CAVEAT_LENGTH]
    if suffix not in (suffixes := annotations.list_output_suffixes(path)):
        raise ApiError(f"The field 'suffix' must be one of {', '.join(suffixes)}.")
    if articles.get_file_kind(path) == "table":
        rows = _read_rows(path, _preview_selection(path, upload), upload)
        annotations.write_annotated_table(path, _pair_predictions(rows, fields), suffix, buffer, caveat)
    else:
        skipped: list[SkippedFile] = []
        found = _read_documents(path, skipped, upload)
        annotations.write_article_results(_pair_predictions(found, fields), skipped, suffix, buffer, caveat)
    return buffer.getvalue()


def _open_upload(upload: Upload) -> Path:
    path = create_memory_file(upload.name, upload.content)
    documents.check_supported(path)
    if not upload.name.lower().endswith(articles.UPLOAD_SUFFIXES):
        message = f"{upload.name} cannot be uploaded. Save it as one of {', '.join(articles.UPLOAD_SUFFIXES)}."
        raise UserError(message, "unsupported_format", suffix=sources.get_file_format(path))
    return path


def _preview_selection(path: Path, upload: Upload) -> TablePreview:
    indexes = [index for index in upload.fields.get("columns", "").split(",") if index]
    if not all(index.isdecimal() and len(index) < 10 for index in indexes):
        raise ApiError("The field 'columns' must be indexes from 0, separated by commas.")
    return preview_table(path, upload.fields.get("sheet", ""), list(dict.fromkeys(map(int, indexes))))


def _read_rows(path: Path, preview: TablePreview, upload: Upload) -> list[tables.Row]:
    if preview.error:
        raise preview.error
    columns = [create_indexed_column(preview.column_indexes)]
    return _collect_articles(tables.read_rows(path, columns, TableOptions(sheet=preview.sheet)), upload)


def _read_documents(path: Path, skipped: list[SkippedFile], upload: Upload) -> list[Article]:
    def record_skip(file: SkippedFile) -> None:
        _check_connected(upload)
        skipped.append(file)

    return _collect_articles(articles.read_unlabelled([path], TableOptions(), on_skip=record_skip), upload)


def _collect_articles[Item](items: Iterable[Item], upload: Upload) -> list[Item]:
    collected: list[Item] = []
    for item in items:
        _check_connected(upload)
        if len(collected) == MAX_UPLOAD_ROWS:
            message = f"{upload.name} has over {MAX_UPLOAD_ROWS:,} articles. Split it, or use `fnf predict`."
            raise UserError(message, "too_many_articles", limit=MAX_UPLOAD_ROWS)
        collected.append(item)
    return collected


def _check_connected(upload: Upload) -> None:
    if upload.cancelled.is_set():
        raise ApiError("The client has disconnected.")


def _pair_predictions[Item](items: list[Item], fields: Mapping[str, str]) -> list[tuple[Item, Prediction | None]]:
    try:
        predictions = list(map(_parse_prediction, orjson.loads(fields["results"])))
    except (KeyError, TypeError, ValueError):
        raise ApiError("The field 'results' must be the JSON rows of the predict calls.") from None
    # A PDF that timed out in only one of the two readings would shift the results onto other articles.
    if fields.get("article_count") != str(len(items)) or not 0 < len(predictions) <= len(items):
        raise ApiError("The results do not match the file. Upload it again.")
    return list(itertools.zip_longest(items, predictions))


def _parse_prediction(row: dict[str, Any]) -> Prediction:
    probabilities = dict(zip(row["classes"], map(float, row["probabilities"]), strict=True))
    return Prediction(row["verdict"], row["reason"] or None, row["label"], probabilities)
