"""Whole commands, each in a new process: their start-up time, and how their time and memory scale with the input."""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from absl import flags
from timing import format_range, time_interleaved

from fnf_tf.data.io.spreadsheets import format_csv_line
from fnf_tf.data.labelled.examples import Examples

MEGABYTES = flags.DEFINE_integer("megabytes", 1000, "The larger text for `prepare`.", lower_bound=1)

_FNF = [sys.executable, "-m", "fnf_tf"]
# A child process inherits its parent's peak memory, so a small intermediate process measures it.
_PEAK_MEMORY_SCRIPT = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True); "
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def benchmark_startup(examples: Examples) -> None:
    commands = {
        "fnf finetune --help": ([*_FNF, "finetune", "--help"], 0),
        "a mistyped flag": ([*_FNF, "finetune", "--epoch=1"], 1),
        "a mistyped path": ([*_FNF, "predict", "absent.csv"], 1),
        "import tensorflow": ([sys.executable, "-c", "import tensorflow"], 0),
        "fnf predict --text": ([*_FNF, "predict", f"--text={examples.texts[0]}"], 0),
    }

    def create_runner(command: list[str], expected_status: int):
        return lambda: (
            subprocess.run(command, capture_output=True).returncode == expected_status or sys.exit(f"{command} failed.")
        )

    seconds, _ = time_interleaved({name: create_runner(*arguments) for name, arguments in commands.items()}, [], None)
    seconds["the difference"] = seconds["fnf predict --text"] - seconds["import tensorflow"]
    for name, values in seconds.items():
        print(f"  {name}: {format_range(values, 2)} s")


def benchmark_prepare(examples: Examples) -> None:
    for megabytes in (MEGABYTES.value / 10, MEGABYTES.value):
        with tempfile.TemporaryDirectory() as directory, open(Path(directory) / "text.jsonl", "w") as stream:
            for text, _ in _generate_rows(examples):
                if stream.tell() >= megabytes * 1e6:
                    break
                print(json.dumps({"text": text}), file=stream)
            stream.flush()
            _measure_command(
                f"{megabytes:,g} MB", "prepare", f"--input={stream.name}", f"--output_dir={directory}/corpus"
            )


def benchmark_table_command(command: str, examples: Examples) -> None:
    for row_count in (len(examples.texts), 10 * len(examples.texts)):
        with tempfile.TemporaryDirectory() as directory:
            path, rows = Path(directory) / "articles.csv", _generate_rows(examples)
            path.write_text("text,label\n" + "".join(format_csv_line(next(rows)) for _ in range(row_count)), "utf-8")
            _measure_command(
                f"{row_count:,} articles", command, str(path) if command == "predict" else f"--data={path}"
            )


def _generate_rows(examples: Examples) -> Iterator[tuple[str, int]]:
    """Yields the articles, then endless versions with shuffled words, which are not dropped as duplicates."""
    rng, rows = np.random.default_rng(0), list(zip(examples.texts, examples.labels.tolist(), strict=True))
    yield from rows
    articles = [(np.array(text.split(), object), label) for text, label in rows]
    while True:
        yield from ((" ".join(rng.permutation(words)), label) for words, label in articles)


def _measure_command(size: str, *arguments: str) -> None:
    start_time = time.perf_counter()
    peak_rss = int(subprocess.check_output([sys.executable, "-c", _PEAK_MEMORY_SCRIPT, *_FNF, *arguments]))
    gigabytes = peak_rss / (1e9 if sys.platform == "darwin" else 1e9 / 1024)
    print(f"  {size}: {time.perf_counter() - start_time:,.0f} s, {gigabytes:.2f} GB")
