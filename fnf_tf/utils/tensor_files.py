"""Streams arrays to a safetensors file. The library's writer needs a local path, or two more copies in memory."""

import hashlib
import json
from collections.abc import Iterator, Mapping

import numpy as np

from fnf_tf.utils import files
from fnf_tf.utils.files import Path

_CHUNK_BYTES = 2**24


def write_tensors(path: Path, tensors: Mapping[str, np.ndarray]) -> str:
    """Replaces `path` atomically with integer or float `tensors`, and returns the file's SHA-256."""
    digest = hashlib.sha256()
    with files.stage_file(path, "partial") as stream:
        for chunk in _serialize_tensors(tensors):
            stream.write(chunk)
            digest.update(chunk)
    return digest.hexdigest()


def _serialize_tensors(tensors: Mapping[str, np.ndarray]) -> Iterator[bytes]:
    # With the widest dtypes first, every tensor is aligned.
    items = sorted(tensors.items(), key=lambda item: (-item[1].itemsize, item[0]))
    entries, offset = {}, 0
    for name, array in items:
        dtype = f"{array.dtype.kind.upper()}{8 * array.itemsize}"
        entries[name] = {"dtype": dtype, "shape": array.shape, "data_offsets": [offset, offset + array.nbytes]}
        offset += array.nbytes
    header = json.dumps(entries).encode()
    header += b" " * (-len(header) % 8)
    yield len(header).to_bytes(8, "little") + header
    for _, array in items:
        content = np.ravel(array).view(np.uint8)
        for start in range(0, len(content), _CHUNK_BYTES):
            yield content[start : start + _CHUNK_BYTES].tobytes()
