"""The JSON of TensorFlow Serving's predict call, and its errors."""

import base64
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import orjson

from fnf_tf.config.constants import MAX_LOGITS_ARTICLES, MAX_REQUEST_ARTICLES

DEFAULT_SIGNATURE = "serving_default"
_INPUT_NAME = "text"

type Outputs = dict[str, np.ndarray]


class ApiError(Exception):
    """An error that is sent as `{"error": message}`.

    Args:
        message: The cause and the fix. It must not quote an article.
        status: The HTTP status code.
    """

    def __init__(self, message: str, status: int = 400) -> None:
        super().__init__(message)
        self.status = status


class QueueFullError(ApiError):
    """More than `--max_queued` articles are waiting."""

    def __init__(self) -> None:
        super().__init__("The queue is full. Try again shortly.", 429)


class PredictRequest(NamedTuple):
    """A validated predict call.

    Args:
        signature: The name of the signature to run.
        texts: The articles, at least one.
        row_format: True for `instances`, whose response has one object per article. False for `inputs`, whose
            response has one list per output.
    """

    signature: str
    texts: list[bytes]
    row_format: bool


def get_max_articles(signature: str) -> int:
    """Returns the number of articles that one request to `signature` may hold."""
    return MAX_LOGITS_ARTICLES if signature == "logits" else MAX_REQUEST_ARTICLES


def parse_request(body: bytes) -> PredictRequest:
    """Parses a predict call.

    Args:
        body: The request body, such as `b'{"instances": ["Ayon sa pulisya, ..."]}'`.

    Raises:
        ApiError: If the body is malformed or has too many articles.
    """
    try:
        request = orjson.loads(body)
    except orjson.JSONDecodeError as error:
        raise ApiError(f"JSON Parse error: {error.msg} at offset: {error.pos}") from None
    if not isinstance(request, dict) or ("instances" in request) == ("inputs" in request):
        raise ApiError("Expecting a JSON object with one of the keys 'instances' and 'inputs'.")
    signature, row_format = request.get("signature_name", ""), "instances" in request
    if not isinstance(signature, str):
        raise ApiError("'signature_name' must be a string.")
    key = "instances" if row_format else "inputs"
    values = request[key] if row_format else _unwrap_named_input(request[key])
    if not isinstance(values, list) or not values:
        raise ApiError(f"Expecting '{key}' to be a list with at least one article.")
    if len(values) > get_max_articles(signature):
        raise ApiError(f"The request has {len(values)} articles, and the limit is {get_max_articles(signature)}.")
    if row_format and _is_named_input(values[0]):
        if not all(map(_is_named_input, values)):
            raise ApiError("Expecting all 'instances' to be objects, or none of them.")
        values = list(map(_unwrap_named_input, values))
    texts = [_decode_text(value, index) for index, value in enumerate(values)]
    return PredictRequest(signature or DEFAULT_SIGNATURE, texts, row_format)


def build_response(outputs: Outputs, row_format: bool) -> dict[str, Any]:
    """Arranges outputs as TensorFlow Serving does, which omits the name of a signature's only output.

    Args:
        outputs: Arrays of shape `(batch_size, ...)`, by output name.
        row_format: See `PredictRequest`.
    """
    columns = {name: values.tolist() if values.dtype == object else values for name, values in outputs.items()}
    content: Any = columns
    if len(columns) == 1:
        (content,) = columns.values()
    elif row_format:
        content = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    return {"predictions" if row_format else "outputs": content}


def encode_json(value: Any) -> bytes:
    """Serializes `value`, which may contain NumPy arrays and UTF-8 bytes."""
    return orjson.dumps(value, bytes.decode, orjson.OPT_SERIALIZE_NUMPY)


def encode_json_chunks(value: Any) -> Iterator[bytes]:
    """Yields `encode_json(value)` in chunks of at most one vector."""
    if isinstance(value, dict):
        yield b"{"
        for index, (name, element) in enumerate(value.items()):
            yield (b"," if index else b"") + encode_json(name) + b":"
            yield from encode_json_chunks(element)
        yield b"}"
    elif isinstance(value, list) or np.ndim(value) > 1:
        yield b"["
        for index, element in enumerate(value):
            if index:
                yield b","
            yield from encode_json_chunks(element)
        yield b"]"
    else:
        yield encode_json(value)


def _is_named_input(value: Any) -> bool:
    return isinstance(value, dict) and value.keys() != {"b64"}


def _unwrap_named_input(value: Any) -> Any:
    if not _is_named_input(value):
        return value
    if value.keys() != {_INPUT_NAME}:
        raise ApiError(f"The model has one input, '{_INPUT_NAME}', and the request names others or none.")
    return value[_INPUT_NAME]


def _decode_text(value: Any, index: int) -> bytes:
    if isinstance(value, str):
        return value.encode()
    try:
        return base64.b64decode(value["b64"], validate=True)
    except (TypeError, KeyError, ValueError):
        raise ApiError(f'Failed to process element: {index}. Expecting a string, or {{"b64": "..."}}.') from None
