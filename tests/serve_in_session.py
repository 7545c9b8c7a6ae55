"""Runs a SavedModel as TensorFlow Serving does: in a graph Session, in a process without this project's code.

It replays the warm-up requests first, and must run on the older Python of the server's TensorFlow.

Usage: serve_in_session.py DIRECTORY < texts.json > outputs.npz
"""

import json
import sys

import numpy as np
import tensorflow as tf
import tensorflow_text  # noqa: F401
from tensorflow_serving.apis import prediction_log_pb2

texts, results = json.load(sys.stdin), {"tensorflow": tf.__version__, "warmed_up": []}
warmup_path = f"{sys.argv[1]}/assets.extra/tf_serving_warmup_requests"
requests = [
    prediction_log_pb2.PredictionLog.FromString(record.numpy()).predict_log.request
    for record in tf.data.TFRecordDataset(warmup_path)
]
with tf.Graph().as_default(), tf.compat.v1.Session() as session:
    signatures = tf.compat.v1.saved_model.load(session, ["serve"], sys.argv[1]).signature_def

    def run_signature(name, batch):
        fetches = {key: tensor.name for key, tensor in signatures[name].outputs.items()}
        return session.run(fetches, {signatures[name].inputs["text"].name: batch})

    for request in requests:
        run_signature(request.model_spec.signature_name, tf.make_ndarray(request.inputs["text"]))
        results["warmed_up"].append(request.model_spec.signature_name)
    for name, max_articles in (("serving_default", None), ("explain", 3), ("logits", 3)):
        for key, values in run_signature(name, texts[:max_articles]).items():
            is_text = values.dtype == object
            results[f"{name}/{key}"] = np.char.decode(values.astype(bytes), "utf-8") if is_text else values
# JSON would take seconds for the millions of floats in lm_logits.
np.savez(sys.stdout.buffer, **results)
