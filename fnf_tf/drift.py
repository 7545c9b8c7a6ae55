"""Says whether unlabelled articles have moved away from a detector's data, and what changed.

fnf drift --model=runs/detector this_week.csv
"""

import json
from typing import Any

from fnf_tf import runtime, workflows
from fnf_tf.cli import command
from fnf_tf.config import options
from fnf_tf.config.monitoring import DriftConfig


def main(flag_values: dict[str, Any], files: list[str]) -> None:
    config = options.build_options(DriftConfig, {**flag_values, "files": [*flag_values.get("files", []), *files]})
    runtime.import_tensorflow()
    from fnf_tf.evaluation.drift_tables import build_drift_tables
    from fnf_tf.evaluation.tables import format_tables

    result = workflows.drift(config)
    if config.format == "json":
        print(json.dumps(result, indent=2))
    else:
        print(result["summary"], format_tables(build_drift_tables(result)), sep="\n\n", end="")


if __name__ == "__main__":
    command.run_command(main, DriftConfig, takes_arguments=True)
