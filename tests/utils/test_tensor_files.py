import hashlib

import numpy as np
import safetensors.numpy

from fnf_tf.utils import files, tensor_files


def test_the_library_reads_back_every_dtype_and_layout(tmp_path, monkeypatch):
    monkeypatch.setattr(tensor_files, "_CHUNK_BYTES", 5)
    tensors = {dtype: np.arange(3).astype(dtype) for dtype in ("int8", "uint8", "int64", "float16", "float32")}
    tensors |= {"transposed": np.arange(6.0).reshape(2, 3).T, "scalar": np.float32(2), "empty": np.zeros((0, 2))}
    sha256 = tensor_files.write_tensors(files.Path(tmp_path / "a"), tensors)
    actual = safetensors.numpy.load_file(tmp_path / "a")
    assert actual.keys() == tensors.keys() and sha256 == hashlib.sha256((tmp_path / "a").read_bytes()).hexdigest()
    for name, expected in tensors.items():
        np.testing.assert_array_equal(actual[name], expected, strict=True)
