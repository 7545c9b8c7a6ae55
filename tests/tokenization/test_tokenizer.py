import json
import unicodedata

import pytest
import tensorflow as tf
import tokenizers
from hypothesis import given
from hypothesis import strategies as st

from fnf_tf import UserError
from fnf_tf.tokenization.plain import split_sentences
from fnf_tf.tokenization.tokenizer import Tokenizer
from fnf_tf.tokenization.vocabulary import END_OF_TEXT, SPECIAL_TOKENS, UNK, Vocabulary
from fnf_tf.tokenization.vocabulary_training import learn_vocabulary
from fnf_tf.utils.files import Path
from tests.support import read_sample_rows


def encode_text(tokenizer, text):
    return tokenizer(tf.constant([text])).to_list()[0]


@pytest.fixture(scope="module")
def tokenizer(vocabulary):
    return Tokenizer(vocabulary)


@pytest.mark.parametrize(
    ("typeset", "plain"),
    [
        ("“Hindi ’yan totoo,” aniya.", '"Hindi \'yan totoo," aniya.'),
        ("mag‑aral — bukas – na", "mag-aral - bukas -- na"),
        ("bali\u00adta\u200b ngayon\ufeff", "balita ngayon"),
        (unicodedata.normalize("NFD", "Niño café"), "Niño café"),
        ("isa\u00a0dalawa\u2009tatlo\r\n\tapat…", "isa dalawa tatlo apat..."),
    ],
)
def test_typography_does_not_change_the_ids(tokenizer, typeset, plain):
    assert encode_text(tokenizer, typeset) == encode_text(tokenizer, plain)


def test_an_unseen_character_costs_one_unknown_and_not_its_word(tokenizer, vocabulary):
    ids = encode_text(tokenizer, "Paraжaque")
    assert ids.count(vocabulary.ids[UNK]) == 1
    assert "".join(vocabulary.tokens[token_id].removeprefix("##") for token_id in ids) == "Para[UNK]aque"


def test_special_tokens_in_text_stay_text(tokenizer):
    assert min(encode_text(tokenizer, " ".join(SPECIAL_TOKENS))) >= len(SPECIAL_TOKENS)


def test_broken_utf8_is_read(tokenizer):
    assert encode_text(tokenizer, b"ang \xff\xfe balita") == encode_text(tokenizer, "ang balita")


@pytest.mark.parametrize(
    "sentence", ["ข่าวปลอมแพร่กระจายเร็วมาก" * 12, "செய்திகள் பொய்யானவை", "假新闻传播得很快。", "أخبار كاذبة"]
)
def test_any_script_is_covered_by_its_own_vocabulary(sentence):
    vocabulary = learn_vocabulary([sentence] * 3, 400)
    ids = encode_text(Tokenizer(vocabulary), sentence)
    subwords = "".join(vocabulary.tokens[token_id].removeprefix("##") for token_id in ids)
    assert subwords == unicodedata.normalize("NFKC", sentence).replace(" ", "")


def test_an_imported_bert_vocabulary_follows_berts_own_rules():
    vocabulary = Vocabulary((*SPECIAL_TOKENS, "a", "##a", "n", "!"), "bert", lower_case=True, strip_accents=True)
    ids = Tokenizer(vocabulary)(tf.constant(["Ñ\0! " + "a" * 101 + "!", "", "a" * 100])).to_list()
    assert ids == [[7, 8, 1, 8], [], [5] + [6] * 99]


def test_the_same_text_gives_the_same_vocabulary():
    texts = [text for _, text in read_sample_rows()]
    assert learn_vocabulary(texts, 700) == learn_vocabulary(texts[::-1], 700)


def test_an_edited_vocabulary_is_refused(vocabulary, tmp_path):
    Vocabulary(vocabulary.tokens[:-1]).save(Path(tmp_path))
    with pytest.raises(UserError, match="not the vocabulary"):
        Vocabulary.load(Path(tmp_path), vocabulary.digest)


def test_sentences_end_in_any_script_but_not_at_titles():
    assert split_sentences('Sabi ni Dr. Cruz, "Oo."\xa0Umalis siya.\n好。不好') == [
        'Sabi ni Dr. Cruz, "Oo."',
        "Umalis siya.",
        "好。",
        "不好",
    ]


@pytest.fixture(scope="module")
def byte_bpe():
    reference = tokenizers.ByteLevelBPETokenizer()
    texts = [text for _, text in read_sample_rows()] + ["aaaaaaa      \n\n\n\n it's"] * 20
    reference.train_from_iterator(texts, vocab_size=700, show_progress=False)
    model = json.loads(reference.to_str())["model"]
    tokens = (*sorted(model["vocab"], key=model["vocab"].get), END_OF_TEXT)
    tokenizer = Tokenizer(Vocabulary(tokens, "byte_bpe", tuple(" ".join(pair) for pair in model["merges"])))
    return tf.function(tokenizer, input_signature=[tf.TensorSpec([None], tf.string)]), reference


@given(st.lists(st.text("aang 'st\n\t\u00a0ñ😀1.\0", max_size=40), min_size=1, max_size=4))
def test_byte_bpe_equals_the_reference(byte_bpe, texts):
    tokenizer, reference = byte_bpe
    assert tokenizer(tf.constant(texts)).to_list() == [reference.encode(text).ids for text in texts]
