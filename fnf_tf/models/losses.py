"""The loss functions that the distributed loop and `Model.fit` share."""

from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf

from fnf_tf.config.training import Masking
from fnf_tf.data.pipelines.article_rows import add_next_token_targets
from fnf_tf.data.pipelines.batches import Features
from fnf_tf.data.pipelines.masking import Masker
from fnf_tf.layers.dropout import DropoutRng
from fnf_tf.models.backbone import Encoding
from fnf_tf.models.multitask_model import LanguageModel
from fnf_tf.tokenization.vocabulary import Vocabulary
from fnf_tf.tokenization.windows import Frame

# For each metric, its weighted sum and the sum of its weights, in one shape. Both add up over micro-batches.
type WeightedSums = dict[str, tuple[tf.Tensor, tf.Tensor]]


def compute_weighted_sum(values: tf.Tensor, weights: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    return tf.reduce_sum(tf.cast(values, tf.float32) * weights), tf.reduce_sum(weights)


@keras.saving.register_keras_serializable("fnf_tf")
def sparse_cross_entropy(labels: tf.Tensor, logits: tf.Tensor) -> tf.Tensor:
    """Returns the loss of each of `labels`, flattened, given `logits` with one more dimension."""
    flat_labels = tf.cast(tf.reshape(labels, [-1]), tf.int32)
    return _cross_entropy_with_gradient(tf.reshape(logits, [-1, logits.shape[-1]]), flat_labels)


def sum_cross_entropy(logits: tf.Tensor, labels: tf.Tensor, weights: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    return compute_weighted_sum(sparse_cross_entropy(labels, logits), tf.reshape(weights, [-1]))


def create_lm_target_adder(
    is_causal: bool, vocabulary: Vocabulary, frame: Frame, masking: Masking
) -> Callable[[Features, tf.Tensor], Features]:
    """Returns a function of features and a seed, which adds next-token targets or masks tokens."""
    return (lambda features, _: add_next_token_targets(features, frame)) if is_causal else Masker(masking, vocabulary)


def get_lm_targets(features: Features) -> tuple[tf.Tensor | None, tf.Tensor, tf.Tensor]:
    """Returns the positions that predict a token (None for all), the target ids, and their weights."""
    target = "masked_lm" if "masked_lm_ids" in features else "next_token"
    return features.get("masked_lm_positions"), features[f"{target}_ids"], features[f"{target}_weights"]


def compute_lm_losses(model: LanguageModel, encoding: Encoding, features: Features) -> WeightedSums:
    """Returns `lm_loss`, and the AWD-LSTM's `activation_loss` in training."""
    positions, target_ids, weights = get_lm_targets(features)
    hidden = encoding.hidden if positions is None else tf.gather(encoding.hidden, positions, batch_dims=1)
    logits = model.predict_tokens(tf.reshape(hidden, [-1, hidden.shape[-1]]))
    if logits.shape[-1] < model.backbone.vocabulary_size:
        is_predicted = target_ids < logits.shape[-1]
        target_ids, weights = tf.where(is_predicted, target_ids, 0), tf.where(is_predicted, weights, 0.0)
    losses = {"lm_loss": sum_cross_entropy(logits, target_ids, weights)}
    if encoding.activation_loss is not None:
        losses["activation_loss"] = compute_weighted_sum(encoding.activation_loss, weights)
    return losses


def run_multitask_forward(
    model: Any, features: Features, max_segments: int, with_lm_loss: bool, rng: DropoutRng
) -> tuple[tf.Tensor, WeightedSums]:
    """The paper's method: one pass through the backbone feeds the class head and the language-model head.

    Args:
        model: A `TokenModel`.
        features: Packed rows, with language-model targets if `with_lm_loss`. If they have `unmasked_ids`, the class
            head reads those, in a second pass.
        max_segments: The most segments that a row holds.
        with_lm_loss: Whether to run the language-model head.
        rng: The forward pass's randomness.

    Returns:
        Class logits of shape `(batch_size, max_segments, num_classes)`, and the language-model losses.
    """
    input_mask = features["input_mask"]
    class_positions = model.find_class_positions(input_mask, max_segments)
    lm_positions = [features.get("masked_lm_positions")] if with_lm_loss else []
    encoding = model.encode(features, rng, [class_positions, *lm_positions])
    losses = compute_lm_losses(model, encoding, features) if with_lm_loss else {}
    if "unmasked_ids" in features:
        encoding = model.encode({**features, "input_ids": features["unmasked_ids"]}, rng, [class_positions])
    return model.classify(encoding.hidden, input_mask, max_segments, rng), losses


def combine_losses(losses: dict[str, tf.Tensor], lm_weight: float | tf.Tensor) -> tf.Tensor:
    return tf.add_n([lm_weight * loss if name == "lm_loss" else loss for name, loss in losses.items()])


@tf.custom_gradient
def _cross_entropy_with_gradient(logits: tf.Tensor, labels: tf.Tensor) -> tuple[tf.Tensor, Callable[[tf.Tensor], Any]]:
    """Under XLA, TensorFlow's own op makes twice as many passes over the logits, a step's largest tensor."""
    maxima = tf.reduce_max(logits, axis=1)
    exponentials = tf.exp(logits - maxima[:, None])
    totals = tf.reduce_sum(exponentials, axis=1)

    def compute_gradients(upstream: tf.Tensor) -> tuple[tf.Tensor, None]:
        is_label = tf.range(logits.shape[1], dtype=labels.dtype) == labels[:, None]
        return exponentials * (upstream / totals)[:, None] - tf.where(is_label, upstream[:, None], 0.0), None

    return tf.math.log(totals) + maxima - tf.gather(logits, labels, batch_dims=1), compute_gradients
