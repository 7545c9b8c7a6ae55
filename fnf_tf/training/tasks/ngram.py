"""Trains the linear model on n-grams."""

import itertools

import numpy as np
import tensorflow as tf

from fnf_tf.data.labelled.examples import Examples
from fnf_tf.data.pipelines.batches import Batches, Features, draw_permutation
from fnf_tf.data.pipelines.tokens import chunk_texts
from fnf_tf.layers.dropout import DropoutRng
from fnf_tf.models.losses import WeightedSums, compute_weighted_sum
from fnf_tf.training.tasks.classification import ClassificationTask

# In a small data set few n-grams repeat, so the minimum document frequency rises by one for this many characters.
_CHARACTERS_PER_DOCUMENT_COUNT = 100_000
_CHUNK_CHARACTERS = 500_000


class NgramTask(ClassificationTask):
    """Minimises cross-entropy, or a squared hinge loss if the config has a `margin`."""

    supports_xla = False

    def create_batches(self, data: Examples, training: bool) -> Batches:
        row_count, texts, labels = len(data.labels), tf.constant(data.texts), tf.constant(data.labels, tf.int32)
        if not training:
            self._validation = data

        def build_batch(articles: tf.Tensor, _: tf.Tensor) -> Features:
            column = articles[:, None]
            return {
                "text": tf.gather(texts, articles),
                "articles": column,
                "labels": tf.gather(labels, column),
                "class_weights": tf.gather(data.weights, column),
            }

        batch_size = self.training_config.batch_size
        return Batches.from_plan(row_count, batch_size, lambda seed: draw_permutation(row_count, seed), build_batch)

    def compute_losses(self, batch: Features, rng: DropoutRng) -> WeightedSums:
        logits, margin = self.model(batch["text"]), self.model.config.margin
        if not (rng.training and margin):
            return self.compute_class_losses(logits[:, None], batch, rng)
        one_hot = tf.one_hot(batch["labels"][:, 0], self.model.num_classes)
        margins = tf.reduce_sum(logits * one_hot, axis=1, keepdims=True) - logits
        hinge = tf.reduce_sum((1 - one_hot) * tf.nn.relu(1 - margins / margin) ** 2, axis=1, keepdims=True)
        return {"class_loss": compute_weighted_sum(hinge, batch["class_weights"])}

    def count_tokens(self, batch: Features) -> tf.Tensor:
        return tf.cast(tf.size(tf.strings.split(batch["text"]).flat_values), tf.float32)

    def initialize_weights(self, train: Examples) -> None:
        config, backbone, articles = self.model.config, self.model.backbone, train.articles
        class_counts = np.zeros((self.model.num_classes, backbone.output_dim))
        for label, counts in enumerate(class_counts):
            for texts in chunk_texts(itertools.compress(articles.texts, articles.labels == label), _CHUNK_CHARACTERS):
                counts += np.bincount(backbone.count_ngrams(tf.constant(texts)).features, minlength=len(counts))
        document_counts = class_counts.sum(axis=0)
        idf = 1 + np.log((1 + len(articles.texts)) / (1 + document_counts))
        if config.contrast_power and self.model.num_classes > 2:
            # With seven topics, the weights below cross-validate 5 points under plain TF-IDF of characters and words.
            is_text_feature = np.arange(len(idf)) < 2 * config.buckets
            backbone.idf.assign(np.where(is_text_feature & (document_counts > 0), idf, 0))
            return
        # Rare features would let the model memorise training articles.
        size_limit = 1 + sum(map(len, articles.texts)) // _CHARACTERS_PER_DOCUMENT_COUNT
        is_frequent = document_counts >= min(config.min_document_frequency, size_limit)
        # Wang and Manning's log-count ratio, between the two classes.
        smoothed = class_counts + 1
        contrast = np.ptp(np.log(smoothed / smoothed[:, is_frequent].sum(axis=1, keepdims=True)), axis=0)
        backbone.idf.assign(np.where(is_frequent, idf**config.idf_power * contrast**config.contrast_power, 0))
