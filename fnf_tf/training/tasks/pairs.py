"""Trains the Siamese network on pairs of windows, half of which share a class."""

from typing import Any

import numpy as np
import tensorflow as tf

from fnf_tf.config.training import FinetuneTrainingConfig
from fnf_tf.data.labelled.examples import Examples
from fnf_tf.data.pipelines.article_rows import ArticleRows
from fnf_tf.data.pipelines.batches import Batches, Features, draw_integers, draw_permutation, split_seed
from fnf_tf.data.pipelines.tokens import tokenize_articles
from fnf_tf.layers.dropout import INFERENCE, DropoutRng
from fnf_tf.models.losses import WeightedSums, compute_weighted_sum
from fnf_tf.tokenization.tokenizer import Tokenizer
from fnf_tf.tokenization.vocabulary import Vocabulary
from fnf_tf.training.tasks.base import Task

# With fewer, early stopping would follow sampling noise.
_VALIDATION_PAIRS_PER_ARTICLE = 4


class PairTask(Task[Examples]):
    """A pair's weight is its left article's, times its right article's relative to the mean of that one's class."""

    criterion = "pair_brier"

    def __init__(self, model: Any, vocabulary: Vocabulary, training_config: FinetuneTrainingConfig) -> None:
        super().__init__(model, vocabulary, training_config)
        self._tokenizer = Tokenizer(vocabulary)

    def create_batches(self, data: Examples, training: bool) -> Batches:
        rows, labels, row_count = self._create_rows(data), tf.constant(data.labels, tf.int32), len(data.labels)
        by_class = tf.argsort(labels, stable=True)
        class_sizes = tf.math.bincount(labels)
        class_starts = tf.cumsum(class_sizes, exclusive=True)
        mean_weights = tf.math.unsorted_segment_mean(data.weights, labels, len(class_sizes))
        pair_count = row_count * (1 if training else _VALIDATION_PAIRS_PER_ARTICLE)

        def plan_epoch(seed: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            order_seed, partner_seed = split_seed(seed, 2)
            left, is_same = draw_permutation(pair_count, order_seed) % row_count, tf.range(pair_count) % 2 == 0
            start, size = (tf.gather(values, tf.gather(labels, left)) for values in (class_starts, class_sizes))
            # In `by_class`, a partner comes from the block of the left article's class, or from all that follows it.
            offset = draw_integers(tf.where(is_same, size, row_count - size), partner_seed)
            return left, tf.gather(by_class, (tf.where(is_same, start, start + size) + offset) % row_count)

        def build_batch(articles: tuple[tf.Tensor, tf.Tensor], seed: tf.Tensor) -> Features:
            left, right = map(rows.create_features, map(rows.draw_windows, articles, split_seed(seed, 2)))
            # Partners are already drawn by class, so their classes' weights must not count a second time.
            right_weights = tf.math.divide_no_nan(right["class_weights"], tf.gather(mean_weights, right["labels"]))
            return {
                **{name: tf.stack([left[name], right[name]], axis=1) for name in ("input_ids", "input_mask")},
                "same_class": tf.cast(left["labels"] == right["labels"], tf.float32)[:, 0],
                "pair_weights": (left["class_weights"] * right_weights)[:, 0],
            }

        return Batches.from_plan(pair_count, self.training_config.batch_size, plan_epoch, build_batch)

    def compute_losses(self, batch: Features, rng: DropoutRng) -> WeightedSums:
        windows = {name: tf.reshape(batch[name], [-1, batch[name].shape[2]]) for name in ("input_ids", "input_mask")}
        embeddings = self._embed_windows(windows, rng)
        logits = self.model.compute_match_logits(embeddings[0::2], embeddings[1::2])
        targets, weights = batch["same_class"], batch["pair_weights"]
        sums = {"pair_loss": compute_weighted_sum(tf.nn.sigmoid_cross_entropy_with_logits(targets, logits), weights)}
        if not rng.training:
            sums["pair_accuracy"] = compute_weighted_sum((logits > 0) == (targets > 0), weights)
            sums["pair_brier"] = compute_weighted_sum(tf.square(tf.sigmoid(logits) - targets), weights)
        return sums

    def finalize_weights(self, train: Examples) -> None:
        """Stores the support set, from rows that have a weight. A class with too few has some of them twice."""
        rows, generator, support = self._create_rows(train), np.random.default_rng(self.training_config.seed), []
        for label in range(self.model.num_classes):
            candidates = generator.permutation(np.flatnonzero((train.labels == label) & (train.weights > 0)))
            articles = tf.constant(np.resize(candidates, self.model.config.support_size), tf.int32)
            windows = rows.draw_windows(articles, tf.constant([self.training_config.seed, label]))
            support.append(tf.cast(self._embed_windows(rows.create_features(windows), INFERENCE), tf.float32))
        self.model.support.assign(tf.stack(support))

    def _create_rows(self, data: Examples) -> ArticleRows:
        tokens, frame = (
            tokenize_articles(self._tokenizer, data.texts),
            self.model.backbone.create_frame(self.vocabulary),
        )
        return ArticleRows(tokens, data.labels, frame, self.training_config.sequence_length, data.weights)

    def _embed_windows(self, windows: Features, rng: DropoutRng) -> tf.Tensor:
        return self.model.embed_segments(self.model.encode(windows, rng).hidden, windows["input_mask"])[:, 0]
