"""Dataclass fields with help text and constraints, from which flags and config keys are derived."""

import dataclasses
import difflib
import functools
import os
from collections.abc import Callable, Iterator, Mapping
from typing import Annotated, Any

from fnf_tf.utils import files
from fnf_tf.utils.errors import UserError

NAMES = tuple[str, ...]
# What each of pydantic's error types requires of a value.
_REQUIREMENTS = {
    "int_type": "a whole number",
    "float_type": "a number",
    "finite_number": "a finite number",
    "bool_type": "true or false",
    "string_type": "text",
    "tuple_type": "a list",
    "greater_than_equal": "at least {least}",
    "less_than_equal": "at most {most}",
    "less_than": "below {below}",
}


def option(default: Any, help: str, **rules: Any) -> Any:
    """Declares a field of an `Options` dataclass.

    Example: `hidden_dim: int = option(192, "Size of the hidden states.", least=1, key="width")`.

    Args:
        default: The default value, which is trusted to satisfy the constraints.
        help: The text that `--help` shows.
        **rules: Any of these.
            key: The name in flags, TOML files, error messages and stored files. Defaults to the attribute's name.
            least, most, below: Bounds of a number. `least` defaults to 0.
            choices: The permitted strings.
            required: Whether an empty value is an error.
            exists: Whether the value is a path that must exist, unless it is in `or_names` or has a prefix in
                `or_starts`.
            fixed: Whether pretrained weights determine the value.
    """
    return dataclasses.field(default=default, metadata={"help": help, "least": 0, **rules})


@dataclasses.dataclass(frozen=True)
class Options:
    """Base class of a validated group of options. Each field is an `option` or a nested group."""

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            if "help" in field.metadata:
                object.__setattr__(self, field.name, _validate_option(field, getattr(self, field.name)))


def get_option_key(field: dataclasses.Field[Any]) -> str:
    """Returns the name of `field` in flags, TOML files, error messages and stored files."""
    return field.metadata.get("key", field.name)


def iterate_options(group: type[Options]) -> Iterator[dataclasses.Field[Any]]:
    """Yields the option fields of `group` and of its nested groups."""
    for field in dataclasses.fields(group):
        if "help" in field.metadata:
            yield field
        elif nested_group := _get_nested_group(field):
            yield from iterate_options(nested_group)


def build_options[Group: Options](group: type[Group], values: Mapping[str, Any], **arguments: Any) -> Group:
    """Builds a group, and its nested groups, from one flat mapping.

    Example: `build_options(AuditConfig, {"data": "articles.csv", "label_names": "real,fake"})`.

    Args:
        group: The `Options` subclass to build.
        values: Values by option key.
        **arguments: Constructor arguments for the fields that the caller has built, by attribute name.

    Raises:
        UserError: If a key is unknown or a value is invalid.
    """
    known_keys = [get_option_key(field) for field in iterate_options(group)]
    for key in values.keys() - set(known_keys):
        matches = difflib.get_close_matches(key, known_keys, n=1)
        raise UserError(f"There is no option {key}. " + (f"Did you mean {matches[0]}?" if matches else "See --help."))
    for field in dataclasses.fields(group):
        if field.name in arguments:
            continue
        if nested_group := _get_nested_group(field):
            nested_keys = values.keys() & map(get_option_key, iterate_options(nested_group))
            arguments[field.name] = build_options(nested_group, {key: values[key] for key in nested_keys})
        elif get_option_key(field) in values:
            arguments[field.name] = values[get_option_key(field)]
    return group(**arguments)


def serialize_options(config: Options) -> dict[str, Any]:
    """Returns `dataclasses.asdict(config)` with option keys in place of attribute names, at every level."""
    values = {get_option_key(field): getattr(config, field.name) for field in dataclasses.fields(config)}
    return {key: serialize_options(value) if isinstance(value, Options) else value for key, value in values.items()}


def _get_nested_group(field: dataclasses.Field[Any]) -> type[Options] | None:
    return field.type if isinstance(field.type, type) and issubclass(field.type, Options) else None


def _validate_option(field: dataclasses.Field[Any], value: Any) -> Any:
    key, rules = get_option_key(field), field.metadata
    # Default groups are built at import time, where `--help` would pay 0.3 s for pydantic.
    if value is not field.default:
        value = _create_validator(field)(value)
    if rules.get("required") and not value:
        raise UserError(f"--{key} is needed: {rules['help']}")
    if "choices" in rules and value not in rules["choices"]:
        raise UserError(f"--{key}={value} is unknown. Choose from {', '.join(rules['choices'])}.")
    if rules.get("exists"):
        for path in value if isinstance(value, tuple) else [value]:
            _check_path_exists(key, path, rules.get("or_names", ()), rules.get("or_starts", ()))
    return value


@functools.cache
def _create_validator(field: dataclasses.Field[Any]) -> Callable[[Any], Any]:
    import pydantic

    rules = field.metadata
    bounds = pydantic.Field(ge=rules["least"], le=rules.get("most"), lt=rules.get("below"), allow_inf_nan=False)
    annotations: dict[Any, Any] = {
        int: Annotated[int, bounds],
        float: Annotated[float, bounds],
        bool: bool,
        str: Annotated[str, pydantic.BeforeValidator(_convert_path)],
        NAMES: Annotated[NAMES, pydantic.BeforeValidator(_split_names)],
    }
    adapter = pydantic.TypeAdapter(annotations[field.type])

    def validate_value(value: Any) -> Any:
        try:
            return adapter.validate_python(value, strict=True)
        except pydantic.ValidationError as error:
            requirement = _REQUIREMENTS[error.errors()[0]["type"]].format_map(rules)
            raise UserError(f"--{get_option_key(field)} must be {requirement}, not {value!r}.") from None

    return validate_value


def _convert_path(value: Any) -> Any:
    return str(value) if isinstance(value, os.PathLike) else value


def _split_names(value: Any) -> Any:
    if isinstance(value, str):
        return tuple(value.split(",")) if value else ()
    if isinstance(value, os.PathLike):
        return (str(value),)
    return tuple(map(str, value)) if isinstance(value, list | tuple) else value


def _check_path_exists(key: str, path: str, names: NAMES, prefixes: NAMES) -> None:
    if not path or path in names or path.startswith(prefixes) or files.is_remote(path) or files.Path(path).exists():
        return
    alternatives = f", or use one of: {', '.join(names)}" if names else ""
    raise UserError(f"{path} does not exist. Check the path given for {key.replace('_', ' ')}{alternatives}.")
