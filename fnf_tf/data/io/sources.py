"""Opens a user's file as bytes or text, compressed or not."""

import bz2
import codecs
import contextlib
import gzip
import io
import lzma
import sys
import zlib
from collections.abc import Callable, Iterator
from typing import IO, Any

import charset_normalizer

from fnf_tf.utils.errors import UserError
from fnf_tf.utils.files import Path, open_to_read

STANDARD_INPUT = Path("<stdin>")

# With more code pages to choose from, the detector reads a Filipino ñ as Polish.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "cp1254"]
# Without a BOM, UTF-16 is plausible only where there are NULs: any short text decodes as Chinese.
_BOMLESS_ENCODINGS = ["utf_16_le", "utf_16_be"]
_SAMPLE_BYTES = 2**22


def _open_zstd(stream: IO[bytes], _: str) -> Any:
    # Python 3.13 has no zstd, and the zstandard package accepts a truncated file.
    import pyarrow

    return pyarrow.CompressedInputStream(stream, "zstd")


_DECOMPRESSORS: dict[str, Callable[..., Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": _open_zstd,
}


def strip_compression_suffix(path: Path) -> Path:
    """Returns news.csv for news.csv.gz."""
    return path.with_suffix("") if path.suffix.lower() in _DECOMPRESSORS else path


def get_file_format(path: Path) -> str:
    """Returns the lower-case suffix of `path`, ignoring compression: ".csv" for news.CSV.gz."""
    return str(strip_compression_suffix(path).suffix.lower())


@contextlib.contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    """Opens `path`, which may be `STANDARD_INPUT`, and decompresses it according to its suffix."""
    if path is STANDARD_INPUT:
        yield io.FileIO(sys.stdin.fileno(), closefd=False)
        return
    with open_to_read(path) as stream:
        decompress = _DECOMPRESSORS.get(path.suffix.lower())
        if not decompress:
            yield stream
            return
        try:
            yield decompress(stream, "rb")
        except (EOFError, OSError, zlib.error, lzma.LZMAError) as error:
            raise UserError(f"{path} cannot be decompressed ({error}). Get a complete copy.", "damaged_file") from None


def read_bytes(path: Path) -> bytes:
    """Returns the decompressed content of `path`."""
    with open_bytes(path) as stream:
        return stream.read()


@contextlib.contextmanager
def open_text(path: Path, encoding: str = "", newline: str | None = None) -> Iterator[io.TextIOWrapper]:
    """Opens a file as text. A pipe's lines are available as soon as they are written.

    Args:
        path: A file, possibly compressed, or `STANDARD_INPUT`.
        encoding: The codec's name. If empty, it is detected from the first 4 MB, or from a pipe's first chunk.
        newline: As for `open`.
    """
    with open_bytes(path) as stream:
        # A second buffer would block on a named pipe until it is full.
        unbuffered: Any = getattr(stream, "raw", stream)
        buffered = io.BufferedReader(unbuffered, _SAMPLE_BYTES)
        encoding = encoding or _detect_encoding(path, buffered.peek())
        try:
            codec = "utf_8_sig" if codecs.lookup(encoding).name == "utf-8" else encoding
            text = io.TextIOWrapper(buffered, codec, newline=newline)
        except LookupError:
            raise UserError(
                f"--encoding={encoding} is unknown. Try utf-8, utf-16 or cp1252.", "unknown_encoding"
            ) from None
        try:
            yield text
        except UnicodeError:
            raise UserError(
                f"{path} is not all {encoding} text. Pass its --encoding, or save it as UTF-8.", "unknown_encoding"
            ) from None


def iterate_truncated_lines(stream: IO[str], max_length: int) -> Iterator[str]:
    """Yields the first `max_length` characters of each line, without holding the rest in memory."""
    while line := stream.readline(max_length):
        yield line
        while line and not line.endswith("\n"):
            line = stream.readline(max_length)


def _detect_encoding(path: Path, sample: bytes) -> str:
    # The detector gets no UTF-8: it rejects a sample that ends inside a character, and prefers a code page for text
    # with many soft hyphens or zero-width spaces. For empty input it returns UTF-8.
    matches = charset_normalizer.from_bytes(
        b"" if _is_utf8(sample) else sample,
        cp_isolation=_ENCODINGS + _BOMLESS_ENCODINGS if b"\0" in sample else _ENCODINGS,
        preemptive_behaviour=False,
    )
    if not matches:
        raise UserError(f"{path} does not read as text. Pass its --encoding, or save it as UTF-8.", "unknown_encoding")
    # The best match, but cp1254 before cp1252: it has ğ, ı and ş for ð, ý and þ, which the detector cannot rank.
    return str(max(matches, key=lambda match: match.encoding == "cp1254").encoding)


def _is_utf8(sample: bytes) -> bool:
    text, byte_count = codecs.utf_8_decode(sample, "ignore")
    # UTF-16 without a BOM may decode too, with many NULs.
    return len(text.encode()) == byte_count and sample.count(0) <= 1 + len(sample) // 50
