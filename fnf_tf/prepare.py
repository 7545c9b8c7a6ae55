"""Turns raw text into a vocabulary and sharded TFRecords for `fnf pretrain`.

fnf prepare --input=texts/,news.jsonl.gz --output_dir=runs/corpus
"""

import json
from typing import Any

from fnf_tf import runtime, workflows
from fnf_tf.cli import command
from fnf_tf.config import options
from fnf_tf.config.corpus import PrepareConfig
from fnf_tf.utils.errors import UserError


def main(given: dict[str, Any], _: list[str]) -> None:
    if "vocab" in given and "vocab_size" in given:
        raise UserError("--vocab gives a vocabulary and --vocab_size learns one. Pass one of them.")
    config = options.build_options(PrepareConfig, given)
    runtime.import_tensorflow()
    print(json.dumps(workflows.prepare(config), indent=2))


if __name__ == "__main__":
    command.run_command(main, PrepareConfig)
