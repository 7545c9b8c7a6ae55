"""Runs the paper's whole study, and writes its results and a report. The same command on the same directory resumes.

fnf reproduce --scale=tiny --data=full.csv --label_names=real,fake --corpus=texts/
"""

import itertools
import os
import sys
from typing import Any

from fnf_tf import workflows
from fnf_tf.cli import command
from fnf_tf.config import options
from fnf_tf.config.reproduction import ReproduceConfig

# XLA never frees what it has compiled, about 100 MB per run, so the process re-executes itself and resumes.
_MAX_STEPS_PER_PROCESS = 12


def main(flag_values: dict[str, Any], _: list[str]) -> None:
    config = options.build_options(ReproduceConfig, flag_values)
    step_counter = itertools.count()

    def restart_periodically() -> None:
        # A TPU may stay locked across the restart, and its host has memory to spare.
        if next(step_counter) == _MAX_STEPS_PER_PROCESS and not config.execution.tpu_name:
            # The plan has been printed already.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            os.execv(sys.executable, [sys.executable, *sys.orig_argv[1:]])

    workflows.reproduce(config, sys.stdout, restart_periodically)


if __name__ == "__main__":
    command.run_command(main, ReproduceConfig)
