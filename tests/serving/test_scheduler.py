"""The scheduler, with a fake model that blocks on events. Timeouts only turn a deadlock into a failure."""

import asyncio
import contextlib
import threading

import numpy as np
import pytest
from hypothesis import given, strategies

from fnf_tf.serving.rest import QueueFullError, get_max_articles
from fnf_tf.serving.scheduler import MAX_BATCH_COST, Scheduler

TIMEOUT_SECONDS = 30
LONG_TEXT = b"block".ljust(190_000)


class FakeModel:
    """Echoes its inputs. A call with a text that starts with `block` returns only once `release` is set."""

    def __init__(self):
        self.calls, self.blocked, self.release = [], threading.Event(), threading.Event()

    def run(self, signature, texts):
        self.calls.append((signature, list(texts)))
        if any(text.startswith(b"block") for text in texts):
            self.blocked.set()
            self.release.wait()
        return {"echo": np.array([signature.encode() + text for text in texts], object)}

    async def wait_until_blocked(self):
        assert await asyncio.to_thread(self.blocked.wait, TIMEOUT_SECONDS)


@pytest.fixture
def model():
    model = FakeModel()
    yield model
    model.release.set()


def run_with_timeout(coroutine):
    asyncio.run(asyncio.wait_for(coroutine, TIMEOUT_SECONDS))


async def submit_request(scheduler, signature, texts):
    task = asyncio.create_task(scheduler.score(signature, texts))
    await asyncio.sleep(0)
    return task


@given(
    strategies.lists(
        strategies.tuples(
            strategies.sampled_from(["serving_default", "logits", "explain"]),
            strategies.lists(strategies.sampled_from([0, 900, 30_000, 190_000]), min_size=1, max_size=16),
            strategies.booleans(),
        ),
        max_size=20,
    )
)
def test_each_request_gets_its_own_rows_from_bounded_calls(requests):
    model = FakeModel()

    async def check():
        scheduler, submitted = Scheduler(model.run, max_queued=10_000), []
        for number, (signature, sizes, disconnects) in enumerate(requests):
            texts = [f"{number}.{row}".encode().ljust(size) for row, size in enumerate(sizes)]
            submitted.append((asyncio.create_task(scheduler.score(signature, texts)), signature, texts, disconnects))
        await asyncio.sleep(0)
        for task, *_, disconnects in submitted:
            if disconnects:
                task.cancel()
        for task, signature, texts, disconnects in submitted:
            if not disconnects:
                assert (await task)["echo"].tolist() == [signature.encode() + text for text in texts]

    run_with_timeout(check())
    expected_count = sum(len(sizes) for _, sizes, disconnects in requests if not disconnects)
    assert sum(len(texts) for _, texts in model.calls) == expected_count
    for signature, texts in model.calls:
        assert len(texts) <= get_max_articles(signature)
        assert signature == "logits" or len(texts) == 1 or sum(map(len, texts)) <= MAX_BATCH_COST


@pytest.mark.parametrize("short_signature", ["serving_default", "explain"])
@pytest.mark.parametrize(
    ("heavy_signature", "heavy_texts"),
    [
        ("explain", [LONG_TEXT] * 3),
        ("explain", [b"block".ljust(1000)] * 256),
        ("serving_default", [LONG_TEXT]),
        ("serving_default", [b"block".ljust(1000)] * 256),
        ("logits", [b"block"] * 16),
    ],
    ids=["explain-long", "explain-many", "default-long", "default-many", "logits"],
)
def test_a_short_request_finishes_while_heavy_clients_fill_their_queue(
    model, short_signature, heavy_signature, heavy_texts
):
    async def check():
        scheduler = Scheduler(model.run, max_queued=512)
        heavy_tasks = [await submit_request(scheduler, heavy_signature, heavy_texts)]
        await model.wait_until_blocked()
        while not heavy_tasks[-1].done():
            heavy_tasks.append(await submit_request(scheduler, heavy_signature, heavy_texts))
        assert isinstance(heavy_tasks.pop().exception(), QueueFullError) and len(heavy_tasks) >= 3
        assert len((await scheduler.score(short_signature, [b"a" * 3000]))["echo"]) == 1
        assert not any(task.done() for task in heavy_tasks)
        model.release.set()
        assert {len(outputs["echo"]) for outputs in await asyncio.gather(*heavy_tasks)} == {len(heavy_texts)}

    run_with_timeout(check())


def test_a_disconnect_drops_the_remaining_articles_and_frees_the_queue(model):
    async def check():
        scheduler = Scheduler(model.run, max_queued=3)
        running = await submit_request(scheduler, "explain", [LONG_TEXT] * 3)
        await model.wait_until_blocked()
        waiting = await submit_request(scheduler, "explain", [LONG_TEXT] * 3)
        running.cancel()
        waiting.cancel()
        next_task = await submit_request(scheduler, "explain", [b"next".ljust(190_000)] * 3)
        model.release.set()
        await next_task

    run_with_timeout(check())
    assert [texts[0].strip() for _, texts in model.calls] == [b"block", b"next", b"next", b"next"]


def test_heavy_requests_take_turns(model):
    async def check():
        scheduler = Scheduler(model.run, max_queued=100)
        first = await submit_request(scheduler, "explain", [LONG_TEXT] * 4)
        await model.wait_until_blocked()
        second = await submit_request(scheduler, "explain", [b"second".ljust(190_000)] * 2)
        model.release.set()
        await asyncio.gather(first, second)

    run_with_timeout(check())
    assert [texts[0].strip() for _, texts in model.calls] == [b"block", b"second"] * 2 + [b"block"] * 2


def test_waiting_requests_are_merged_and_the_cheapest_run_first(model):
    async def check():
        scheduler = Scheduler(model.run, max_queued=100)
        tasks = [await submit_request(scheduler, "serving_default", [b"block"])]
        await model.wait_until_blocked()
        for text in (b"large".ljust(31_800), b"a", b"b"):
            tasks.append(await submit_request(scheduler, "serving_default", [text]))
        model.release.set()
        await asyncio.gather(*tasks)

    run_with_timeout(check())
    assert [[text.strip() for text in texts] for _, texts in model.calls] == [[b"block"], [b"a", b"b"], [b"large"]]


def test_a_stream_of_cheap_requests_does_not_starve_a_costlier_one(model):
    async def check():
        scheduler = Scheduler(model.run, max_queued=100)

        async def send_cheap_requests():
            while True:
                await scheduler.score("serving_default", [b"a" * 10_000])

        clients = asyncio.gather(*(send_cheap_requests() for _ in range(12)))
        await asyncio.sleep(0)
        await scheduler.score("serving_default", [b"a" * 31_000])
        clients.cancel()
        with contextlib.suppress(asyncio.CancelledError):
            await clients

    run_with_timeout(check())
    assert len(model.calls) < 30


def test_a_failed_call_does_not_stop_the_next():
    async def check():
        scheduler = Scheduler(lambda _, texts: {"inverse": np.array([1 / len(texts[0])])}, max_queued=4)
        with pytest.raises(ZeroDivisionError):
            await scheduler.score("explain", [b""])
        assert (await scheduler.score("explain", [b"ab"]))["inverse"] == [0.5]

    run_with_timeout(check())
