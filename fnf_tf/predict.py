"""Scores articles from files, from --text or from standard input.

fnf predict articles.csv --format=jsonl
fnf predict --text="..."
"""

import sys
from typing import Any

from absl import flags

from fnf_tf import workflows
from fnf_tf.cli import command
from fnf_tf.config import options
from fnf_tf.config.prediction import PredictConfig
from fnf_tf.utils.errors import UserError


def main(given: dict[str, Any], files: list[str]) -> None:
    given["files"] = [*given.get("files", []), *(name for name in files if name != "-")]
    config = options.build_options(PredictConfig, given, text=flags.FLAGS.text)
    if config.files and (config.text is not None or "-" in files):
        raise UserError("Articles come from files, --text or standard input. Pass one of them.")
    if not config.files and config.text is None and sys.stdin.isatty():
        raise UserError("There is nothing to score. Pass a file or --text, or pipe an article in.")
    workflows.predict(config, sys.stdout)


if __name__ == "__main__":
    flags.DEFINE_string("text", None, "One article to score.")
    command.run_command(main, PredictConfig, takes_arguments=True)
