"""Writes the file that a command's --output names, and never replaces one unasked."""

import contextlib
import shutil
import tempfile
from collections.abc import Iterator
from typing import IO

from fnf_tf.utils import files
from fnf_tf.utils.errors import UserError
from fnf_tf.utils.files import Path


def check_overwrite(target: Path, overwrite: bool) -> None:
    """Raises if `target` is a directory, or if it exists and `overwrite` is False."""
    if target.is_dir():
        raise UserError(f"--output={target} is a directory. Name a file.")
    if target.exists() and not overwrite:
        raise UserError(f"--output={target} already exists. Name a new file, or pass --overwrite to replace it.")


@contextlib.contextmanager
def open_output(target: Path, overwrite: bool) -> Iterator[IO[bytes]]:
    """Yields a stream that becomes `target` if the block succeeds. `check_overwrite` applies before and after it."""
    check_overwrite(target, overwrite)
    if not files.is_remote(target):
        target.parent.mkdir(parents=True, exist_ok=True)
    # This file has no name, so a kill during the block leaves nothing.
    with tempfile.TemporaryFile(dir=None if files.is_remote(target) else target.parent) as scratch:
        yield scratch
        scratch.seek(0)
        # Another process may have created the file in the meantime.
        check_overwrite(target, overwrite)
        with files.stage_file(target) as stream:
            shutil.copyfileobj(scratch, stream)
