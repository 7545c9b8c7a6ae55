"""What an export must satisfy to run on the TensorFlow Serving image that saved_models/Dockerfile pins."""

import io
import json
import re
import subprocess
import sys

import numpy as np
import tensorflow as tf
from tensorflow.core.protobuf import saved_model_pb2

from tests.support import ROOT

IMAGE_VERSION = re.search(r"FROM tensorflow/serving:(\S+)", (ROOT / "saved_models" / "Dockerfile").read_text())[1]
_TOKENIZER_OPS = {"RegexSplitWithOffsets", "FastWordpieceTokenizeWithOffsets"}
# The tensorflow-text ops that each image can run, of those that exports use. From the projects' Bazel files.
TEXT_OPS_BY_IMAGE = {
    # tensorflow-text 2.12.1, whose normalize_kernels target links ICU's normalization data.
    "2.19.1": {*_TOKENIZER_OPS, "NormalizeUTF8"},
    # tensorflow-text 2.20 links that data from its ICU build file, which Serving replaces with its own.
    "2.20.0": _TOKENIZER_OPS,
}
# Ops and attributes that TensorFlow 2.22.1 registers and 2.19.1 does not, apart from those for XLA, TPUs and batching.
_NEWER_OPS = {"DecodeJxl", "DecodeWebP"}
_NEWER_ATTRIBUTES = {("TensorListGetItem", "Tshape")}
CORE_OPS = {op for op in dir(tf.raw_ops) if not re.search("PyFunc|Xla|TPU|BatchFunction", op)} - _NEWER_OPS


def assert_servable(directory, image_version=IMAGE_VERSION):
    (graph,) = saved_model_pb2.SavedModel.FromString((directory / "saved_model.pb").read_bytes()).meta_graphs
    functions = graph.graph_def.library.function
    nodes = [*graph.graph_def.node, *(node for function in functions for node in function.node_def)]
    unsupported_ops = {node.op for node in nodes} - CORE_OPS - TEXT_OPS_BY_IMAGE[image_version]
    assert not unsupported_ops, f"tensorflow/serving:{image_version} cannot run {sorted(unsupported_ops)}"
    assert not {(node.op, name) for node in nodes for name in node.attr} & _NEWER_ATTRIBUTES
    assert not [
        owner for owner in (*nodes, *functions) if "_XlaMustCompile" in owner.attr and owner.attr["_XlaMustCompile"].b
    ]
    # TensorFlow pins its own save and restore functions to the CPU.
    model_functions = [function for function in functions if "_traced_" not in function.signature.name]
    assert not [node.name for function in model_functions for node in function.node_def if node.device]
    assert tf.bfloat16.as_datatype_enum not in {value.type for node in nodes for value in node.attr.values()}
    for name in ("serving_default", "explain", "logits", "metadata"):
        # Indexing a protobuf map would create a missing entry, with no outputs to check.
        assert name in graph.signature_def
        for output in graph.signature_def[name].outputs.values():
            batch_size, *other_sizes = (dimension.size for dimension in output.tensor_shape.dim)
            assert batch_size == -1 and -1 not in other_sizes


def serve_in_session(directory, texts, python=sys.executable):
    command = [python, "-I", ROOT / "tests" / "serve_in_session.py", directory]
    result = subprocess.run(command, input=json.dumps(texts).encode(), capture_output=True)
    assert result.returncode == 0, result.stderr.decode()
    outputs = {}
    for path, values in np.load(io.BytesIO(result.stdout)).items():
        signature, _, key = path.rpartition("/")
        (outputs.setdefault(signature, {}) if signature else outputs)[key] = values.tolist()
    return outputs
