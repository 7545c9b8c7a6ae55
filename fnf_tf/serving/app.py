"""The HTTP routes: TensorFlow Serving's REST API, the page and its uploads."""

import asyncio
import logging
import pathlib
import threading
from collections.abc import Awaitable, Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from aiohttp import web
from aiohttp.http_exceptions import HttpProcessingError
from aiohttp.typedefs import Handler
from prometheus_client.aiohttp import make_aiohttp_handler

from fnf_tf.config.constants import MAX_REQUEST_BYTES, MAX_UPLOAD_BYTES, MODEL_NAME
from fnf_tf.serving import hosts, uploads
from fnf_tf.serving.backends import Backend, create_json_response
from fnf_tf.serving.metrics import Metrics
from fnf_tf.serving.rest import ApiError, parse_request
from fnf_tf.utils.errors import UserError

logger = logging.getLogger(__name__)

_PAGE_DIRECTORY = pathlib.Path(__file__).parent / "page"
_MODEL_ROUTE = r"/v1/models/{name:[^/:]+}{version:(/versions/\d+|/labels/\w[\w-]*)?}"
_RESPONSE_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    # Under no-referrer, a browser may send the page's own requests with `Origin: null`.
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",
}
# Each upload is held in memory while it is read.
_MAX_CONCURRENT_UPLOADS = 4
# The allowance for the predictions that the page posts with a file: 10,000 rows of about 50 classes.
_MAX_RESULTS_BYTES = 20_000_000


def create_app(backend: Backend, metrics: Metrics, allowed_hosts: Collection[str]) -> web.Application:
    """Builds the application.

    Args:
        backend: Answers the model's routes.
        metrics: Records the requests, and is served at /metrics.
        allowed_hosts: The names, besides loopback, that the Host and Origin headers may have. `*` allows any.
    """

    @web.middleware
    async def reject_foreign_requests(request: web.Request, handler: Handler) -> web.StreamResponse:
        hosts.validate_headers(request.headers.get("Host"), request.headers.get("Origin"), allowed_hosts)
        return await handler(request)

    routes = _Routes(backend, metrics)
    app = web.Application(
        middlewares=[metrics.record_duration, _convert_errors_to_json, reject_foreign_requests],
        client_max_size=MAX_REQUEST_BYTES,
    )
    app.cleanup_ctx.append(backend.manage_lifecycle)
    app.on_response_prepare.append(_add_headers)
    app.add_routes(
        [
            web.get(_MODEL_ROUTE, routes.get_status, name="status"),
            web.get(f"{_MODEL_ROUTE}/metadata", routes.get_metadata, name="metadata"),
            web.post(f"{_MODEL_ROUTE}:predict", routes.predict, name="predict"),
            web.get("/healthz", routes.get_health, name="health"),
            web.get("/metrics", make_aiohttp_handler(metrics.registry), name="metrics"),
            web.post("/spreadsheet/articles", routes.read_articles, name="upload"),
            web.post("/spreadsheet/results", routes.write_results, name="download"),
            web.get("/", routes.get_page),
            web.static("/page", _PAGE_DIRECTORY),
        ]
    )
    return app


class _Routes:
    def __init__(self, backend: Backend, metrics: Metrics) -> None:
        self._backend, self._metrics = backend, metrics
        self._upload_semaphore = asyncio.Semaphore(_MAX_CONCURRENT_UPLOADS)
        # A disconnect releases the semaphore while its thread still runs, so the threads have their own limit.
        self._upload_executor = ThreadPoolExecutor(_MAX_CONCURRENT_UPLOADS, "upload")

    async def get_status(self, request: web.Request) -> web.Response:
        return await self._backend.get_status(_get_version_path(request))

    async def get_metadata(self, request: web.Request) -> web.Response:
        return await self._backend.get_metadata(_get_version_path(request))

    async def predict(self, request: web.Request) -> web.Response:
        version_path = _get_version_path(request)
        body = await _read_body(MAX_REQUEST_BYTES, request, web.Request.read)
        predict_request = parse_request(body)
        self._metrics.queued_articles.inc(len(predict_request.texts))
        try:
            response = await self._backend.predict(version_path, predict_request, body)
        finally:
            self._metrics.queued_articles.dec(len(predict_request.texts))
        self._metrics.record_prediction(request, predict_request, response)
        return response

    async def get_health(self, _: web.Request) -> web.Response:
        status = await self._backend.get_status("")
        if status.status != 200 or b'"AVAILABLE"' not in status.body:  # type: ignore[operator]
            raise ApiError("The model is not loaded.", 503)
        return create_json_response({"status": "ok"})

    async def get_page(self, _: web.Request) -> web.FileResponse:
        return web.FileResponse(_PAGE_DIRECTORY / "index.html")

    async def read_articles(self, request: web.Request) -> web.Response:
        return create_json_response(await self._process_upload(request, uploads.read_articles))

    async def write_results(self, request: web.Request) -> web.Response:
        return web.Response(body=await self._process_upload(request, uploads.write_results))

    async def _process_upload(self, request: web.Request, process: Callable[[uploads.Upload], Any]) -> Any:
        if self._upload_semaphore.locked():
            raise ApiError("Too many files are being read. Try again shortly.", 429)
        async with self._upload_semaphore:
            form = await _read_body(MAX_UPLOAD_BYTES, request, web.Request.post, extra_bytes=_MAX_RESULTS_BYTES)
            if not isinstance(upload := form.get("file"), web.FileField):
                raise ApiError("Expecting a form with a file.")
            fields = {name: value for name, value in form.items() if isinstance(value, str)}
            with upload.file:
                content = upload.file.read()
            if len(content) > MAX_UPLOAD_BYTES:
                raise _create_size_error(MAX_UPLOAD_BYTES)
            posted = uploads.Upload(fields.get("name", upload.filename), content, fields, threading.Event())
            try:
                return await asyncio.wrap_future(self._upload_executor.submit(process, posted))
            finally:
                posted.cancelled.set()


def _get_version_path(request: web.Request) -> str:
    if request.match_info["name"] != MODEL_NAME:
        raise ApiError(f"Servable not found for request: Latest({request.match_info['name'][:80]})", 404)
    return request.match_info["version"]


async def _read_body(
    max_bytes: int, request: web.Request, read: Callable[[Any], Awaitable[Any]], extra_bytes: int = 0
) -> Any:
    if (request.content_length or 0) > max_bytes + extra_bytes:
        raise _create_size_error(max_bytes)
    try:
        return await read(request.clone(client_max_size=max_bytes + extra_bytes + 1))
    except web.HTTPRequestEntityTooLarge:
        raise _create_size_error(max_bytes) from None
    except (ValueError, LookupError, AssertionError, HttpProcessingError, web.RequestPayloadError):
        raise ApiError("The request's body cannot be read.") from None


def _create_size_error(max_bytes: int) -> ApiError:
    return ApiError(f"The request exceeds the limit of {max_bytes:,} bytes.")


@web.middleware
async def _convert_errors_to_json(request: web.Request, handler: Handler) -> web.StreamResponse:
    details = {}
    try:
        return await handler(request)
    except ApiError as error:
        message, status = str(error), error.status
    except UserError as error:
        message, status, details = str(error), 400, uploads.serialize_error(error)
    except web.HTTPException as error:
        # TensorFlow Serving returns 400 for an unknown route.
        is_api_path = request.path.startswith("/v1/")
        message, status = (f"Malformed request: {request.method}", 400) if is_api_path else (error.reason, error.status)
    except Exception as error:
        # The exception's message is not logged: it could quote an article.
        logger.error("A request to %s failed with %s.", request.match_info.handler.__name__, type(error).__name__)
        message, status = "The server failed on this request.", 500
    return create_json_response({"error": message.encode(errors="replace").decode(), **details}, status)


async def _add_headers(_: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_RESPONSE_HEADERS)
