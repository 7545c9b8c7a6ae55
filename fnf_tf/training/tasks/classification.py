"""Finetuning: the class loss, with the language-model loss beside it."""

import dataclasses
from typing import Any

import numpy as np
import scipy.special
import tensorflow as tf

from fnf_tf.config.training import FinetuneTrainingConfig
from fnf_tf.data.labelled.examples import Examples
from fnf_tf.data.pipelines.article_rows import ArticleRows
from fnf_tf.data.pipelines.batches import Batches, Features, split_seed
from fnf_tf.data.pipelines.tokens import tokenize_articles
from fnf_tf.layers.dropout import DropoutRng
from fnf_tf.models.losses import WeightedSums, create_lm_target_adder, run_multitask_forward, sum_cross_entropy
from fnf_tf.tokenization.tokenizer import Tokenizer
from fnf_tf.training.tasks.base import Task
from fnf_tf.training.tasks.language_modelling import initialize_unigram_bias


class ClassificationTask(Task[Examples]):
    """Validates on whole articles, as the export scores them."""

    # On a few hundred articles, accuracy is too coarse, and one confident error dominates the class loss.
    criterion = "brier"
    training_config: FinetuneTrainingConfig
    _validation: Examples

    def compute_class_losses(self, logits: tf.Tensor, batch: Features, rng: DropoutRng) -> WeightedSums:
        weights = batch["class_weights"]
        sums = {"class_loss": sum_cross_entropy(logits, batch["labels"], weights)}
        if not rng.training:
            logit_weights = tf.broadcast_to(weights[..., None], tf.shape(logits))
            total, weight = (
                tf.math.unsorted_segment_sum(values, batch["articles"], len(self._validation.labels))
                for values in (logits * logit_weights, logit_weights)
            )
            sums["article_logits"] = (total, weight)
        return sums

    def summarize_metrics(self, totals: dict[str, np.ndarray]) -> dict[str, float]:
        logit_sums, weights = totals.pop("article_logits")
        probabilities = scipy.special.softmax(logit_sums / np.maximum(weights, 1e-9), axis=1)
        means, labels = super().summarize_metrics(totals), self._validation.labels
        squared_errors = np.sum((probabilities - np.eye(probabilities.shape[1])[labels]) ** 2, axis=1)
        return {
            **means,
            "loss": means["class_loss"] + self.training_config.lm_weight * means.get("lm_loss", 0),
            "accuracy": float(np.mean(probabilities.argmax(axis=1) == labels)),
            "brier": float(np.average(squared_errors, weights=self._validation.weights)),
        }


class MultitaskTask(ClassificationTask):
    """With `lm_weight=0` this is standard finetuning: the language-model loss is only measured, in validation."""

    def __init__(self, model: Any, vocabulary: Any, training_config: FinetuneTrainingConfig) -> None:
        super().__init__(model, vocabulary, training_config)
        self._frame, self._tokenizer = model.backbone.create_frame(vocabulary), Tokenizer(vocabulary)
        self._add_lm_targets = create_lm_target_adder(
            model.backbone.is_causal, vocabulary, self._frame, training_config.masking
        )
        # Batch normalisation's moving averages.
        self.state = [variable for variable in model.get_mutable_weights().values() if not variable.trainable]
        self.uses_all_reduce = bool(self.state)

    def create_batches(self, data: Examples, training: bool) -> Batches:
        batch_size, tokens = self.training_config.batch_size, tokenize_articles(self._tokenizer, data.texts)
        rows = ArticleRows(tokens, data.labels, self._frame, self.training_config.sequence_length, data.weights)
        if training:
            layouts = {
                "packed": rows.create_packed_batches,
                "cropped": rows.create_cropped_batches,
                "sampled": rows.create_sampled_batches,
            }
            batches = layouts[self.training_config.layout](batch_size)
        else:
            batches, self._validation = rows.create_packed_batches(batch_size), data
        if training and not self.training_config.lm_weight:
            return batches

        def build_batch(batch_plan: Any, seed: tf.Tensor) -> Features:
            row_seed, mask_seed = split_seed(seed, 2)
            features = batches.build(batch_plan, row_seed)
            with_targets = self._add_lm_targets(features, mask_seed)
            if training or self.model.backbone.is_causal:
                return with_targets
            return {**with_targets, "unmasked_ids": features["input_ids"]}

        return dataclasses.replace(batches, build=build_batch)

    def compute_losses(self, batch: Features, rng: DropoutRng) -> WeightedSums:
        with_lm_loss = bool(self.training_config.lm_weight) or not rng.training
        logits, sums = run_multitask_forward(self.model, batch, batch["labels"].shape[1], with_lm_loss, rng)
        for path in rng.updates:
            # Each micro-batch contributes to the new averages by its fraction of the batch.
            rng.updates[path] *= tf.reduce_sum(batch["class_weights"])
        return {**sums, **self.compute_class_losses(logits, batch, rng)}

    def initialize_weights(self, train: Examples) -> None:
        if self.training_config.unigram_bias:
            initialize_unigram_bias(self.model, tokenize_articles(self._tokenizer, train.texts).ids)
