"""Batches a stream that may pause, such as the lines of a pipe."""

import contextlib
import queue
import threading
import time
from collections.abc import Iterable, Iterator
from typing import Any


def batch_with_timeout[Item](items: Iterable[Item], batch_size: int, timeout: float) -> Iterator[list[Item]]:
    """Yields `items` in order, in batches that do not wait for a paused source.

    Args:
        items: The source, which is read in a thread. Its exception is raised after the items that preceded it.
        batch_size: The maximum number of items in a batch, and of items that are read ahead.
        timeout: The maximum wait for a batch to fill after its first item, in seconds.
    """
    pending: queue.Queue[Any] = queue.Queue(batch_size)
    errors: list[Exception] = []

    def read_items() -> None:
        try:
            for item in items:
                pending.put(item)
        except queue.ShutDown:
            pass
        except Exception as error:
            errors.append(error)
        finally:
            pending.shutdown()

    threading.Thread(target=read_items, daemon=True).start()
    try:
        while batch := _take_batch(pending, batch_size, timeout):
            yield batch
    finally:
        pending.shutdown(immediate=True)
    if errors:
        raise errors[0]


def _take_batch(pending: queue.Queue[Any], batch_size: int, timeout: float) -> list[Any]:
    batch = []
    with contextlib.suppress(queue.Empty, queue.ShutDown):
        batch.append(pending.get())
        deadline = time.monotonic() + timeout
        while len(batch) < batch_size:
            batch.append(pending.get(timeout=max(deadline - time.monotonic(), 0)))
    return batch
