"""The Python interface to an exported detector."""

import contextlib
import functools
import itertools
import json
import os
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import tensorflow as tf
import tensorflow_text  # noqa: F401  Registers the ops that an export uses.
from google.protobuf.json_format import MessageToDict
from google.protobuf.message import DecodeError
from tensorflow.core.protobuf import saved_model_pb2

from fnf_tf import runtime
from fnf_tf.config.constants import MAX_ARTICLE_BYTES, MAX_REQUEST_ARTICLES, MAX_REQUEST_BYTES
from fnf_tf.inference.predictions import Prediction, parse_predictions
from fnf_tf.inference.versions import GRAPH_FILE, find_saved_model
from fnf_tf.utils import bundled
from fnf_tf.utils.errors import UserError
from fnf_tf.utils.files import Path
from fnf_tf.utils.gpus import warn_if_gpu_is_missing

_MIN_SHARD_SIZE = 64


class Detector:
    """Scores articles with an exported SavedModel. Create one with `Detector.load`.

    Example: `Detector.load().predict(["Ayon sa pulisya, ..."])[0].verdict`.

    Args:
        saved_model: The result of `tf.saved_model.load`.
        directory: The directory that it was loaded from.
    """

    def __init__(self, saved_model: Any, directory: Path) -> None:
        # The signatures do not keep the variables alive.
        self._saved_model = saved_model
        self.signatures, self.directory = saved_model.signatures, directory

    @classmethod
    def load(cls, path: str | os.PathLike[str] | None = None) -> "Detector":
        """Loads an export.

        Args:
            path: A run directory, a SavedModel, or a directory of numbered versions, of which the highest is loaded.
                None loads the bundled detector.

        Raises:
            UserError: If `path` holds no detector, or a damaged one.
        """
        directory = find_saved_model(Path(path) if path else bundled.DETECTOR)
        runtime.enable_gpu_memory_growth()
        try:
            # The fingerprint is optional. The loader would log a traceback for a truncated one, and continue.
            with contextlib.suppress(FileNotFoundError):
                tf.saved_model.experimental.read_fingerprint(str(directory))
            detector = cls(tf.saved_model.load(str(directory)), directory)
            outputs = detector.signatures["serving_default"].structured_outputs
        except (OSError, LookupError, ValueError, RuntimeError, DecodeError, tf.errors.OpError):
            raise UserError(f"The SavedModel in {directory} is damaged or incomplete. Export it again.") from None
        if "verdict" not in outputs:
            raise UserError(f"The SavedModel in {directory} is not a detector. Pass one that `fnf finetune` wrote.")
        warn_if_gpu_is_missing()
        return detector

    @functools.cached_property
    def classes(self) -> tuple[str, ...]:
        """The class names, in the order of the export's `probabilities`."""
        return tuple(self.predict([""])[0].probabilities)

    @functools.cached_property
    def metadata(self) -> dict[str, Any]:
        """`language`, `data_end`, `positive_class` (each None if unknown) and `abstains_on_claims`.

        It is empty for an export that has no `metadata` signature.
        """
        return json.loads(self.run("metadata", [b""])["metadata"][0]) if "metadata" in self.signatures else {}

    def predict(self, texts: Iterable[str] | str, explain: bool = False) -> list[Prediction]:
        """Returns one prediction per text, in order.

        Args:
            texts: The articles, or one article. None and NaN, as in a DataFrame, count as empty texts.
            explain: Whether to fill in `Prediction.passages`, which scores each article up to 25 times.
        """
        return list(self.stream([texts] if isinstance(texts, str) else texts, explain))

    def stream(self, texts: Iterable[str], explain: bool = False) -> Iterator[Prediction]:
        """Yields one prediction per text, in order, with one batch in memory at a time.

        Args:
            texts: The articles, as for `predict`.
            explain: Whether to fill in `Prediction.passages`.
        """
        signature = "explain" if explain else "serving_default"
        if signature not in self.signatures:
            raise UserError(
                f"The SavedModel in {self.directory} has no explanations. Run `fnf export` on its run again."
            )
        for batch in _batch_texts(texts):
            yield from parse_predictions(batch, self.run(signature, [text.encode(errors="replace") for text in batch]))

    def run(self, signature: str, texts: Sequence[bytes]) -> dict[str, np.ndarray]:
        """Calls a signature.

        Args:
            signature: `serving_default`, `explain`, `logits` or `metadata`.
            texts: UTF-8 articles.

        Returns:
            Arrays of shape `(len(texts), ...)`, by output name.
        """

        def call_signature(shard: Sequence[bytes]) -> dict[str, np.ndarray]:
            outputs = self.signatures[signature](text=tf.constant(shard, tf.string))
            return {name: values.numpy() for name, values in outputs.items()}

        shard_count = min(os.cpu_count() or 1, len(texts) // _MIN_SHARD_SIZE)
        if shard_count < 2:
            return call_signature(texts)
        # String ops are single-threaded, so shards of a batch run in parallel.
        boundaries = itertools.pairwise(len(texts) * index // shard_count for index in range(shard_count + 1))
        with ThreadPoolExecutor(shard_count) as pool:
            results = list(pool.map(call_signature, (texts[start:end] for start, end in boundaries)))
        return {name: np.concatenate([outputs[name] for outputs in results]) for name in results[0]}

    def read_signature_defs(self) -> dict[str, Any]:
        """Returns the signatures' inputs and outputs, in the JSON form of TensorFlow Serving's metadata."""
        (graph,) = saved_model_pb2.SavedModel.FromString((self.directory / GRAPH_FILE).read_bytes()).meta_graphs
        return {
            name: MessageToDict(signature, always_print_fields_with_no_presence=True, preserving_proto_field_name=True)
            for name, signature in graph.signature_def.items()
        }


def _batch_texts(texts: Iterable[Any]) -> Iterator[list[str]]:
    batch, character_count = [], 0
    for text in map(_coerce_text, texts):
        batch.append(text)
        character_count += len(text)
        if len(batch) == MAX_REQUEST_ARTICLES or character_count >= MAX_REQUEST_BYTES:
            yield batch
            batch, character_count = [], 0
    if batch:
        yield batch


def _coerce_text(text: Any) -> str:
    if isinstance(text, str):
        # One character past the limit is enough for the export to return too_long.
        return text[: MAX_ARTICLE_BYTES + 1]
    if text is None or str(text) in ("nan", "<NA>"):
        return ""
    raise UserError(f"An article must be a string, not {type(text).__name__}. Pass a list of texts.")
