"""Runs a command: parses its flags, sets up logging and standard output, and reports its errors."""

import logging
import sys
from collections.abc import Callable
from typing import Any, NoReturn

from absl import app, flags
from absl import logging as absl_logging

from fnf_tf.cli.errors import report_errors
from fnf_tf.cli.flags import define_flags, parse_flags
from fnf_tf.config import options
from fnf_tf.models.registry import FAMILIES
from fnf_tf.utils.errors import UserError


def run_command(
    main: Callable[[dict[str, Any], list[str]], None],
    group: type[options.Options],
    *,
    from_config_file: bool = False,
    takes_arguments: bool = False,
) -> NoReturn:
    """Runs `main` as the process's command, and exits.

    Args:
        main: Called with the values of the flags on the command line, by name, and the positional arguments.
        group: The config class whose options become flags.
        from_config_file: Whether the flags override a config file. If so, every model family's options are flags
            too, and `--help` shows no defaults, since they depend on that file.
        takes_arguments: Whether positional arguments are permitted.
    """
    groups = [group, *(family.config_class for family in FAMILIES.values())] if from_config_file else [group]
    holders = define_flags(groups, show_defaults=not from_config_file)

    def call_main(argv: list[str]) -> None:
        if argv[1:] and not takes_arguments:
            raise UserError(f"Unexpected argument {argv[1]}. Write flags as --name=value; see --help.")
        _configure_logging()
        if not sys.stdout:
            raise UserError("Standard output is closed. Send it to a file, or to /dev/null.")
        # Results are UTF-8 in any locale.
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
        main({holder.name: holder.value for holder in holders if holder.present}, argv[1:])
        sys.stdout.flush()

    with report_errors():
        app.run(call_main, flags_parser=parse_flags)
    sys.exit(0)


def _configure_logging() -> None:
    logger = logging.getLogger("fnf_tf")
    logger.addHandler(logging.StreamHandler())
    logger.setLevel(logging.INFO)
    logger.propagate = False
    if not flags.FLAGS["verbosity"].present:
        absl_logging.set_verbosity("error")
