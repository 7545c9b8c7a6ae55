"""The server's Prometheus metrics. No label holds anything that a client chose, so their number is bounded."""

import asyncio
import time

import orjson
from aiohttp import web
from aiohttp.typedefs import Handler
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from fnf_tf.serving.rest import DEFAULT_SIGNATURE, PredictRequest

_LATENCY_BUCKETS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120)
_VERDICT_SIGNATURES = (DEFAULT_SIGNATURE, "explain")
# nginx's code for a client that disconnected before the response.
_CLIENT_CLOSED_REQUEST = 499
_SIGNATURE_KEY = web.RequestKey("signature", str)


class Metrics:
    """The metrics that both backends share, in a `registry` of their own."""

    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.queued_articles = Gauge("fnf_queued_articles", "Articles waiting or being scored.", registry=registry)
        self._request_duration = Histogram(
            "fnf_request_duration_seconds",
            "Time to answer a request, including its wait in the queue.",
            ["route", "signature", "code"],
            registry=registry,
            buckets=_LATENCY_BUCKETS,
        )
        self._verdicts = Counter(
            "fnf_verdicts", "Articles scored.", ["signature", "verdict", "reason"], registry=registry
        )

    @web.middleware
    async def record_duration(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        """A middleware that records each request's latency under its route's name."""
        start, code = time.perf_counter(), 500
        try:
            response = await handler(request)
            code = response.status
            return response
        except asyncio.CancelledError:
            code = _CLIENT_CLOSED_REQUEST
            raise
        finally:
            route = request.match_info.route.name or "other"
            self._request_duration.labels(route, request.get(_SIGNATURE_KEY, ""), code).observe(
                time.perf_counter() - start
            )

    def record_prediction(self, http_request: web.Request, request: PredictRequest, response: web.Response) -> None:
        """Labels a successful predict call with its signature, and counts its verdicts."""
        if response.status == 200:
            http_request[_SIGNATURE_KEY] = request.signature
            if request.signature in _VERDICT_SIGNATURES:
                self._count_verdicts(request, response)

    def _count_verdicts(self, request: PredictRequest, response: web.Response) -> None:
        """They are read from the response's JSON, which is all that a remote backend has."""
        try:
            content = orjson.loads(response.body)  # type: ignore[arg-type]
            if request.row_format:
                pairs = [(row["verdict"], row["reason"]) for row in content["predictions"]]
            else:
                pairs = list(zip(content["outputs"]["verdict"], content["outputs"]["reason"], strict=True))
        except (LookupError, TypeError, ValueError):
            # A remote backend's response is forwarded, whatever it holds.
            return
        for verdict, reason in pairs:
            self._verdicts.labels(request.signature, verdict, reason).inc()
