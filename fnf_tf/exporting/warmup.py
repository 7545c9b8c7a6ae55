"""The requests that TF Serving replays as it loads a version, so that the first client does not wait for its set-up."""

import tensorflow as tf
from tensorflow_serving.apis import prediction_log_pb2

from fnf_tf.config.constants import MODEL_NAME
from fnf_tf.utils.files import Path

WARMUP_FILE = "tf_serving_warmup_requests"


def write_warmup(directory: Path, words: str) -> None:
    """The texts are made of `words`, and never of training articles, which an export must not give away."""
    sentence = f"{words or 'a b c'} {words or 'a b c'}. "
    directory.mkdir(parents=True, exist_ok=True)
    with tf.io.TFRecordWriter(str(directory / WARMUP_FILE)) as writer:
        for signature, texts in (
            ("serving_default", [sentence * 20]),
            ("serving_default", [sentence * count for count in range(0, 64, 4)]),
            ("explain", [sentence * 6]),
        ):
            log = prediction_log_pb2.PredictionLog()
            request = log.predict_log.request
            request.model_spec.name, request.model_spec.signature_name = MODEL_NAME, signature
            request.inputs["text"].CopyFrom(tf.make_tensor_proto(texts, tf.string))
            writer.write(log.SerializeToString(deterministic=True))
