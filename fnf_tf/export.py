"""Adds a finetuned run's SavedModel to a serving directory as its next version, or exports a pretrained language model.

fnf export --model=runs/detector --output_dir=serving/fnf
"""

from typing import Any

from fnf_tf import runtime, workflows
from fnf_tf.cli import command
from fnf_tf.config import options
from fnf_tf.config.runs import ExportConfig


def main(flag_values: dict[str, Any], _: list[str]) -> None:
    config = options.build_options(ExportConfig, flag_values)
    runtime.import_tensorflow()
    print(workflows.export(config))


if __name__ == "__main__":
    command.run_command(main, ExportConfig)
