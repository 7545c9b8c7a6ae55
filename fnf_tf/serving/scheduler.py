"""Batches requests into model calls, so that a cheap request never waits for an expensive one.

A model call cannot be interrupted. So each cost class has its own queue and thread, and an expensive request is split
into several calls. A cost is an estimate of the work, in bytes of text to score.
"""

import asyncio
import bisect
import dataclasses
import math
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from fnf_tf.serving.rest import Outputs, QueueFullError, get_max_articles

# The highest request cost of each queue.
_COST_CLASSES = (32_000, 128_000, 512_000, math.inf)
# A model call exceeds this only for a single article.
MAX_BATCH_COST = 128_000
_ARTICLE_OVERHEAD = 100
# `explain` scores an article once whole, and once without each of up to 24 passages.
_EXPLAIN_PASSES = 25
# `logits` reads one window of any article, and returns megabytes for it.
_LOGITS_COST = 16_000
# A queue is also full at this many bytes per article of its capacity.
_QUEUED_BYTES_PER_ARTICLE = 20_000

type RunSignature = Callable[[str, Sequence[bytes]], Outputs]


class Scheduler:
    """Runs a model's signatures for concurrent requests.

    Example: `outputs = await Scheduler(detector.run, max_queued=1024).score("explain", [b"Ayon sa pulisya, ..."])`.

    Args:
        run_signature: Takes a signature's name and texts, and returns arrays with one row per text. It is called
            from several threads at once.
        max_queued: The number of articles that may wait in each cost class.
    """

    def __init__(self, run_signature: RunSignature, max_queued: int) -> None:
        self._queues = [_FairQueue(run_signature, max_queued, min(cost, MAX_BATCH_COST)) for cost in _COST_CLASSES]

    async def score(self, signature: str, texts: Sequence[bytes]) -> Outputs:
        """Returns the signature's outputs for `texts`. Cancellation drops the texts that have not started.

        Raises:
            QueueFullError: If the queue of the request's cost class is full.
        """
        costs = [_estimate_cost(signature, text) for text in texts]
        return await self._queues[bisect.bisect_left(_COST_CLASSES, sum(costs))].submit(signature, texts, costs)


def _estimate_cost(signature: str, text: bytes) -> int:
    if signature == "logits":
        return _LOGITS_COST
    return (len(text) + _ARTICLE_OVERHEAD) * (_EXPLAIN_PASSES if signature == "explain" else 1)


@dataclasses.dataclass(eq=False)
class _Job:
    signature: str
    # A request's texts, cut into slices that each fit one model call, with the cost of each slice.
    slices: list[tuple[Sequence[bytes], int]]
    # The virtual time at which slices[0] would finish if all jobs progressed at the same rate.
    finish_time: int
    result: asyncio.Future[Outputs]
    outputs: list[Outputs] = dataclasses.field(default_factory=list)


class _FairQueue:
    """Self-clocked fair queueing: cheaper jobs run first, and none starves. An idle queue adds no delay."""

    def __init__(self, run_signature: RunSignature, max_queued: int, max_batch_cost: float) -> None:
        self._run_signature, self._max_queued, self._max_batch_cost = run_signature, max_queued, max_batch_cost
        self._waiting: list[_Job] = []
        self._virtual_time = 0
        self._executor = ThreadPoolExecutor(1, "scoring")
        self._worker: asyncio.Task[None] | None = None

    async def submit(self, signature: str, texts: Sequence[bytes], costs: Sequence[int]) -> Outputs:
        self._drop_cancelled_jobs()
        queued = [text for job in self._waiting for job_texts, _ in job.slices for text in job_texts]
        if queued and (
            len(queued) + len(texts) > self._max_queued
            or sum(map(len, [*queued, *texts])) > self._max_queued * _QUEUED_BYTES_PER_ARTICLE
        ):
            raise QueueFullError
        slices = self._split_request(texts, costs)
        job = _Job(signature, slices, self._virtual_time + slices[0][1], asyncio.get_running_loop().create_future())
        self._waiting.append(job)
        if not self._worker or self._worker.done():
            self._worker = asyncio.create_task(self._run_batches())
        return await job.result

    def _split_request(self, texts: Sequence[bytes], costs: Sequence[int]) -> list[tuple[Sequence[bytes], int]]:
        slices, start, slice_cost = [], 0, 0
        for index, cost in enumerate(costs):
            if index > start and slice_cost + cost > self._max_batch_cost:
                slices.append((texts[start:index], slice_cost))
                start, slice_cost = index, 0
            slice_cost += cost
        return [*slices, (texts[start:], slice_cost)]

    def _drop_cancelled_jobs(self) -> None:
        self._waiting = [job for job in self._waiting if not job.result.cancelled()]

    def _pop_batch(self) -> list[_Job]:
        """Removes the job that is due first, and the following jobs of its signature while they fit in one call."""
        self._drop_cancelled_jobs()
        self._waiting.sort(key=lambda job: job.finish_time)
        batch: list[_Job] = []
        article_count = batch_cost = 0
        for job in (job for job in self._waiting if job.signature == self._waiting[0].signature):
            texts, cost = job.slices[0]
            article_count, batch_cost = article_count + len(texts), batch_cost + cost
            if batch and (batch_cost > self._max_batch_cost or article_count > get_max_articles(job.signature)):
                break
            batch.append(job)
        self._waiting = [job for job in self._waiting if job not in batch]
        return batch

    async def _run_batches(self) -> None:
        loop = asyncio.get_running_loop()
        while batch := self._pop_batch():
            self._virtual_time = max(self._virtual_time, batch[0].finish_time)
            texts = [text for job in batch for text in job.slices[0][0]]
            call = loop.run_in_executor(self._executor, self._run_signature, batch[0].signature, texts)
            await asyncio.wait([call])
            error, end = call.exception(), 0
            for job in batch:
                start, end = end, end + len(job.slices.pop(0)[0])
                if job.result.cancelled():
                    continue
                if error:
                    job.result.set_exception(error)
                else:
                    self._record_outputs(job, {name: values[start:end] for name, values in call.result().items()})

    def _record_outputs(self, job: _Job, outputs: Outputs) -> None:
        job.outputs.append(outputs)
        if job.slices:
            job.finish_time += job.slices[0][1]
            self._waiting.append(job)
        else:
            job.result.set_result({name: np.concatenate([part[name] for part in job.outputs]) for name in outputs})
