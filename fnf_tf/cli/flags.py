"""Defines and parses the absl flags of a config class."""

import sys
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from absl import flags

from fnf_tf.config import options
from fnf_tf.utils.errors import UserError

_DEFINE_FUNCTIONS: dict[Any, Callable[..., flags.FlagHolder[Any]]] = {
    int: flags.DEFINE_integer,
    float: flags.DEFINE_float,
    bool: flags.DEFINE_boolean,
    str: flags.DEFINE_string,
    options.NAMES: flags.DEFINE_list,
}


def define_flags(groups: Iterable[type[options.Options]], *, show_defaults: bool) -> list[flags.FlagHolder[Any]]:
    """Defines a flag for each option.

    Args:
        groups: Config classes. If several have the same option, the first provides its help text.
        show_defaults: Whether `--help` shows the options' defaults.
    """
    holders = {}
    for field in (field for group in groups for field in options.iterate_options(group)):
        if (key := options.get_option_key(field)) not in holders:
            choices = f" One of: {', '.join(field.metadata['choices'])}." if "choices" in field.metadata else ""
            default = (field.default or None) if show_defaults else None
            define_flag = _DEFINE_FUNCTIONS[field.type]
            holders[key] = define_flag(key, default, field.metadata["help"] + choices, module_name=sys.argv[0])
    return list(holders.values())


def parse_flags(argv: Sequence[str]) -> list[str]:
    """Parses `argv`, and returns the program name and the positional arguments."""
    try:
        return flags.FLAGS(list(argv))
    except flags.Error as error:
        raise UserError(f"{str(error).rstrip('.')}. See --help.") from None
    except SystemExit:
        # absl exits with status 1 after --help.
        sys.stdout.flush()
        sys.exit(0)
