"""Updates a detector from new labelled articles, without its training data, and writes its next version.

fnf adapt --data=labelled.csv --output_dir=serving/fnf
"""

import json
from typing import Any

from fnf_tf import runtime, workflows
from fnf_tf.cli import command
from fnf_tf.config import options
from fnf_tf.config.updating import AdaptConfig


def main(flag_values: dict[str, Any], _: list[str]) -> None:
    config = options.build_options(AdaptConfig, flag_values)
    runtime.import_tensorflow()
    from fnf_tf.evaluation.tables import format_tables
    from fnf_tf.evaluation.updates import build_adaptation_tables

    result = workflows.adapt(config)
    print(json.dumps(result, indent=2) if config.format == "json" else format_tables(build_adaptation_tables(result)))


if __name__ == "__main__":
    command.run_command(main, AdaptConfig)
