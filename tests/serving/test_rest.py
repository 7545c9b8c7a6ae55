import numpy as np
import pytest

from fnf_tf.serving import rest


@pytest.mark.parametrize("row_format", [True, False])
def test_chunked_json_equals_whole_json_and_holds_one_vector_per_chunk(row_format):
    outputs = {
        "lm_logits": np.arange(2 * 3 * 4, dtype=np.float32).reshape(2, 3, 4),
        "mask": np.ones((2, 3), np.int32),
        "label": np.array([b"real", "ñ".encode()], object),
    }
    response = rest.build_response(outputs, row_format)
    chunks = list(rest.encode_json_chunks(response))
    assert b"".join(chunks) == rest.encode_json(response)
    assert max(chunk.count(b",") for chunk in chunks) == 3
