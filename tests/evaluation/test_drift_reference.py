import numpy as np
import pytest

from fnf_tf.data.labelled.examples import Examples
from fnf_tf.evaluation.drift_reference import ADAPTED_SOURCE, DRIFT_REFERENCE_FILE, MAIN_SOURCE, DriftReference
from fnf_tf.evaluation.hashed_vocabulary import split_words
from fnf_tf.utils.errors import UserError


def add_rows(reference, training_texts, held_out_texts, source=MAIN_SOURCE):
    row_count = len(held_out_texts)
    held_out = Examples(held_out_texts, np.zeros(row_count, np.int32))
    return reference.add_rows(training_texts, held_out, {"logits": np.zeros((row_count, 1, 2))}, source)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Ayon sa PULISYA, 12 ang “nasaktan”.", ["ayon", "sa", "pulisya", "ang", "nasaktan"]),
        ("Paran\u0303aque", ["parañaque"]),
        ("বাংলা খবর", ["বাংলা", "খবর"]),
        ("今天下雨 GMA", ["今天", "天下", "下雨", "gma"]),
        ("ข่าวดี", ["ข่า", "าว", "วดี"]),
    ],
)
def test_words_are_split_in_any_script(text, expected):
    assert split_words(text) == expected


def test_a_held_out_row_that_was_trained_on_later_is_compared_with_the_other_texts():
    reference = add_rows(DriftReference(), ["isa dalawa"], ["isa tatlo"])
    new_texts = ["isa apat lima anim", "apat"]
    reference = add_rows(reference, new_texts, new_texts[:1], ADAPTED_SOURCE)
    assert reference.columns["new_word_fraction"].tolist() == [0.5, 0.5]
    assert reference.vocabulary.list_new_words(["isa", "tatlo", "lima"]) == ["tatlo"]
    assert reference.strata.tolist() == [0, 1] and reference.update_counts.tolist() == [1, 0]


def test_a_model_may_gain_a_branch_and_words_without_held_out_rows():
    reference = add_rows(add_rows(DriftReference(), ["isa"], ["isa"]), ["dalawa"], [], ADAPTED_SOURCE)
    assert reference.pad_branches(2).raw_scores["logits"].shape == (1, 2, 2)
    assert reference.vocabulary.list_new_words(["isa", "dalawa", "tatlo"]) == ["tatlo"]


def test_the_file_is_small_and_holds_no_text(tmp_path):
    add_rows(DriftReference(), ["kumpidensiyal na ulat"], ["pribadong liham"] * 5000).save(tmp_path)
    reference = DriftReference.load(tmp_path)
    assert reference.raw_scores["logits"].shape == (1000, 1, 2)
    assert all(values.dtype.kind in "if" for values in reference.columns.values())
    assert reference.vocabulary.bitmap.sum() == 3
    assert (tmp_path / DRIFT_REFERENCE_FILE).stat().st_size < 10_000


@pytest.mark.parametrize("byte_count", [0, 3, 500])
def test_a_truncated_file_is_reported(tmp_path, byte_count):
    add_rows(DriftReference(), ["isa"], ["dalawa"]).save(tmp_path)
    path = tmp_path / DRIFT_REFERENCE_FILE
    path.write_bytes(path.read_bytes()[:byte_count])
    with pytest.raises(UserError, match="is damaged"):
        DriftReference.load(tmp_path)
