"""Fits a linear class head to a frozen encoder, which reads each article once."""

import functools
import hashlib
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import safetensors.numpy
import scipy.special
import tensorflow as tf
import tqdm
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from fnf_tf.data.labelled.examples import Examples
from fnf_tf.data.pipelines.tokens import chunk_texts
from fnf_tf.models.multitask_model import build_model
from fnf_tf.models.storage import StoredModel
from fnf_tf.models.weights import CLASS_HEAD, Weights
from fnf_tf.models.window_encoder import WindowEncoder
from fnf_tf.utils.files import Path
from fnf_tf.utils.tensor_files import write_tensors

# About a minute of XLM-R on two cores, which is the most that an interruption loses.
_CHUNK_CHARACTERS = 100_000
# L2 penalties, on standardised features.
_PENALTIES = (1000.0, 300.0, 100.0, 30.0, 10.0)


class EmbeddingCache:
    """Article embeddings, stored by the hash of their text, so that resumed runs and calibration folds reuse them.

    Args:
        model: The frozen encoder. `directory` must hold no other's embeddings.
        directory: Where the embeddings are stored.
        is_writable: False on a worker that is not the chief.
    """

    def __init__(self, model: StoredModel, directory: Path, is_writable: bool) -> None:
        self._model, self._directory, self._is_writable = model, directory, is_writable
        self._embeddings: Weights = {}
        for path in directory.glob("*.safetensors"):
            try:
                self._embeddings |= safetensors.numpy.load(path.read_bytes())
            except safetensors.SafetensorError:
                continue  # A damaged file's articles are embedded again.

    def embed_texts(self, texts: Sequence[str]) -> np.ndarray:
        """Returns an array of shape `(len(texts), hidden_dim)` for cleaned `texts`."""
        missing = [text for text in dict.fromkeys(texts) if _hash_text(text) not in self._embeddings]
        with tqdm.tqdm(desc="Embedding", total=len(missing), unit=" articles", disable=not missing) as progress:
            for chunk in chunk_texts(missing, _CHUNK_CHARACTERS):
                embeddings = dict(zip(map(_hash_text, chunk), self._encode(tf.constant(chunk)).numpy(), strict=True))
                if self._is_writable:
                    write_tensors(self._directory / f"{_hash_text(chunk[0])}.safetensors", embeddings)
                self._embeddings |= embeddings
                progress.update(len(chunk))
        return np.stack([self._embeddings[_hash_text(text)] for text in texts])

    @functools.cached_property
    def _encode(self) -> Any:
        assert self._model.vocabulary
        backbone, vocabulary = build_model(self._model).backbone, self._model.vocabulary
        encoder = WindowEncoder(vocabulary, backbone.create_frame(vocabulary), self._model.sequence_length)
        signature = [tf.TensorSpec([None], tf.string)]
        return tf.function(lambda text: encoder.embed_articles(text, backbone), signature, autograph=False)


class LinearHead(NamedTuple):
    weights: Weights
    penalty: float
    validation_brier: float


def fit_linear_head(cache: EmbeddingCache, train: Examples, validation: Examples) -> LinearHead:
    """Fits logistic regression at several penalties, and returns the one that validates best."""
    train_features, validation_features = np.split(
        cache.embed_texts(train.texts + validation.texts), [len(train.texts)]
    )
    scaler = StandardScaler().fit(train_features)
    standardized = scaler.transform(train_features).astype(np.float64)
    regression, heads = LogisticRegression(max_iter=1000, warm_start=True), []
    for penalty in _PENALTIES:
        regression.set_params(alpha=penalty).fit(standardized, train.labels, train.weights)
        kernel = (regression.coef_ / scaler.scale_).T
        bias = regression.intercept_ - scaler.mean_ @ kernel
        if len(bias) == 1:
            # For two classes, scikit-learn fits the difference of their logits.
            kernel, bias = kernel * [-0.5, 0.5], bias * [-0.5, 0.5]
        errors = (
            scipy.special.softmax(validation_features @ kernel + bias, axis=1) - np.eye(len(bias))[validation.labels]
        )
        brier = float(np.average(np.sum(errors**2, axis=1), weights=validation.weights))
        weights = {f"{CLASS_HEAD}/kernel": kernel.astype(np.float32), f"{CLASS_HEAD}/bias": bias.astype(np.float32)}
        heads.append(LinearHead(weights, penalty, brier))
    return min(heads, key=lambda head: head.validation_brier)


def _hash_text(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]
