"""Describes a labelled set or a corpus, and finds its duplicates, conflicting labels and shortcuts.

fnf audit --data=articles.csv
"""

import json
from typing import Any

from fnf_tf import workflows
from fnf_tf.cli import command
from fnf_tf.config import options
from fnf_tf.config.evaluation import AuditConfig


def main(flag_values: dict[str, Any], _: list[str]) -> None:
    config = options.build_options(AuditConfig, flag_values)
    from fnf_tf.evaluation.audit_tables import build_audit_tables
    from fnf_tf.evaluation.tables import format_tables

    result = workflows.audit(config)
    if config.format == "json":
        print(json.dumps(result, indent=2))
    else:
        print(format_tables(build_audit_tables(result)), end="")


if __name__ == "__main__":
    command.run_command(main, AuditConfig)
