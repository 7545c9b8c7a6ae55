"""Google's masking procedure for BERT, on whole batches, with stateless ops."""

import tensorflow as tf

from fnf_tf.config.training import Masking
from fnf_tf.data.pipelines.batches import Features, split_seed
from fnf_tf.tokenization.vocabulary import CLS, MASK, SEP, Vocabulary


class Masker:
    """Selects tokens to predict, and replaces 80% of them with [MASK] and 10% with a random token.

    Args:
        masking: The rate, the limit per sequence, and whether to mask whole words.
        vocabulary: The model's vocabulary.
    """

    def __init__(self, masking: Masking, vocabulary: Vocabulary) -> None:
        self._masking, self._vocabulary = masking, vocabulary
        self._is_continuation = tf.constant(~vocabulary.starts_word & masking.whole_word_mask)

    def __call__(self, features: Features, seed: tf.Tensor) -> Features:
        """Masks `input_ids`, and adds `masked_lm_positions`, `masked_lm_ids` and `masked_lm_weights`."""
        ids, is_token = features["input_ids"], features["input_mask"] > 0
        length, special_id = ids.shape[1], self._vocabulary.get_special_id
        max_predictions = self._masking.get_max_predictions(length)
        choice_seed, action_seed, token_seed = split_seed(seed, 3)

        target_count = tf.round(
            self._masking.mask_rate * tf.reduce_sum(tf.cast(is_token, tf.float64), axis=1, keepdims=True)
        )
        candidates = is_token & (ids != special_id(CLS)) & (ids != special_id(SEP))
        is_selected = self._select_tokens(
            ids, candidates, tf.clip_by_value(tf.cast(target_count, tf.int32), 1, max_predictions), choice_seed
        )

        action = tf.random.stateless_uniform(tf.shape(ids), action_seed)
        random_ids = tf.random.stateless_uniform(tf.shape(ids), token_seed, 0, len(self._vocabulary), tf.int32)
        replacements = tf.where(action < 0.8, special_id(MASK), tf.where(action < 0.9, random_ids, ids))
        # Ties go to the lower index, so the chosen positions come first and in order.
        is_used, positions = tf.math.top_k(tf.cast(is_selected, tf.int32), max_predictions)
        return {
            **features,
            "input_ids": tf.where(is_selected, replacements, ids),
            "masked_lm_positions": positions * is_used,
            "masked_lm_ids": tf.gather(ids, positions, batch_dims=1) * is_used,
            "masked_lm_weights": tf.cast(is_used, tf.float32),
        }

    def _select_tokens(
        self, ids: tf.Tensor, candidates: tf.Tensor, target_count: tf.Tensor, seed: tf.Tensor
    ) -> tf.Tensor:
        """Visits each row's words in random order, and selects every one that still fits in `target_count`."""
        batch_size, length = tf.shape(ids)[0], ids.shape[1]
        after_candidate = tf.pad(candidates[:, :-1], [[0, 0], [1, 0]])
        starts_word = ~(tf.gather(self._is_continuation, ids) & after_candidate)
        words = tf.cumsum(tf.cast(starts_word, tf.int32), axis=1) - 1
        row_offsets = tf.range(batch_size)[:, None] * length
        sizes = tf.math.unsorted_segment_sum(tf.cast(candidates, tf.int32), words + row_offsets, batch_size * length)
        order = tf.argsort(tf.random.stateless_uniform(tf.shape(ids), seed), axis=1) + row_offsets
        sizes = tf.gather(sizes, order)

        def select_fitting_words(is_taken: tf.Tensor, _: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            remaining = target_count - tf.reduce_sum(tf.where(is_taken, sizes, 0), axis=1, keepdims=True)
            eligible = ~is_taken & (sizes > 0) & (sizes <= remaining)
            fitting = eligible & (tf.cumsum(tf.where(eligible, sizes, 0), axis=1) <= remaining)
            return tf.ensure_shape(is_taken | fitting, is_taken.shape), tf.reduce_any(fitting)

        is_taken, _ = tf.while_loop(lambda _, has_changed: has_changed, select_fitting_words, (sizes < 0, True))
        taken_words = tf.scatter_nd(order[..., None], tf.cast(is_taken, tf.int32), [batch_size * length])
        return candidates & (tf.gather(taken_words, words + row_offsets) > 0)
