"""Normalises labels, recognises missing ones, and applies --label_names."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence

from fnf_tf.config.constants import UNCERTAIN
from fnf_tf.utils.errors import UserError

_WHOLE_NUMBER = re.compile(r"([+-]?\d+)(?:[.,]0+|(?:[.,]0+)?e[+-]?0+)")
# How R, pandas, SQL, Excel, SAS, Stata and Weka write a missing value, after `clean_label`.
_MISSING_LABEL = re.compile(
    r"[#<(]?(n[/.]?a\.?|-?nan|nat|null)[>)]?|nil|undefined|\\n|\[\]|[?.]|[-–—]+|#(value!|ref!|div/0!|name\?|null!|num!)"
)
_BINARY_NOTATIONS = ({"0", "1"}, {"false", "true"}, {"f", "t"}, {"no", "yes"}, {"n", "y"}, {"fake", "real"})


def clean_label(label: str) -> str:
    """Returns the normal form of `label`: `Fake` and ` FAKE ` are `fake`; `1.0` and `1.00E+00` are `1`."""
    label = " ".join(unicodedata.normalize("NFKC", label).split()).casefold()
    number = _WHOLE_NUMBER.fullmatch(label)
    return number[1] if number else label


def is_missing_label(label: str) -> bool:
    """Returns whether `label` is blank, or spells a missing value."""
    # Python writes "None". In other cases it is a usual class name, as in stance and hate speech data.
    return label.strip() in ("", "None") or bool(_MISSING_LABEL.fullmatch(clean_label(label)))


def decode_class_label(label: str, class_names: Sequence[str], location: str) -> str:
    """Returns the name of a Hugging Face `ClassLabel` value, or "" for -1, which marks an unlabelled row.

    Args:
        label: The cell's text.
        class_names: The names that the file stores.
        location: The file and row, for the error message.
    """
    label = clean_label(label)
    if label in ("", "-1"):
        return ""
    if not label.isdecimal() or int(label) >= len(class_names):
        raise UserError(
            f"{location} has the label {label}, and the file names only {len(class_names)} classes. Correct that row."
        )
    return class_names[int(label)]


def check_single_notation(labels: Collection[str], location: str) -> None:
    """Raises `UserError` if `labels` mix notations, such as 0/1 and true/false: 1 may mean either.

    Args:
        labels: The distinct normalised labels.
        location: The data set, for the error message.
    """
    used = [notation.intersection(labels) for notation in _BINARY_NOTATIONS if not notation.isdisjoint(labels)]
    # Some data sets have one label from each, such as Fake and True.
    if len(used) > 1 and sum(map(len, used)) > 2 and sum(map(len, used)) == len(labels):
        raise UserError(
            f"{location} mixes notations for its labels: {', '.join(sorted(labels))}. Map each to a class with "
            f"--label_names={','.join(f'{label}:NAME' for label in sorted(labels))}."
        )


class LabelNames:
    """The mapping from labels to class names that --label_names gives.

    Args:
        entries: `("real", "fake")` names 0 and 1, and `("true:real", "false:fake")` names any values. If it is empty,
            the labels are the class names.
    """

    def __init__(self, entries: Sequence[str]) -> None:
        self._flag = f"--label_names={','.join(entries)}"
        pairs = [entry.rpartition(":") for entry in entries]
        self._names = {
            clean_label(value if colon else str(index)): clean_label(name)
            for index, (value, colon, name) in enumerate(pairs)
        }
        if len({colon for _, colon, _ in pairs}) > 1 or len(self._names) < len(pairs) or not all(self._names.values()):
            raise UserError(f"{self._flag} is unclear. Write it as real,fake or as true:real,false:fake.")

    def __contains__(self, label: str) -> bool:
        label = clean_label(label)
        return label in self._names or label in self._names.values()

    def get_class_name(self, label: str, location: str) -> str:
        """Returns the class of `label`. `location` is the file and row, for the error message."""
        label = clean_label(label)
        if self._names and label not in self:
            raise UserError(
                f"{location} has the label {label!r}, which --label_names lacks. Map each, as in {label}:NAME."
            )
        name = self._names.get(label, label)
        if name == UNCERTAIN:
            raise UserError(
                f"{location} has the class {UNCERTAIN}, which is a verdict's name. Rename it with --label_names."
            )
        return name

    def check_stored_names(self, class_names: Sequence[str], path: object) -> None:
        """Raises `UserError` if the mapping contradicts the `class_names` that the file `path` stores."""
        stored = {str(index): clean_label(name) for index, name in enumerate(class_names)}
        for value, name in self._names.items():
            if value not in stored.values() and stored.get(value, name) != name:
                raise UserError(
                    f"{self._flag} makes {value} {name}, but {path} stores {value} as {stored[value]}. Leave the flag "
                    f"out, or rename by the stored names: {','.join(f'{label}:NAME' for label in stored.values())}."
                )

    def sort_classes(self, names: Iterable[str]) -> tuple[str, ...]:
        """Returns the distinct `names` in the mapping's order; without one, numerically or alphabetically."""
        present = set(names)
        if self._names:
            return tuple(name for name in dict.fromkeys(self._names.values()) if name in present)
        return tuple(sorted(present, key=lambda name: (len(name) if name.isdigit() else 0, name)))
