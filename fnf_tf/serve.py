"""Serves the page, and TensorFlow Serving's REST API under the model name fnf.

fnf serve --model=runs/detector
fnf serve --backend=http://localhost:8501
"""

from typing import Any

from fnf_tf import workflows
from fnf_tf.cli import command
from fnf_tf.config import options
from fnf_tf.config.serving import ServeConfig


def main(flag_values: dict[str, Any], _: list[str]) -> None:
    config = options.build_options(ServeConfig, flag_values)
    workflows.serve(config)


if __name__ == "__main__":
    command.run_command(main, ServeConfig)
