"""The codes of the errors that a user's file can cause, and the errors that several readers raise."""

from fnf_tf.utils.errors import UserError

# The keys of `UserError.parameters` for each `UserError.code`.
FILE_ERROR_PARAMETERS: dict[str, tuple[str, ...]] = {
    "unsupported_format": ("suffix",),
    "image_file": (),
    "damaged_file": (),
    "password_protected": (),
    "no_text_layer": (),
    "scanned_pages": ("pages",),
    "no_articles": (),
    "not_a_table": (),
    "unknown_encoding": (),
    "no_text_column": ("columns",),
    "ambiguous_column": ("columns",),
    "ambiguous_sheet": ("sheets",),
    "no_such_sheet": ("sheets",),
    "ragged_row": ("row",),
    "broken_quotation": ("line",),
    "ambiguous_quotation": (),
    "invalid_json": ("line",),
    "ambiguous_json": ("keys",),
    "nested_value": ("row",),
    "cell_too_large": ("limit",),
    "too_many_cells": ("limit",),
    "unpacked_too_large": ("limit",),
    "too_many_files": ("limit",),
    "file_too_large": ("limit",),
    "too_complex": (),
    "nested_archive": (),
    "xlsx_cell_too_long": ("row", "limit"),
    "too_many_columns": (),
}


def create_damage_error(path: object, expected: str) -> UserError:
    """Returns the error for a file that cannot be parsed as `expected`, such as "a PDF"."""
    return UserError(f"{path} is not {expected}, or is damaged. Save or download it again.", "damaged_file")


def create_password_error(path: object) -> UserError:
    """Returns the error for an encrypted file."""
    return UserError(f"{path} is protected by a password. Save a copy without one.", "password_protected")


def create_no_articles_error(path: object) -> UserError:
    """Returns the error for an input with nothing to score."""
    return UserError(f"{path} holds no articles. Pass a file with text in it.", "no_articles")
