"""The n-gram branch that `adapt` updates, and its features as SciPy arrays."""

import dataclasses
from collections.abc import Sequence

import numpy as np
import scipy.sparse
import tensorflow as tf

from fnf_tf.data.pipelines.tokens import chunk_texts
from fnf_tf.models.multitask_model import build_model
from fnf_tf.models.ngram.config import NgramConfig
from fnf_tf.models.storage import StoredModel
from fnf_tf.models.weights import read_weights

# Stored centroids are in this branch's feature space, so a change here is a change of format.
_ADDED_BRANCH_CONFIG = NgramConfig(buckets=2**17)
_CHUNK_CHARACTERS = 500_000


def ensure_ngram_branch(model: StoredModel) -> StoredModel:
    """Returns `model` with an n-gram model as its last branch. One that is added has logits of 0."""
    if isinstance(model.branches[-1].config, NgramConfig):
        return model
    branch = StoredModel(_ADDED_BRANCH_CONFIG, None, {}, model.classes, text_cleaner=model.text_cleaner)
    branch = dataclasses.replace(branch, weights=read_weights(build_model(branch).get_named_weights()))
    calibration = dataclasses.replace(model.calibration, scales=(*model.calibration.scales, 1.0))
    return dataclasses.replace(model, ngram_branch=branch, calibration=calibration)


def compute_ngram_features(branch: StoredModel, texts: Sequence[str]) -> scipy.sparse.csr_array:
    """Returns the TF-IDF features of raw `texts`, of shape `(len(texts), num_features)`, without explicit zeros."""
    backbone, parts = build_model(branch).backbone, []
    for chunk in chunk_texts(branch.text_cleaner.clean_texts(texts), _CHUNK_CHARACTERS):
        rows, columns, values = (tensor.numpy() for tensor in backbone.compute_tf_idf(tf.constant(chunk)))
        indices = (rows.astype(np.int32), columns.astype(np.int32))
        parts.append(scipy.sparse.csr_array((values, indices), shape=(len(chunk), backbone.output_dim)))
    features = scipy.sparse.vstack(parts, format="csr")
    features.eliminate_zeros()
    return features
