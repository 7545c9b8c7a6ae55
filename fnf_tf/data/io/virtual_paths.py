"""Paths for what is not on a file system: uploads, and the members of archives. Readers take them like any path."""

import contextlib
import dataclasses
import io
import logging
from collections.abc import Callable, Iterator
from typing import IO, Any

from fnf_tf.data.io.limits import DEFAULT_LIMITS, UPLOAD_LIMITS, Limits
from fnf_tf.utils.errors import UserError
from fnf_tf.utils.files import Path

logger = logging.getLogger(__name__)

Opener = Callable[[], contextlib.AbstractContextManager[IO[bytes]]]


@dataclasses.dataclass
class UnpackedSizes:
    """The bytes that the containers of one input have been found to unpack to."""

    total: int = 0
    by_path: dict[str, int] = dataclasses.field(default_factory=dict)


class VirtualPath(Path):
    """A read-only file or directory. A path that is derived from it, as by `with_suffix`, is only a name.

    Attributes:
        opener: Opens a file's content; None for a directory.
        children: A directory's entries.
        limits: The limits that readers apply.
        unpacked_sizes: Shared by all the paths of one input, so that the limit holds for their sum.
        warnings: Shared likewise: the name of each file that was read only in part, and the cause.
        is_member: Whether the path is inside an archive.
        cache: Parsed content, which lives as long as the path; None to cache nothing.
    """

    opener: Opener | None = None
    children: list["VirtualPath"]
    limits: Limits = DEFAULT_LIMITS
    unpacked_sizes: UnpackedSizes
    warnings: list[tuple[str, UserError]]
    is_member = False
    cache: dict[str, Any] | None = None

    def open(self, mode: str = "rb") -> contextlib.AbstractContextManager[IO[bytes]]:
        if not self.opener:
            raise IsADirectoryError(str(self))
        return self.opener()

    def exists(self) -> bool:
        return True

    def is_dir(self) -> bool:
        return self.opener is None

    def iterdir(self) -> Iterator["VirtualPath"]:
        return iter(self.children)


def create_memory_file(name: str, content: bytes, limits: Limits = UPLOAD_LIMITS) -> VirtualPath:
    """Returns a path that reads as `content`. Its `name` selects the format, and appears in ids and messages."""
    path = VirtualPath(name)
    path.opener = lambda: io.BytesIO(content)
    path.limits, path.unpacked_sizes, path.warnings, path.cache = limits, UnpackedSizes(), [], {}
    return path


def get_limits(path: object) -> Limits:
    """Returns the limits that apply to `path`."""
    return path.limits if isinstance(path, VirtualPath) else DEFAULT_LIMITS


def get_warnings(path: object) -> list[tuple[str, UserError]]:
    """Returns the list in which an upload collects its warnings, or an unused one for another path."""
    return path.warnings if isinstance(path, VirtualPath) else []


def log_about_file(path: object, message: str, *arguments: object, level: int = logging.INFO) -> None:
    """Logs `message % (path, *arguments)`, unless `path` is an upload, of which a server keeps no trace."""
    if not get_limits(path).is_upload:
        logger.log(level, message, path, *arguments)
