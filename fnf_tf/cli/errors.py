"""Reports the errors that a user can fix as one line, with no traceback."""

import contextlib
import errno
import os
import re
import sys
from collections.abc import Iterator
from typing import NoReturn

from fnf_tf.utils.errors import UserError

_FREE_SPACE = "Free some disk space, and run the command again: finished work is kept."
_CHECK_PERMISSIONS = "Check the permissions, or pass another path."
_CHECK_PATH = "Pass another path."
_FIX_BY_ERRNO = {
    errno.ENOSPC: _FREE_SPACE,
    errno.EDQUOT: _FREE_SPACE,
    errno.EFBIG: "Raise the file size limit (ulimit -f), or write to another file system.",
    errno.EROFS: "Pass a path on a writable file system.",
    errno.EACCES: _CHECK_PERMISSIONS,
    errno.EPERM: _CHECK_PERMISSIONS,
    errno.ENOTDIR: "Pass a path that is not under a file.",
    errno.EISDIR: _CHECK_PATH,
    errno.EEXIST: _CHECK_PATH,
    errno.ENAMETOOLONG: _CHECK_PATH,
    errno.ELOOP: _CHECK_PATH,
    errno.EIO: "Check the disk, and run the command again.",
}
_TENSORFLOW_NODE_PREFIX = re.compile(r"^.*\}\}\s*")


@contextlib.contextmanager
def report_errors() -> Iterator[None]:
    """Exits with one line on standard error if the block raises an error that a user can fix. Others propagate."""
    try:
        yield
    except BrokenPipeError:
        # The reader closed the pipe. Without this, Python's flush at exit would fail too.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    except KeyboardInterrupt:
        _exit_with_error("Interrupted. The same command resumes a run from its last checkpoint.", status=130)
    except Exception as error:
        if message := describe_error(error):
            _exit_with_error(message)
        raise


def describe_error(error: Exception) -> str | None:
    """Returns the cause of `error` and its fix, or None if it is a bug, which needs its traceback."""
    if isinstance(error, UserError):
        return str(error)
    if isinstance(error, MemoryError):
        return "Out of memory. Free some, or pass less input at once."
    if message := _describe_file_error(error) or _describe_tensorflow_error(error):
        return message
    return f"{error}. Fix that, and run the command again." if isinstance(error, OSError) else None


def _describe_file_error(error: Exception) -> str | None:
    # TensorFlow and other native libraries raise many types for a failed write, and keep only the errno's text.
    for code, fix in _FIX_BY_ERRNO.items():
        if isinstance(error, OSError) and error.errno == code:
            path = error.filename2 or error.filename
            return f"{f'{path}: ' if path else ''}{os.strerror(code)}. {fix}"
        if match := re.search(rf"^.*{re.escape(os.strerror(code))}", str(error), re.IGNORECASE | re.MULTILINE):
            return f"{_TENSORFLOW_NODE_PREFIX.sub('', match[0]).strip()}. {fix}"
    return None


def _describe_tensorflow_error(error: Exception) -> str | None:
    tf = sys.modules.get("tensorflow")
    if not (tf and isinstance(error, tf.errors.OpError)):
        return None
    if isinstance(error, tf.errors.ResourceExhaustedError):
        cause = error.message.strip().splitlines()[-1][:200]
        return f"Out of memory or disk space ({cause}). Free some, or lower --micro_batch_size."
    if "transfer manager for platform Host" in error.message:
        return "This build of TensorFlow, like tensorflow-tpu, has no XLA for CPUs. Pass --noxla, or --strategy=tpu."
    is_missing_path = isinstance(error, tf.errors.NotFoundError) and (
        "://" in error.message or os.strerror(errno.ENOENT) in error.message
    )
    if is_missing_path or isinstance(error, tf.errors.PermissionDeniedError):
        return f"{error.message[:300]}. Check the path, and your access to it."
    return None


def _exit_with_error(message: str, status: int = 1) -> NoReturn:
    print("Error:", " ".join(message.splitlines()), file=sys.stderr)
    sys.exit(status)
