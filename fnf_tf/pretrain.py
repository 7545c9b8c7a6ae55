"""Trains a language model on a prepared corpus.

  fnf pretrain --config=gpt2_small --data=runs/corpus --output_dir=runs/lm

Flags override the config's values. The same command on the same directory resumes.
"""

import json
from typing import Any

from fnf_tf import experiments, runtime, workflows
from fnf_tf.cli import command
from fnf_tf.config.runs import PretrainConfig


def main(flag_values: dict[str, Any], _: list[str]) -> None:
    config = experiments.pretrain_config(**flag_values)
    runtime.import_tensorflow(config.execution.tpu_name)
    print(json.dumps(workflows.pretrain(config), indent=2))


if __name__ == "__main__":
    command.run_command(main, PretrainConfig, from_config_file=True)
