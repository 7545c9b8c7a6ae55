"""Sets a detector's thresholds and base rate from a random sample of your articles, and writes its next version.

fnf calibrate --data=sample.csv --max_false_positive_rate=0.02 --prevalence=0.05 --output_dir=serving/fnf
"""

import json
from typing import Any

from fnf_tf import runtime, workflows
from fnf_tf.cli import command
from fnf_tf.config import options
from fnf_tf.config.updating import CalibrateConfig


def main(flag_values: dict[str, Any], _: list[str]) -> None:
    config = options.build_options(CalibrateConfig, flag_values)
    runtime.import_tensorflow()
    from fnf_tf.evaluation.tables import format_tables
    from fnf_tf.evaluation.updates import build_calibration_tables

    result = workflows.calibrate(config)
    print(json.dumps(result, indent=2) if config.format == "json" else format_tables(build_calibration_tables(result)))


if __name__ == "__main__":
    command.run_command(main, CalibrateConfig)
