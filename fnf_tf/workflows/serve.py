"""Runs the HTTP application, with a local detector or a remote TensorFlow Serving as its backend."""

import asyncio
import contextlib
import logging
import os
import signal
import socket

from aiohttp import web

from fnf_tf import runtime
from fnf_tf.config.serving import ServeConfig
from fnf_tf.serving import hosts
from fnf_tf.serving.app import create_app
from fnf_tf.serving.backends import Backend, LocalBackend, RemoteBackend
from fnf_tf.serving.metrics import Metrics
from fnf_tf.serving.servables import VersionManager
from fnf_tf.utils import bundled
from fnf_tf.utils.errors import UserError
from fnf_tf.utils.files import Path

logger = logging.getLogger(__name__)

_SHUTDOWN_TIMEOUT_SECONDS = 60
_SPARE_INTER_OP_THREADS = 14


def serve(config: ServeConfig) -> None:
    """Serves until SIGTERM or Ctrl-C, then finishes the requests in flight.

    Args:
        config: The model or backend, and the address to listen on.

    Raises:
        UserError: If the model does not load, or the address is unavailable.
    """
    metrics = Metrics()
    asyncio.run(_run_server(config, _create_backend(config, metrics), metrics))


def _create_backend(config: ServeConfig, metrics: Metrics) -> Backend:
    if config.backend:
        return RemoteBackend(config.backend, config.max_queued)
    # With TensorFlow's default of one thread per core, a long call occupies them all and starves concurrent calls.
    os.environ.setdefault("TF_NUM_INTEROP_THREADS", str((os.cpu_count() or 1) + _SPARE_INTER_OP_THREADS))
    # oneDNN's kernels cache buffers per input shape and thread, which adds gigabytes under varied requests.
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")
    runtime.import_tensorflow()
    # Imported here, so that a remote backend does not load TensorFlow.
    from fnf_tf.inference.detector import Detector

    path = Path(config.model) if config.model else bundled.DETECTOR
    return LocalBackend(VersionManager(path, Detector.load, config.max_queued), metrics.registry)


def _resolve_allowed_hosts(config: ServeConfig) -> tuple[str, ...]:
    if config.allowed_hosts:
        return config.allowed_hosts
    addresses = socket.getaddrinfo(config.host or None, config.port, flags=socket.AI_PASSIVE)
    if not all(hosts.is_loopback(str(address[0])) for *_, address in addresses):
        # The names by which other machines reach this one are unknown.
        return ("*",)
    # Loopback addresses are always accepted as Host. Listing one would also accept its other ports as Origin.
    return () if hosts.is_loopback(config.host) else (config.host,)


async def _run_server(config: ServeConfig, backend: Backend, metrics: Metrics) -> None:
    # aiohttp's log quotes the bytes of a malformed request, which may be an article's.
    disabled_logger = logging.getLogger(f"{__name__}.aiohttp")
    disabled_logger.disabled = True
    stop_event = asyncio.Event()
    for signal_number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(signal_number, stop_event.set)
    async with contextlib.AsyncExitStack() as stack:
        try:
            runner = web.AppRunner(
                create_app(backend, metrics, _resolve_allowed_hosts(config)),
                access_log=None,
                logger=disabled_logger,
                # A client's disconnect cancels its handler, and with it the request's remaining work.
                handler_cancellation=True,
                shutdown_timeout=_SHUTDOWN_TIMEOUT_SECONDS,
            )
            await runner.setup()
            stack.push_async_callback(runner.cleanup)
            await web.TCPSite(runner, config.host, config.port).start()
        except OSError as error:
            raise UserError(
                f"Cannot listen on {config.host}:{config.port} ({error.strerror}). Pass another --port or --host."
            ) from None
        host = f"[{config.host}]" if ":" in config.host else config.host
        logger.info("Serving on http://%s:%d/", host, runner.addresses[0][1])
        await stop_event.wait()
