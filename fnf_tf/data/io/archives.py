"""Opens zip archives within their limits, as directories or as the packages that xlsx, ods and docx files are."""

import contextlib
import functools
import io
import lzma
import zipfile
import zlib
from collections.abc import Iterator
from typing import IO

from fnf_tf.data.io import sources
from fnf_tf.data.io.errors import create_damage_error, create_password_error
from fnf_tf.data.io.virtual_paths import UnpackedSizes, VirtualPath, get_limits, get_warnings
from fnf_tf.utils.errors import UserError
from fnf_tf.utils.files import Path

# NotImplementedError is for an unknown compression method, and ValueError for a bad offset or name.
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError, NotImplementedError, ValueError)

_MAX_DEPTH = 100
_ENCRYPTED_FLAG = 0x1
# Office stores an encrypted package as this stream of a compound file.
_ENCRYPTED_STREAM_NAME = "EncryptedPackage".encode("utf_16_le")
_CHUNK_BYTES = 2**20


def is_archive(path: Path) -> bool:
    """Returns whether `path` is named like a zip archive."""
    return sources.get_file_format(path) == ".zip"


@contextlib.contextmanager
def open_directory(path: Path) -> Iterator[Path]:
    """Yields a zip archive as a directory, and any other `path` as it is. Nothing is extracted to disk."""
    if not is_archive(path) or path.is_dir():
        yield path
        return
    check_not_nested(path)
    with sources.open_bytes(path) as stream:
        root = VirtualPath(str(path))
        root.children, root.limits, root.warnings = [], get_limits(path), get_warnings(path)
        root.unpacked_sizes = _get_unpacked_sizes(path)
        with _open_zip(root, stream, "a zip archive") as archive:
            _add_members(root, archive)
            yield root


def check_not_nested(path: Path) -> None:
    """Raises if `path` is an archive or a compressed file inside an archive, whose limits would not cover it."""
    is_packed = is_archive(path) or sources.strip_compression_suffix(path) != path
    if is_packed and isinstance(path, VirtualPath) and path.is_member:
        raise UserError(f"{path} is an archive inside an archive. Unpack it, and pass it alone.", "nested_archive")


def open_package(path: Path, content: bytes, expected: str) -> zipfile.ZipFile:
    """Opens the zip package of a document or a workbook, once all its parts prove to be intact and within the limits.

    Args:
        path: The file, for its limits and for errors.
        content: The file's bytes.
        expected: What the file should be, such as "a Word document".
    """
    if is_encrypted_package(content):
        raise create_password_error(path)
    package = _open_zip(path, io.BytesIO(content), expected)
    # Other libraries do not stop at a part's stated size. zipfile does, and then fails on the checksum.
    for member in package.infolist():
        with _open_member(path, package, member, expected) as stream:
            while stream.read(_CHUNK_BYTES):
                pass
    return package


def is_encrypted_package(content: bytes) -> bool:
    """Returns whether `content` is an xlsx or docx file that needs a password."""
    return not content.startswith(b"PK") and _ENCRYPTED_STREAM_NAME in content


def charge_unpacked_size(path: Path, byte_count: int) -> None:
    """Raises if `path` unpacks to more than its input's other containers have left of the limit."""
    sizes, limit = _get_unpacked_sizes(path), get_limits(path).max_unpacked_bytes
    if (increase := byte_count - sizes.by_path.get(str(path), 0)) <= 0:
        return
    if sizes.total + increase > limit:
        scope = ", with the rest of its archive" if byte_count <= limit else ""
        raise UserError(f"{path} unpacks to over {limit:,} bytes{scope}. Split it.", "unpacked_too_large", limit=limit)
    sizes.total += increase
    sizes.by_path[str(path)] = byte_count


def _get_unpacked_sizes(path: Path) -> UnpackedSizes:
    return path.unpacked_sizes if isinstance(path, VirtualPath) else UnpackedSizes()


def _open_zip(path: Path, stream: IO[bytes], expected: str) -> zipfile.ZipFile:
    try:
        archive = zipfile.ZipFile(stream)
    except _ZIP_ERRORS:
        raise create_damage_error(path, expected) from None
    charge_unpacked_size(path, sum(member.file_size for member in archive.infolist()))
    return archive


def _add_members(root: VirtualPath, archive: zipfile.ZipFile) -> None:
    # Some Windows programs write backslashes. macOS adds a file of attributes for each file.
    names = ((member.filename.replace("\\", "/"), member) for member in archive.infolist())
    members = [(name, member) for name, member in names if not (name.endswith("/") or name.startswith("__MACOSX/"))]
    if len(members) > (limit := root.limits.max_file_count):
        raise UserError(f"{root} has over {limit:,} files. Split it, or unpack it.", "too_many_files", limit=limit)
    directories: dict[tuple[str, ...], VirtualPath] = {(): root}
    for name, member in members:
        parts = tuple(part for part in name.split("/") if part not in ("", ".", ".."))
        if not 0 < len(parts) <= _MAX_DEPTH:
            raise create_damage_error(root, "a zip archive")
        for depth in range(1, len(parts)):
            if parts[:depth] not in directories:
                directories[parts[:depth]] = _add_child(directories[parts[: depth - 1]], parts[depth - 1])
        file = _add_child(directories[parts[:-1]], parts[-1])
        file.opener = functools.partial(_open_member, str(file), archive, member, "complete")


def _add_child(parent: VirtualPath, name: str) -> VirtualPath:
    child = VirtualPath(f"{parent}/{name}")
    child.children, child.limits, child.unpacked_sizes, child.is_member = [], parent.limits, parent.unpacked_sizes, True
    child.warnings = parent.warnings
    parent.children.append(child)
    return child


@contextlib.contextmanager
def _open_member(path: object, archive: zipfile.ZipFile, member: zipfile.ZipInfo, expected: str) -> Iterator[IO[bytes]]:
    if member.flag_bits & _ENCRYPTED_FLAG:
        raise create_password_error(path)
    try:
        with archive.open(member) as stream:
            yield stream
    except _ZIP_ERRORS:
        raise create_damage_error(path, expected) from None
