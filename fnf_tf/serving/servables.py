"""Keeps the highest version of a directory that loads, and replaces it without dropping a request."""

import asyncio
import gc
import logging
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from fnf_tf.inference.versions import find_saved_model, list_versions
from fnf_tf.serving.scheduler import Scheduler
from fnf_tf.utils import files
from fnf_tf.utils.errors import UserError
from fnf_tf.utils.files import Path

if TYPE_CHECKING:
    from fnf_tf.inference.detector import Detector

logger = logging.getLogger(__name__)

# TensorFlow Serving's defaults for both.
POLL_INTERVAL_SECONDS = 1.0
RETRY_INTERVAL_SECONDS = 60.0


class Servable:
    """A version that is loaded and warmed up. A request holds it until it is answered, even if it is replaced.

    Args:
        version: The number of its directory.
        detector: The loaded export.
        max_queued: The number of articles that may wait in each of the scheduler's cost classes.
    """

    def __init__(self, version: int, detector: "Detector", max_queued: int) -> None:
        self.version, self.signature_names = version, frozenset(detector.signatures)
        self.signature_defs = detector.read_signature_defs()
        # The first call of a signature optimizes its graph, which would delay the requests queued behind it.
        for signature in self.signature_names:
            detector.run(signature, [b"a b c. d e f."])
        self.scheduler = Scheduler(detector.run, max_queued)


class _Failure(NamedTuple):
    message: str
    file_stats: list[tuple[str, int, int]]
    retry_time: float


class VersionManager:
    """Loads a model, as `servable`, and follows its directory of versions.

    Args:
        path: A run directory or a directory of versions; or a SavedModel, which is never replaced.
        load_detector: `Detector.load`.
        max_queued: See `Servable`.

    Raises:
        UserError: If no version loads.
    """

    def __init__(self, path: Path, load_detector: Callable[[Path], "Detector"], max_queued: int) -> None:
        self._load_detector, self._max_queued = load_detector, max_queued
        self._saved_model = find_saved_model(path)
        self._base_directory = None if self._saved_model == path else self._saved_model.parent
        # Replaced and never mutated, since the event loop reads it while a thread loads.
        self.failures: dict[int, _Failure] = {}
        servable = self._load_highest_version(None)
        if not servable:
            raise UserError(self.failures[max(self.failures)].message)
        self.servable = servable
        self._log_failures({})

    async def poll_directory(self) -> None:
        """Calls `update_servable` until it is cancelled."""
        while self._base_directory:
            await asyncio.sleep(POLL_INTERVAL_SECONDS)
            try:
                await asyncio.to_thread(self.update_servable)
            except Exception as error:
                # A network file system may fail briefly, and a version may be deleted while it is listed.
                logger.warning("Cannot list the versions in %s: %s", self._base_directory, error)

    def update_servable(self) -> None:
        """Switches to the highest version that loads. If there is none, the current one stays."""
        earlier_failures = self.failures
        if servable := self._load_highest_version(self.servable.version):
            self.servable = servable
            logger.info("Serving version %d.", servable.version)
        self._log_failures(earlier_failures)

    def _list_versions(self) -> dict[int, Path]:
        if self._base_directory:
            return list_versions(self._base_directory)
        return {int(self._saved_model.name) if self._saved_model.name.isdecimal() else 1: self._saved_model}

    def _load_highest_version(self, current_version: int | None) -> Servable | None:
        versions = self._list_versions()
        self.failures = {version: failure for version, failure in self.failures.items() if version in versions}
        for version in sorted(versions, reverse=True):
            if version == current_version:
                break
            if servable := self._load_version(version, versions[version]):
                return servable
        return None

    def _load_version(self, version: int, directory: Path) -> Servable | None:
        # A version that was still being copied is tried again as soon as its files change.
        file_stats, failure = _read_file_stats(directory), self.failures.get(version)
        if failure and failure.file_stats == file_stats and time.monotonic() < failure.retry_time:
            return None
        # A loaded SavedModel has reference cycles, so replaced versions would otherwise accumulate.
        gc.collect()
        try:
            servable = Servable(version, self._load_detector(directory), self._max_queued)
        except Exception as error:
            message = f"The SavedModel in {directory} fails with {type(error).__name__}. Export it again."
            message = str(error) if isinstance(error, UserError) else message
            failure = _Failure(message, file_stats, time.monotonic() + RETRY_INTERVAL_SECONDS)
            self.failures = {**self.failures, version: failure}
            return None
        self.failures = {other: failure for other, failure in self.failures.items() if other != version}
        return servable

    def _log_failures(self, earlier_failures: dict[int, _Failure]) -> None:
        for version in sorted(self.failures.keys() - earlier_failures.keys()):
            message = self.failures[version].message
            logger.warning("Version %d did not load, so %d is served. %s", version, self.servable.version, message)


def _read_file_stats(directory: Path) -> list[tuple[str, int, int]]:
    try:
        stats = [(path, path.stat()) for path in files.walk_files(directory)]
    except OSError:
        # The loader reports what is wrong with it.
        return []
    return [(str(path), stat.length, stat.mtime) for path, stat in stats]
