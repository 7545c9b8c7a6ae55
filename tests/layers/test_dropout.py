import numpy as np
import pytest
import tensorflow as tf

from fnf_tf.layers.dropout import DropoutRng


def test_dropout_follows_the_row_and_not_the_batch():
    def draw_two_masks(seed, row_indexes):
        rng = DropoutRng(tf.constant(seed), tf.constant(row_indexes))
        return [rng.dropout(tf.ones([len(row_indexes), 20_000]), 0.25).numpy() for _ in range(2)]

    first, second = draw_two_masks(1, [0, 1])
    assert set(np.unique(first)) == {0, np.float32(1 / 0.75)} and np.mean(first == 0) == pytest.approx(0.25, abs=0.01)
    assert (draw_two_masks(1, [1])[0] == first[1]).all()
    for other in (first[1], second[0], draw_two_masks(2, [0])[0][0]):
        assert abs(np.corrcoef(first[0], other)[0, 1]) < 0.03
