"""Batches for next-token prediction: concatenated documents, cut into full rows."""

import numpy as np
import tensorflow as tf

from fnf_tf.data.pipelines.batches import Batches, Features, draw_integers, draw_permutation, split_seed
from fnf_tf.data.pipelines.tokens import Tokenized


def create_stream_batches(
    text: Tokenized, separator: int, size: int, length: int, *, training: bool, contiguous: bool = False
) -> Batches:
    """An epoch predicts every token once, and the `separator` between documents too.

    Training cuts the rows at new offsets each epoch. If `contiguous`, each row continues from the same row of the
    batch before, and the feature `continues` is 0 only at the start of an epoch.
    """
    document_starts = text.sentence_offsets[text.document_offsets[:-1]]
    stream = tf.constant(np.insert(text.ids, document_starts, separator))
    total = len(stream)
    row_count = -(-total // length)
    steps = -(-row_count // size)
    row_count = steps * size if contiguous else row_count

    def plan_epoch(seed: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        order_seed, shift_seed = split_seed(seed, 2)
        if contiguous:
            order = tf.reshape(tf.transpose(tf.reshape(tf.range(row_count), [size, steps])), [-1])
        else:
            order = draw_permutation(row_count, order_seed) if training else tf.range(row_count)
        return order, tf.fill([row_count], draw_integers(total, shift_seed) if training else 0)

    def build_batch(batch_plan: tuple[tf.Tensor, tf.Tensor], _: tf.Tensor) -> Features:
        order, shifts = batch_plan
        positions = order[:, None] * length + tf.range(length + 1)
        ids = tf.gather(stream, (positions + shifts[:, None]) % total)
        is_token = positions[:, :-1] < total
        features = {
            "input_ids": ids[:, :-1],
            "input_mask": tf.cast(is_token, tf.int32),
            "next_token_ids": ids[:, 1:],
            "next_token_weights": tf.cast(is_token, tf.float32),
        }
        return {**features, "continues": tf.cast(order % steps > 0, tf.float32)} if contiguous else features

    return Batches.from_plan(row_count, size, plan_epoch, build_batch)
