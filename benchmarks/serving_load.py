"""Measures `fnf serve`: latency and throughput beside the bare SavedModel, and latency under heavy requests.

python benchmarks/serving_load.py --data=full.csv
"""

import asyncio
import itertools
import json
import os
import pathlib
import subprocess
import sys
import time

import aiohttp
import numpy as np
from absl import app, flags

from fnf_tf import runtime
from fnf_tf.config.tables import TableOptions
from fnf_tf.data.io.articles import read_unlabelled
from fnf_tf.utils.files import Path

DATA = flags.DEFINE_string("data", None, "A table of articles.", required=True)
CLIENTS = flags.DEFINE_integer("clients", 32, "Concurrent clients, each sending one article at a time.")
SECONDS = flags.DEFINE_integer("seconds", 60, "Duration of the throughput test. Each heavy load runs a quarter of it.")
_ARTICLE_COUNT = 1000
_LATENCY_SAMPLE_COUNT = 200
_MEMORY_SAMPLE_COUNT = 6


def read_resident_megabytes(pid: int) -> int:
    return int(pathlib.Path(f"/proc/{pid}/status").read_text().split("VmRSS:")[1].split()[0]) // 1024


async def time_request(session: aiohttp.ClientSession, url: str, signature: str, texts: list[str]) -> float:
    start_time = time.perf_counter()
    async with session.post(url, json={"signature_name": signature, "instances": texts}) as response:
        async for _ in response.content.iter_any():
            pass
    return time.perf_counter() - start_time


async def measure_latency(session: aiohttp.ClientSession, url: str, detector, text: str) -> dict[str, float]:
    durations = []
    for _ in range(_LATENCY_SAMPLE_COUNT):
        start_time = time.perf_counter()
        detector.run("serving_default", [text.encode()])
        bare_duration = time.perf_counter() - start_time
        durations.append((bare_duration, await time_request(session, url, "serving_default", [text])))
    return dict(zip(("bare", "http"), 1000 * np.median(durations, axis=0), strict=True))


async def measure_throughput(
    session: aiohttp.ClientSession, url: str, detector, texts: list[str], pid: int
) -> dict[str, object]:
    detector.predict(texts[:256])
    start_time = time.perf_counter()
    expected = detector.predict(texts)
    offline_rate = len(texts) / (time.perf_counter() - start_time)
    indices, matches, megabytes = itertools.cycle(range(len(texts))), [], []
    start_time = time.perf_counter()

    async def run_client() -> None:
        while time.perf_counter() - start_time < SECONDS.value:
            index = next(indices)
            async with session.post(url, json={"instances": [texts[index]]}) as response:
                actual = (await response.json())["predictions"][0]["probabilities"]
            matches.append(np.allclose(actual, list(expected[index].probabilities.values()), atol=1e-4))

    clients = asyncio.gather(*(run_client() for _ in range(CLIENTS.value)))
    while not clients.done():
        await asyncio.wait([clients], timeout=SECONDS.value / _MEMORY_SAMPLE_COUNT)
        megabytes.append(read_resident_megabytes(pid))
    await clients
    return {
        "articles_per_second": {"predict": offline_rate, "served": len(matches) / (time.perf_counter() - start_time)},
        "replies": len(matches),
        "wrong_replies": matches.count(False),
        "server_megabytes": megabytes,
    }


async def measure_max_latency_under_load(
    session: aiohttp.ClientSession, url: str, text: str, heavy_requests: list[tuple[str, list[str]]]
) -> dict[str, float]:
    """Returns the longest latency of `text`, by signature, while one client repeats each heavy request."""

    async def run_heavy_client(signature: str, texts: list[str]) -> None:
        while True:
            await time_request(session, url, signature, texts)

    max_latencies = {"serving_default": 0.0, "explain": 0.0}
    async with asyncio.TaskGroup() as group:
        clients = [group.create_task(run_heavy_client(*request)) for request in heavy_requests]
        deadline = time.perf_counter() + SECONDS.value / 4
        while time.perf_counter() < deadline:
            for signature, previous in max_latencies.items():
                max_latencies[signature] = max(previous, await time_request(session, url, signature, [text]))
        for client in clients:
            client.cancel()
    return max_latencies


def create_heavy_loads(texts: list[str]) -> dict[str, list[tuple[str, list[str]]]]:
    long_text = " ".join(texts).encode()[:190_000].decode(errors="ignore")
    requests = {
        "logits_16": ("logits", texts[:16]),
        "default_10_long": ("serving_default", [long_text] * 10),
        "explain_256": ("explain", texts[:256]),
        "explain_3_long": ("explain", [long_text] * 3),
    }
    return {name: [request] for name, request in requests.items()} | {"all_twice": [*requests.values()] * 2}


async def run_benchmarks(detector, texts: list[str], url: str, pid: int) -> dict[str, object]:
    median_text = sorted(texts, key=len)[len(texts) // 2]
    async with aiohttp.ClientSession(raise_for_status=True) as session:
        return {
            **await measure_throughput(session, url, detector, texts, pid),
            "p50_ms": await measure_latency(session, url, detector, median_text),
            "max_seconds_under_load": {
                name: await measure_max_latency_under_load(session, url, median_text, requests)
                for name, requests in create_heavy_loads(texts).items()
            },
        }


def main(_: list[str]) -> None:
    # The server must not inherit the variables that the import sets.
    environment = dict(os.environ)
    runtime.import_tensorflow()
    from fnf_tf import Detector

    texts = [article.text for article in read_unlabelled([Path(DATA.value)], TableOptions())]
    texts = [texts[row] for row in np.random.default_rng(0).permutation(len(texts))[:_ARTICLE_COUNT]]
    command = [sys.executable, "-m", "fnf_tf.serve", "--port=0"]
    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as server:
        try:
            address = next(line for line in server.stderr if line.startswith("Serving on")).split()[-1]
            results = run_benchmarks(Detector.load(), texts, f"{address}v1/models/fnf:predict", server.pid)
            print(json.dumps(asyncio.run(results), indent=2))
        finally:
            server.terminate()


if __name__ == "__main__":
    app.run(main)
