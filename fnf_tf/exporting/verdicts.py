"""Raw scores to calibrated probabilities, and to a verdict or the reason for abstaining."""

import math

import tensorflow as tf

from fnf_tf.config.constants import UNCERTAIN
from fnf_tf.exporting.raw_scores import RawScores
from fnf_tf.models.calibration import Calibration


def combine_logits(scores: RawScores, calibration: Calibration) -> tf.Tensor:
    """Returns calibrated logits of shape `(batch_size, num_classes)`. They are all 0 for a text that is empty."""
    logits = tf.reduce_sum(scores.logits * tf.constant(calibration.scales)[:, None], axis=1) + calibration.biases
    return tf.where(scores.character_count[:, None] > 0, logits + (calibration.prior_logits or 0.0), 0.0)


def compute_verdicts(
    scores: RawScores, is_too_long: tf.Tensor, calibration: Calibration, classes: tuple[str, ...]
) -> dict[str, tf.Tensor]:
    """Returns the outputs of the `serving_default` signature."""
    logits = combine_logits(scores, calibration)
    probabilities = tf.nn.softmax(logits)
    predicted = tf.argmax(probabilities, axis=1)
    # A base rate is no evidence about an article, so it never earns a verdict, nor raises a false positive rate.
    confidence = tf.gather(tf.nn.softmax(logits - (calibration.prior_logits or 0.0)), predicted, batch_dims=1)
    min_confidence = tf.gather(calibration.min_confidences or (0.0,) * len(classes), predicted)
    min_context_gain = -math.inf if calibration.min_context_gain is None else calibration.min_context_gain
    is_too_short = scores.character_count < max(calibration.min_characters, 1)
    # Where several hold, the last is given.
    conditions = {
        "low_confidence": confidence < min_confidence,
        "unfamiliar": (scores.common_fraction < calibration.min_common_fraction)
        | (scores.context_gain < min_context_gain),
        "too_short": is_too_short | (scores.is_claim & calibration.abstains_on_claims),
        "unreliable_model": not calibration.is_reliable,
        "too_long": is_too_long,
    }
    reason = tf.fill(tf.shape(is_too_long), "")
    for name, condition in conditions.items():
        reason = tf.where(condition, name, reason)
    label = tf.gather(tf.constant(classes), predicted)
    return {
        "verdict": tf.where(reason == "", label, UNCERTAIN),
        "reason": reason,
        "label": label,
        "probabilities": tf.ensure_shape(probabilities, [None, len(classes)]),
        "classes": tf.tile(tf.constant([classes]), [tf.size(label), 1]),
    }
