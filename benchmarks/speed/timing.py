"""Times this project and its peers in interleaved rounds. Each peer has its own process and thread pools."""

import contextlib
import json
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from absl import flags

ROUNDS = flags.DEFINE_integer("rounds", 3, "Timed rounds for each implementation, after a warm-up.", lower_bound=1)
PEER_PYTHON = flags.DEFINE_string("peer_python", sys.executable, "A Python that has the `peers` extra.")

# The seconds of each round, by implementation.
Timings = dict[str, np.ndarray]


class Peer(NamedTuple):
    """Another library's implementation of a benchmark.

    Args:
        script: A file name in peers/.
        settings: The settings to time it with, such as "batch=8". The fastest is reported.
        needs_extra: Whether it needs the `peers` extra. keras-hub is installed with this project.
    """

    script: str
    settings: Sequence[str]
    needs_extra: bool = True


def time_call(function: Callable[[], object]) -> float:
    start_time = time.perf_counter()
    function()
    return time.perf_counter() - start_time


def time_interleaved(
    functions: Mapping[str, Callable[[], object]], peers: Sequence[Peer], workload: object
) -> tuple[Timings, Timings]:
    """Times each function and each peer once per round.

    Args:
        functions: This project's implementations, by name.
        peers: The other implementations.
        workload: The peers' input, which is sent to them as JSON.

    Returns:
        The timings of `functions`, and those of each peer with its fastest setting, keyed by its versions.
    """
    with contextlib.ExitStack() as stack:
        clients = dict(stack.enter_context(_start_peer(peer, workload)) for peer in peers)
        own_seconds = {name: [] for name in functions}
        peer_seconds = {
            name: {setting: [] for setting in peer.settings} for name, peer in zip(clients, peers, strict=True)
        }
        for _ in range(1 + ROUNDS.value):
            for name, seconds in own_seconds.items():
                seconds.append(time_call(functions[name]))
            for name, send_request in clients.items():
                for setting, seconds in peer_seconds[name].items():
                    seconds.append(float(send_request(setting)))
    peer_timings = {}
    for name, seconds_by_setting in peer_seconds.items():
        setting, seconds = min(seconds_by_setting.items(), key=lambda item: np.median(item[1][1:]))
        peer_timings[f"{name}, {setting}"] = np.array(seconds[1:])
    return {name: np.array(seconds[1:]) for name, seconds in own_seconds.items()}, peer_timings


@contextlib.contextmanager
def _start_peer(peer: Peer, workload: object) -> Iterator[tuple[str, Callable[[str], str]]]:
    command = [PEER_PYTHON.value if peer.needs_extra else sys.executable, Path(__file__).parent / "peers" / peer.script]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:

        def send_request(message: str) -> str:
            with contextlib.suppress(BrokenPipeError):
                print(message, file=process.stdin, flush=True)
            return process.stdout.readline().strip() or sys.exit(f"{peer.script} failed. Is `peers` installed?")

        yield send_request(json.dumps(workload)), send_request


def format_range(values: np.ndarray, digits: int = 0) -> str:
    """Formats `values` as "median (minimum to maximum)"."""
    minimum, median, maximum = (f"{value:,.{digits}f}" for value in np.quantile(values, [0, 0.5, 1]))
    return f"{median} ({minimum} to {maximum})"


def print_throughput(own_timings: Timings, own_count: int, peer_timings: Timings, peer_count: int, unit: str) -> None:
    """Prints items per second, and the ratio to the fastest peer in the same round. The counts are items per round."""
    fastest = peer_count / min(peer_timings.values(), key=np.median)
    for name, seconds in peer_timings.items():
        print(f"  {name}: {format_range(peer_count / seconds, int(fastest.max() < 100))} {unit}")
    for name, seconds in own_timings.items():
        speeds = own_count / seconds
        ratio = format_range(speeds / fastest, 2)
        print(f"  {name}: {format_range(speeds, int(speeds.max() < 100))} {unit}; ratio {ratio}")
