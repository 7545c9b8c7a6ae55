"""Picks the articles that are most worth labelling, and writes a spreadsheet that `fnf adapt` reads back.

fnf select --model=runs/detector this_week.csv --count=100 --output=to_label.xlsx
"""

from typing import Any

from fnf_tf import runtime, workflows
from fnf_tf.cli import command
from fnf_tf.config import options
from fnf_tf.config.monitoring import SelectConfig


def main(flag_values: dict[str, Any], files: list[str]) -> None:
    config = options.build_options(SelectConfig, {**flag_values, "files": [*flag_values.get("files", []), *files]})
    runtime.import_tensorflow()
    workflows.select(config)


if __name__ == "__main__":
    command.run_command(main, SelectConfig, takes_arguments=True)
