"""The implementations of the model's routes: a SavedModel in this process, or a remote TensorFlow Serving."""

import asyncio
from collections.abc import AsyncIterator
from typing import Any, Protocol

import aiohttp
from aiohttp import web
from prometheus_client import CollectorRegistry, Gauge

from fnf_tf.config.constants import MODEL_NAME
from fnf_tf.serving import rest
from fnf_tf.serving.rest import ApiError, PredictRequest, QueueFullError
from fnf_tf.serving.servables import Servable, VersionManager

_BACKEND_TIMEOUT = aiohttp.ClientTimeout(total=120, sock_connect=3)
_LOAD_ERROR = "This version did not load. The server's log has the cause."


class Backend(Protocol):
    """Answers TensorFlow Serving's REST calls. `version_path` is "", "/versions/N" or "/labels/NAME"."""

    def manage_lifecycle(self, app: web.Application) -> AsyncIterator[None]:
        """An aiohttp cleanup context: sets up, yields while the application runs, and cleans up."""

    async def get_status(self, version_path: str) -> web.Response: ...

    async def get_metadata(self, version_path: str) -> web.Response: ...

    async def predict(self, version_path: str, request: PredictRequest, body: bytes) -> web.Response: ...


def create_json_response(content: Any, status: int = 200) -> web.Response:
    """Returns a response with `content` serialized as JSON."""
    return web.Response(body=rest.encode_json(content), status=status, content_type="application/json")


class LocalBackend:
    """Scores in this process.

    Args:
        manager: Holds the version to serve.
        registry: Receives the metrics of versions.
    """

    def __init__(self, manager: VersionManager, registry: CollectorRegistry) -> None:
        self._manager = manager
        version = Gauge("fnf_model_version", "The version being served.", registry=registry)
        version.set_function(lambda: manager.servable.version)
        failure_count = Gauge("fnf_failed_versions", "Versions in the directory that did not load.", registry=registry)
        failure_count.set_function(lambda: len(manager.failures))

    async def manage_lifecycle(self, app: web.Application) -> AsyncIterator[None]:
        polling = asyncio.create_task(self._manager.poll_directory())
        yield
        polling.cancel()

    async def get_status(self, version_path: str) -> web.Response:
        states = [(self._manager.servable.version, "AVAILABLE", "OK", "")]
        states += [(version, "END", "UNKNOWN", _LOAD_ERROR) for version in self._manager.failures]
        statuses = [
            {"version": str(version), "state": state, "status": {"error_code": code, "error_message": message}}
            for version, state, code, message in states
            if version_path in ("", f"/versions/{version}")
        ]
        if not statuses:
            raise _create_version_error(version_path)
        return create_json_response({"model_version_status": statuses})

    async def get_metadata(self, version_path: str) -> web.Response:
        servable = self._get_servable(version_path)
        spec = {"name": MODEL_NAME, "signature_name": "", "version": str(servable.version)}
        metadata = {"signature_def": {"signature_def": servable.signature_defs}}
        return create_json_response({"model_spec": spec, "metadata": metadata})

    async def predict(self, version_path: str, request: PredictRequest, body: bytes) -> web.Response:
        servable = self._get_servable(version_path)
        if request.signature not in servable.signature_names:
            raise ApiError(f'Serving signature name: "{request.signature[:80]}" not found in signature def')
        outputs = await servable.scheduler.score(request.signature, request.texts)
        content = rest.build_response(outputs, request.row_format)
        if request.signature == "logits":
            return web.Response(body=_stream_json(content), content_type="application/json")
        return create_json_response(content)

    def _get_servable(self, version_path: str) -> Servable:
        servable = self._manager.servable
        if version_path not in ("", f"/versions/{servable.version}"):
            raise _create_version_error(version_path)
        return servable


def _create_version_error(version_path: str) -> ApiError:
    return ApiError(f"Servable not found for request: {MODEL_NAME}{version_path}", 404)


async def _stream_json(content: Any) -> AsyncIterator[bytes]:
    """Serializing hundreds of megabytes in one call would hold the GIL for seconds, even in another thread."""
    for chunk in rest.encode_json_chunks(content):
        yield chunk
        await asyncio.sleep(0)


class RemoteBackend:
    """Forwards validated requests to TensorFlow Serving, and returns its responses unchanged.

    Args:
        url: The server's REST address, such as `http://localhost:8501`.
        max_queued: The number of articles that may be in flight.
    """

    def __init__(self, url: str, max_queued: int) -> None:
        self._model_url, self._max_queued = f"{url.rstrip('/')}/v1/models/{MODEL_NAME}", max_queued
        self._queued_count = 0

    async def manage_lifecycle(self, app: web.Application) -> AsyncIterator[None]:
        async with aiohttp.ClientSession(timeout=_BACKEND_TIMEOUT) as self._session:
            yield

    async def get_status(self, version_path: str) -> web.Response:
        return await self._forward_request("GET", version_path)

    async def get_metadata(self, version_path: str) -> web.Response:
        return await self._forward_request("GET", f"{version_path}/metadata")

    async def predict(self, version_path: str, request: PredictRequest, body: bytes) -> web.Response:
        if self._queued_count and self._queued_count + len(request.texts) > self._max_queued:
            raise QueueFullError
        self._queued_count += len(request.texts)
        try:
            return await self._forward_request("POST", f"{version_path}:predict", body)
        finally:
            self._queued_count -= len(request.texts)

    async def _forward_request(self, method: str, path: str, body: bytes | None = None) -> web.Response:
        url = self._model_url + path
        try:
            async with self._session.request(method, url, data=body, allow_redirects=False) as response:
                if response.content_type == "application/json":
                    content = await response.read()
                    return web.Response(body=content, status=response.status, content_type="application/json")
        except (aiohttp.ClientError, TimeoutError):
            raise ApiError("The model server is not answering. Try again shortly.", 503) from None
        raise ApiError("The model server's response is not TensorFlow Serving's JSON. Check --backend.", 503)
