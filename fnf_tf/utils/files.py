"""File access that works on local and gs:// paths, and never leaves a half-written result under its final name."""

import contextlib
import fcntl
import hashlib
import io
import json
import os
import re
import secrets
from collections.abc import Iterator
from typing import IO, Any

import filelock
from etils.epath import Path

from fnf_tf.utils.errors import UserError
from fnf_tf.utils.migrations import FORMAT_VERSION, migrate_content

CORPUS_MANIFEST = "manifest.json"
# The directory of a SavedModel that TensorFlow reserves for other files.
EXTRAS = "assets.extra"

HTML_SUFFIXES = (".html", ".htm", ".xhtml")

# A browser saves the scripts and images of NAME.html in NAME_files, which some browsers translate.
_PAGE_RESOURCES = re.compile(
    r"(.+)[_.-](files?|filer|archivos|arquivos|ficheiros|fichiers|fitxers|dateien|bestanden|pliki|soubory|dosyalar)",
    re.I,
)

__all__ = ["Path"]


def is_remote(path: Path | str) -> bool:
    """Returns whether `path` has a scheme, such as gs://."""
    return "://" in str(path)


def list_directory(directory: Path) -> list[Path]:
    """Returns the entries of `directory` by name, without hidden files, desktop metadata or saved pages' resources."""
    entries = sorted(directory.iterdir())
    page_stems = {path.stem for path in entries if path.suffix.lower() in HTML_SUFFIXES}

    def is_ignored(path: Path) -> bool:
        if path.name.startswith((".", "~$")) or path.name.lower() in ("__macosx", "thumbs.db", "desktop.ini"):
            return True
        match = _PAGE_RESOURCES.fullmatch(path.name) if page_stems else None
        return bool(match and match[1] in page_stems and path.is_dir())

    return [path for path in entries if not is_ignored(path)]


def walk_files(directory: Path) -> Iterator[Path]:
    """Yields the files under `directory`, applying `list_directory` at each level."""
    for path in list_directory(directory):
        if path.is_dir():
            yield from walk_files(path)
        else:
            yield path


def get_output_directory(given: str, *name_parts: str) -> Path:
    """Returns the directory `given`, or else one under runs/ that is named after `name_parts`."""
    stems = (Path(part).name.split(".")[0] for part in name_parts)
    return Path(given) if given else Path("runs") / "-".join(filter(None, stems))


def require_unused(directory: Path) -> None:
    """Raises `UserError` unless `directory` is absent or empty."""
    if directory.exists() and (not directory.is_dir() or any(directory.iterdir())):
        raise UserError(f"{directory} already holds other files. Pass a new or empty --output_dir.")


def get_temp_path(path: Path, suffix: str) -> Path:
    """Returns a hidden sibling of `path` whose name ends in `suffix`."""
    path = _resolve_path(path)
    return path.parent / f".{path.name}.{suffix}"


def _resolve_path(path: Path) -> Path:
    """A directory given as "." or by a link cannot be renamed under that name."""
    return path if is_remote(path) else Path(os.path.realpath(path))


@contextlib.contextmanager
def open_to_read(path: Path) -> Iterator[IO[bytes]]:
    """Opens a local or remote file as a seekable binary stream."""
    with path.open("rb") as stream:
        # TensorFlow's remote files lack methods that decoders and table readers call.
        yield io.BufferedReader(_RemoteStream(stream)) if is_remote(path) else stream


class _RemoteStream(io.RawIOBase):
    def __init__(self, stream: Any) -> None:
        self._stream = stream

    def readable(self) -> bool:
        return True

    seekable = readable

    def readinto(self, buffer: Any) -> int:
        content = self._stream.read(len(buffer))
        buffer[: len(content)] = content
        return len(content)

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._stream.seek(offset, whence)
        return self._stream.tell()


def write_atomically(path: Path, content: bytes | str) -> None:
    """Replaces `path` with `content`. The caller holds a lock, so the partial file can have a fixed name."""
    with stage_file(path, "partial") as stream:
        stream.write(content.encode() if isinstance(content, str) else content)


@contextlib.contextmanager
def stage_file(path: Path, suffix: str = "") -> Iterator[IO[bytes]]:
    """Yields a stream whose content replaces `path` if the block succeeds. Of concurrent writers, the last wins.

    Args:
        path: The file to write.
        suffix: A fixed suffix for the partial file, for a caller that holds a lock. By default it is random, and the
            partial files of killed writers are removed.
    """
    path = _resolve_path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = get_temp_path(path, suffix or f"{secrets.token_hex(4)}.partial")
    with contextlib.ExitStack() as stack:
        if not suffix and not is_remote(path):
            _remove_stale_partials(path)
            # The system releases this lock however the process ends. Some network file systems have no locks.
            lock_stream = stack.enter_context(partial.open("wb"))
            with contextlib.suppress(OSError):
                fcntl.flock(lock_stream, fcntl.LOCK_EX)
        stack.callback(partial.unlink, missing_ok=True)
        with partial.open("wb") as stream:
            yield stream
        partial.replace(path)


def _remove_stale_partials(path: Path) -> None:
    pattern = re.compile(rf"\.{re.escape(path.name)}\.[0-9a-f]{{8}}\.partial")
    for name in filter(pattern.fullmatch, os.listdir(path.parent)):
        with contextlib.suppress(OSError), open(path.parent / name, "r+b") as stream:
            fcntl.flock(stream, fcntl.LOCK_EX | fcntl.LOCK_NB)
            os.unlink(path.parent / name)


@contextlib.contextmanager
def stage_directory(target: Path) -> Iterator[Path]:
    """Yields an empty directory that replaces `target` if the block succeeds. The caller holds a lock."""
    target = _resolve_path(target)
    partial, replaced = get_temp_path(target, "partial"), get_temp_path(target, "replaced")
    partial.rmtree(missing_ok=True)
    partial.mkdir(parents=True)
    try:
        yield partial
        if target.exists():
            replaced.rmtree(missing_ok=True)
            target.rename(replaced)
        partial.rename(target)
        replaced.rmtree(missing_ok=True)
    finally:
        partial.rmtree(missing_ok=True)


@contextlib.contextmanager
def lock_directory(target: Path, lock_file: Path | None = None) -> Iterator[None]:
    """Prevents other commands from writing to a local directory. Buckets have no locks.

    Args:
        target: The directory.
        lock_file: The file to lock, if not `target/.lock`.
    """
    if is_remote(target):
        yield
        return
    lock = filelock.FileLock(lock_file or target / ".lock", blocking=False)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise UserError(f"Another command is writing to {target}. Wait for it, or pass another --output_dir.") from None
    try:
        yield
    finally:
        lock.release()


def write_json(path: Path, content: dict[str, Any]) -> None:
    """Writes `content` atomically, with the current format version."""
    versioned = {"format_version": FORMAT_VERSION, **content}
    write_atomically(path, json.dumps(versioned, indent=2, ensure_ascii=False) + "\n")


def read_json(path: Path) -> dict[str, Any]:
    """Reads a file that `write_json` wrote."""
    try:
        content: dict[str, Any] = json.loads(path.read_bytes())
        version = content.pop("format_version")
    except (ValueError, KeyError, TypeError, AttributeError):
        raise UserError(f"{path} is damaged or was not written by fnf. Restore it, or use another directory.") from None
    if version not in range(1, FORMAT_VERSION + 1):
        raise UserError(f"{path} has format version {version}; this release ends at {FORMAT_VERSION}. Upgrade fnf_tf.")
    return migrate_content(path.name, content, version)


def compute_sha256(content: Any) -> str:
    """Returns a stable hash of JSON-serialisable `content`."""
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()
