"""Evaluates a detector on labelled articles that it was not trained on, and writes an HTML report.

fnf evaluate --model=runs/detector --data=articles.csv --label_names=real,fake
"""

import json
from typing import Any

from fnf_tf import runtime, workflows
from fnf_tf.cli import command
from fnf_tf.config import options
from fnf_tf.config.evaluation import EvaluateConfig
from fnf_tf.utils.display import CAVEAT


def main(flag_values: dict[str, Any], _: list[str]) -> None:
    config = options.build_options(EvaluateConfig, flag_values)
    runtime.import_tensorflow()
    from fnf_tf.evaluation.evaluation_tables import build_evaluation_tables
    from fnf_tf.evaluation.tables import format_tables

    result = workflows.evaluate(config)
    if config.format == "json":
        print(json.dumps(result, indent=2))
    else:
        print(format_tables(build_evaluation_tables(result, excerpt_length=48)), CAVEAT, sep="\n")


if __name__ == "__main__":
    command.run_command(main, EvaluateConfig)
