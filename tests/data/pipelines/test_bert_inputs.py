"""Masking and sentence pairs, against the rates of Google's scripts."""

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from fnf_tf.config.training import Masking, PretrainTrainingConfig
from fnf_tf.data.pipelines.masking import Masker
from fnf_tf.data.pipelines.sentence_pairs import create_pair_batches
from fnf_tf.data.pipelines.tokens import Tokenized
from fnf_tf.tokenization.vocabulary import SPECIAL_TOKENS, Vocabulary
from tests.support import take_batches

CLS, SEP, MASK, FIRST_ID = 2, 3, 4, 5
DOCUMENTS, SENTENCES, SENTENCE = 20, 500, 4
TOKENS = DOCUMENTS * SENTENCES * SENTENCE


def is_within_sampling_error(outcomes, rate):
    return abs(np.mean(outcomes) - rate) < 4 * np.sqrt(rate * (1 - rate) / len(outcomes))


def draw_pairs(sentence_lengths, sentence_counts, steps):
    """Each token's id tells its position in the corpus."""
    ids = np.arange(FIRST_ID, FIRST_ID + TOKENS, dtype=np.int32)
    text = Tokenized(ids, np.array(sentence_lengths, np.int32), np.array(sentence_counts, np.int32))
    vocabulary = Vocabulary((*SPECIAL_TOKENS, *map(str, range(TOKENS))))
    parts = take_batches(
        create_pair_batches(text, vocabulary, PretrainTrainingConfig(batch_size=200, sequence_length=128)), steps
    )
    rows = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    rows["original"] = rows["input_ids"].copy()
    row, index = np.nonzero(rows["masked_lm_weights"])
    rows["original"][row, rows["masked_lm_positions"][row, index]] = rows["masked_lm_ids"][row, index]
    return rows


@pytest.fixture(scope="module")
def pairs():
    rows = draw_pairs([SENTENCE] * (DOCUMENTS * SENTENCES), [SENTENCES] * DOCUMENTS, 20)
    assert rows["input_mask"].sum() > 100_000
    return rows


def iterate_segments(rows):
    for ids, mask, segment in zip(rows["original"], rows["input_mask"], rows["segment_ids"], strict=True):
        a, b = ids[(mask == 1) & (segment == 0)], ids[segment == 1]
        assert (a[0], a[-1], b[-1]) == (CLS, SEP, SEP) and len(a) > 2 and len(b) > 1
        yield a[1:-1] - FIRST_ID, b[:-1] - FIRST_ID


def test_masks_have_googles_rates(pairs):
    is_used = pairs["masked_lm_weights"] > 0
    assert list(is_used.sum(axis=1)) == [min(19, max(1, round(0.15 * n))) for n in pairs["input_mask"].sum(axis=1)]
    input_ids = np.take_along_axis(pairs["input_ids"], pairs["masked_lm_positions"], axis=1)[is_used]
    target_ids = pairs["masked_lm_ids"][is_used]
    assert target_ids.min() >= FIRST_ID
    assert is_within_sampling_error(input_ids == MASK, 0.8) and is_within_sampling_error(input_ids == target_ids, 0.1)
    assert is_within_sampling_error((input_ids != MASK) & (input_ids != target_ids), 0.1)


def test_pairs_have_googles_rates(pairs):
    labels, lengths = pairs["next_sentence_labels"], pairs["input_mask"].sum(axis=1)
    starts = []
    for (a, b), is_random in zip(iterate_segments(pairs), labels, strict=True):
        assert (np.diff(a) == 1).all() and (np.diff(b) == 1).all()
        assert (a[0] // (SENTENCES * SENTENCE) != b[0] // (SENTENCES * SENTENCE)) == is_random
        assert is_random or 0 < b[0] - a[-1] <= SENTENCE
        starts.append(a[0] % (SENTENCES * SENTENCE))
    assert is_within_sampling_error(labels, 0.5)
    # Away from a document's end, only a short target makes a true pair short: one of 2 to 124 tokens, out of 2 to 125.
    is_eligible = (labels == 0) & (np.array(starts) < SENTENCES * SENTENCE - 130)
    assert is_within_sampling_error(lengths[is_eligible] < 128, 0.1 * 120 / 124)


def test_single_sentences_get_a_random_partner_and_lose_both_ends_alike():
    rows = draw_pairs([200] * (TOKENS // 200), [1] * (TOKENS // 200), 2)
    assert rows["next_sentence_labels"].all()
    truncations = [(a[0] % 200, len(a), len(b)) for a, b in iterate_segments(rows)]
    assert {(a, b) for _, a, b in truncations} == {(63, 62)}
    assert np.mean([front for front, _, _ in truncations]) == pytest.approx((200 - 63) / 2, abs=1.5)


WORDS = Vocabulary((*SPECIAL_TOKENS, "word", "##piece"))
mask_whole_words = tf.function(Masker(Masking(whole_word_mask=True, mask_rate=0.3, max_predictions=9), WORDS))


@given(st.lists(st.integers(1, 4), min_size=1, max_size=14), st.integers(0, 1000))
def test_whole_words_are_masked_together_until_none_fits(sizes, seed):
    ids = [CLS, *(token for size in sizes for token in [5, *[6] * (size - 1)]), SEP]
    padded = tf.constant([ids + [0] * (64 - len(ids))])
    masked = mask_whole_words({"input_ids": padded, "input_mask": tf.sign(padded)}, tf.constant([seed, 0]))
    positions = masked["masked_lm_positions"][masked["masked_lm_weights"] > 0].numpy()
    masked_counts = np.bincount(np.repeat(np.arange(len(sizes)), sizes)[positions - 1], minlength=len(sizes))
    remaining = min(9, max(1, round(0.3 * len(ids)))) - len(positions)
    assert remaining >= 0 and all(
        count == size or (count == 0 and size > remaining) for count, size in zip(masked_counts, sizes, strict=True)
    )
