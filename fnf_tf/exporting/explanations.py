"""Finds the passages that raise an article's score, by scoring it without each in turn."""

from collections.abc import Callable

import tensorflow as tf
import tensorflow_text as tf_text

from fnf_tf.config.constants import MAX_ARTICLE_BYTES, TOP_PASSAGES
from fnf_tf.tokenization.normalizer import repair_utf8

# After three lower-case letters, four capitals or a closing mark, so that "Sen. Cruz" and "J. Cruz" stay whole.
_PASSAGE_END = (
    r"""(?:[\p{Ll}\p{Lo}\p{M}\d]{3}|\p{Lu}{4}|["”’)])[.!?…]+["'”’)]*[\s\p{Zs}]+|[.!?]["”]\s+|[。！？।۔؟።]\s*|\n\s*"""
)
# Each passage costs a scoring of the article, so a long article has fewer and longer passages.
_MAX_SCORED_BYTES = MAX_ARTICLE_BYTES
_MIN_PASSAGES, _MAX_PASSAGES = 3, 24

type Outputs = dict[str, tf.Tensor]


def explain_scores(compute_logits: Callable[[tf.Tensor], tf.Tensor], text: tf.Tensor, logits: tf.Tensor) -> Outputs:
    """Finds each article's strongest passages.

    Args:
        compute_logits: Maps strings to calibrated logits.
        text: The raw articles, of shape `(batch_size,)`.
        logits: Their logits.

    Returns:
        `start`, `end` and `contribution`, of shape `(batch_size, TOP_PASSAGES)`, padded with -1. A contribution is how
        far the log-odds of the article's label fall when the passage is removed.
    """

    def explain_article(inputs: tuple[tf.Tensor, tf.Tensor]) -> Outputs:
        article, article_logits = inputs
        passages, label = _split_passages(article), tf.argmax(article_logits)
        remaining = tf.where(tf.eye(tf.size(passages), dtype=tf.bool), "", passages[None])
        ablated_logits = compute_logits(tf.strings.reduce_join(remaining, axis=1))
        contributions = _compute_log_odds(article_logits[None], label) - _compute_log_odds(ablated_logits, label)
        top = tf.argsort(contributions, direction="DESCENDING", stable=True)[:TOP_PASSAGES]
        top = tf.boolean_mask(top, tf.gather(contributions, top) > 0)
        starts = tf.cumsum(tf.strings.length(passages, unit="UTF8_CHAR"), exclusive=True)
        ends = starts + tf.strings.length(tf.strings.regex_replace(passages, r"[\s\p{Zs}]+\z", ""), unit="UTF8_CHAR")
        return {
            name: tf.pad(tf.gather(values, top), [[0, TOP_PASSAGES - tf.size(top)]], constant_values=-1)
            for name, values in (("start", starts), ("end", ends), ("contribution", contributions))
        }

    dtypes = {"start": tf.int32, "end": tf.int32, "contribution": tf.float32}
    outputs = tf.map_fn(explain_article, (repair_utf8(text), logits), parallel_iterations=1, fn_output_signature=dtypes)
    return {name: tf.reshape(values, [-1, TOP_PASSAGES]) for name, values in outputs.items()}


def _split_passages(article: tf.Tensor) -> tf.Tensor:
    """Returns sentences, or runs of them, which join to give the raw article, so the offsets are its own."""
    size = tf.strings.length(article, unit="BYTE")
    _, _, ends = tf_text.regex_split_with_offsets(article[None], _PASSAGE_END, _PASSAGE_END)
    offsets = tf.concat([[0], tf.cast(ends.flat_values, tf.int32)], 0)
    segments = tf.strings.substr(article, offsets[:-1], offsets[1:] - offsets[:-1])
    is_end = tf.strings.regex_full_match(segments, _PASSAGE_END) & (offsets[1:] < size)
    starts = tf.concat([[0], tf.boolean_mask(offsets[1:], is_end)], 0)
    max_passages = tf.clip_by_value(_MAX_SCORED_BYTES // tf.maximum(size, 1), _MIN_PASSAGES, _MAX_PASSAGES)
    passage_count = tf.minimum(tf.size(starts), max_passages)
    starts = tf.gather(starts, tf.range(passage_count) * tf.size(starts) // passage_count)
    return tf.strings.substr(article, starts, tf.concat([starts[1:], [size]], 0) - starts)


def _compute_log_odds(logits: tf.Tensor, label: tf.Tensor) -> tf.Tensor:
    is_label = tf.one_hot(label, logits.shape[1]) > 0
    return logits[:, label] - tf.reduce_logsumexp(tf.where(is_label, logits.dtype.min, logits), axis=1)
