"""Trains a detector on labelled articles, tests it and exports it.

  fnf finetune --data=articles.csv --label_names=real,fake --output_dir=runs/detector

Flags override the config's values. The same command on the same directory resumes.
"""

import json
from typing import Any

from fnf_tf import experiments, runtime, workflows
from fnf_tf.cli import command
from fnf_tf.config.runs import FinetuneConfig


def main(flag_values: dict[str, Any], _: list[str]) -> None:
    config = experiments.finetune_config(**flag_values)
    runtime.import_tensorflow(config.execution.tpu_name)
    print(json.dumps(workflows.finetune(config), indent=2))


if __name__ == "__main__":
    command.run_command(main, FinetuneConfig, from_config_file=True)
