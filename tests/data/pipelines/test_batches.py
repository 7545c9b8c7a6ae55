import numpy as np
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st

from fnf_tf.data.pipelines.article_rows import ArticleRows, add_next_token_targets
from fnf_tf.data.pipelines.token_stream import create_stream_batches
from fnf_tf.data.pipelines.tokens import Tokenized
from fnf_tf.tokenization.windows import Frame, cut_windows
from tests.support import take_batches

FIRST_ID = 10
LENGTHS = st.lists(st.integers(1, 150), min_size=1, max_size=12)
FRAMES = st.sampled_from([Frame(None, None, 0), Frame(None, 2, 0), Frame(2, 3, 0)])


def create_numbered_text(lengths):
    """Each token's id tells its position in the whole text."""
    ids = np.arange(FIRST_ID, FIRST_ID + sum(lengths), dtype=np.int32)
    return Tokenized(ids, np.array(lengths, np.int32), np.ones(len(lengths), np.int32))


def read_epoch(batches):
    parts = take_batches(batches, batches.steps_per_epoch)
    assert all(len(part["input_ids"]) <= batches.size for part in parts)
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


@given(st.lists(st.integers(0, 500), max_size=8), st.integers(1, 64))
def test_windows_cover_each_article_once(lengths, size):
    articles, starts, sizes = (value.numpy() for value in cut_windows(tf.constant(lengths, tf.int32), size))
    assert list(starts) == list(np.cumsum(sizes) - sizes) and all(0 < value <= size for value in sizes)
    assert list(np.bincount(articles, sizes, len(lengths))) == lengths


@settings(max_examples=18)
@given(LENGTHS, FRAMES, st.sampled_from([8, 33, 100]), st.sampled_from(["packed", "cropped"]))
def test_an_epoch_has_each_token_once_under_its_own_label(lengths, frame, sequence_length, layout):
    text, labels = create_numbered_text(lengths), np.arange(len(lengths)) % 3
    rows = read_epoch(getattr(ArticleRows(text, labels, frame, sequence_length), f"create_{layout}_batches")(4))
    ids, mask = rows["input_ids"], rows["input_mask"]
    assert sorted(ids[ids >= FIRST_ID]) == list(text.ids)
    article_indexes = np.repeat(np.arange(len(lengths)), lengths)
    for row, segment in np.argwhere(rows["class_weights"] > 0):
        window = ids[row][mask[row] == segment + 1]
        assert frame.start_id in (None, window[0]) and frame.end_id in (None, window[-1])
        assert set(labels[article_indexes[window[window >= FIRST_ID] - FIRST_ID]]) == {rows["labels"][row, segment]}
    np.testing.assert_allclose(np.bincount(rows["articles"].ravel(), rows["class_weights"].ravel()), 1, atol=1e-5)


def test_next_tokens_skip_padding_frames_and_other_articles():
    features = {
        "input_ids": tf.constant([[11, 12, 13, 2, 14, 15, 2, 0]]),
        "input_mask": tf.constant([[1, 1, 1, 1, 2, 2, 2, 0]]),
    }
    targets = add_next_token_targets(features, Frame(None, 2, 0))
    assert list(targets["next_token_ids"][targets["next_token_weights"] > 0]) == [12, 13, 15]


@settings(max_examples=8)
@given(LENGTHS, st.booleans())
def test_the_stream_predicts_each_token_once(lengths, contiguous):
    text = create_numbered_text(lengths)
    rows = read_epoch(create_stream_batches(text, 3, 4, 16, training=True, contiguous=contiguous))
    assert sorted(rows["next_token_ids"][rows["next_token_weights"] > 0]) == [3] * len(lengths) + list(text.ids)


def test_contiguous_rows_continue_from_the_step_before():
    first, second = take_batches(
        create_stream_batches(create_numbered_text([300]), 3, 4, 8, training=True, contiguous=True), 2
    )
    assert list(second["input_ids"][:, 0]) == list(first["next_token_ids"][:, -1])
    assert not first["continues"].any() and second["continues"].all()


def test_a_batch_depends_only_on_the_seed_and_the_step():
    batches = ArticleRows(create_numbered_text([40] * 9), np.zeros(9), Frame(None, 2, 0), 16).create_sampled_batches(4)
    from_start = [value["input_ids"].tolist() for value in take_batches(batches, 8, seed=5)]
    assert [value["input_ids"].tolist() for value in take_batches(batches, 4, seed=5, first_step=4)] == from_start[4:]
    assert from_start[:3] != from_start[3:6]
    assert take_batches(batches, 1, seed=6)[0]["input_ids"].tolist() != from_start[0]
