import dataclasses
import math
import pathlib

import pytest

from fnf_tf.config.options import Options, build_options, option, serialize_options
from fnf_tf.utils.errors import UserError


@dataclasses.dataclass(frozen=True)
class ModelOptions(Options):
    hidden_dim: int = option(192, "", least=1, most=1024, key="width")
    dropout: float = option(0.1, "", below=1)


@dataclasses.dataclass(frozen=True)
class RunOptions(Options):
    model: ModelOptions = ModelOptions()
    columns: tuple[str, ...] = option((), "")
    output: str = option("", "")
    format: str = option("table", "", choices=("table", "json"))
    xla: bool = option(True, "")
    rate: float = option(0.5, "")


def test_key_replaces_the_attribute_name_in_input_and_output():
    config = build_options(RunOptions, {"width": 64})
    assert config.model == ModelOptions(hidden_dim=64)
    assert serialize_options(config)["model"] == {"width": 64, "dropout": 0.1}
    with pytest.raises(UserError, match="--width must be at least 1, not 0"):
        dataclasses.replace(config.model, hidden_dim=0)


@pytest.mark.parametrize(
    ("key", "value", "expected"),
    [
        ("columns", "title,body", ("title", "body")),
        ("columns", "", ()),
        ("columns", [0, 1], ("0", "1")),
        ("columns", pathlib.Path("a,b.csv"), ("a,b.csv",)),
        ("output", pathlib.Path("runs"), "runs"),
        # A file name that is not UTF-8.
        ("output", "caf\udce9", "caf\udce9"),
        ("columns", "caf\udce9", ("caf\udce9",)),
        ("rate", 1, 1.0),
    ],
)
def test_values_are_converted_to_the_field_type(key, value, expected):
    actual = getattr(build_options(RunOptions, {key: value}), key)
    assert (actual, type(actual)) == (expected, type(expected))


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"hidden_dim": 64}, "There is no option hidden_dim. See --help."),
        ({"widht": 64}, "There is no option widht. Did you mean width?"),
        ({"width": "64"}, "--width must be a whole number, not '64'."),
        ({"width": True}, "--width must be a whole number, not True."),
        ({"width": 2000}, "--width must be at most 1024, not 2000."),
        ({"dropout": 1}, "--dropout must be below 1, not 1."),
        ({"dropout": -0.1}, "--dropout must be at least 0, not -0.1."),
        ({"rate": math.nan}, "--rate must be a finite number, not nan."),
        ({"rate": True}, "--rate must be a number, not True."),
        ({"xla": 1}, "--xla must be true or false, not 1."),
        ({"output": 3}, "--output must be text, not 3."),
        ({"columns": 3}, "--columns must be a list, not 3."),
        ({"format": "xml"}, "--format=xml is unknown. Choose from table, json."),
    ],
)
def test_invalid_value_raises_a_one_line_error(values, message):
    with pytest.raises(UserError) as raised:
        build_options(RunOptions, values)
    assert str(raised.value) == message
