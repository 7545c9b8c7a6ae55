import functools
import json

import numpy as np
import pytest
import tensorflow as tf
import tokenizers
from hypothesis import example, given
from hypothesis import strategies as st

from fnf_tf import UserError
from fnf_tf.models.huggingface.tokenizer_files import read_vocabulary
from fnf_tf.tokenization.detokenizer import detokenize
from fnf_tf.tokenization.tokenizer import Tokenizer
from fnf_tf.tokenization.vocabulary import SPECIAL_TOKENS, UNK, Vocabulary
from fnf_tf.utils.files import Path
from tests.models.huggingface_files import (
    GPT2_SETTINGS,
    ROBERTA_TOKENS,
    UNICODE_CASES,
    WORDPIECES,
    train_unigram_tokenizer,
    write_files,
    write_gpt2,
)
from tests.serving_checks import CORE_OPS
from tests.support import read_sample_rows

SAMPLE_TEXTS = [text for _, text in read_sample_rows()]
WORDPIECE_MODEL = {"type": "WordPiece", "vocab": {token: index for index, token in enumerate(WORDPIECES)}}
CASED_TOKENIZER = {"normalizer": {"type": "BertNormalizer", "lowercase": False}, "model": WORDPIECE_MODEL}


@functools.cache
def train_reference(kind):
    if kind == "unigram":
        return train_unigram_tokenizer(SAMPLE_TEXTS)
    if kind == "bert":
        reference, special_tokens = tokenizers.BertWordPieceTokenizer(), SPECIAL_TOKENS
    else:
        reference, special_tokens = (
            tokenizers.ByteLevelBPETokenizer(add_prefix_space=True, lowercase=True),
            (*ROBERTA_TOKENS, "<mask>"),
        )
    reference.train_from_iterator(SAMPLE_TEXTS, 400, special_tokens=list(special_tokens), show_progress=False)
    reference.add_tokens(["ga.", "ga.n"])
    return reference


def import_tokenizer(directory, **contents):
    return read_vocabulary(Path(write_files(directory, **contents)), is_causal=False)


def split_tokens(vocabulary, text):
    return [vocabulary.tokens[token_id] for token_id in Tokenizer(vocabulary).encode([text])[0]]


@pytest.fixture(scope="module", params=["unigram", "bert", "byte_bpe"])
def imported(request, tmp_path_factory):
    """A vocabulary, its tokenizer as a graph, and the tokenizer that it was imported from."""
    reference = train_reference(request.param)
    vocabulary = import_tokenizer(tmp_path_factory.mktemp("tokenizer"), tokenizer=json.loads(reference.to_str()))
    return vocabulary, tf.function(Tokenizer(vocabulary), input_signature=[tf.TensorSpec([None], tf.string)]), reference


@example([])
@example([*UNICODE_CASES, *SAMPLE_TEXTS[:5], "", "ga.n ga.ga."])
@given(st.lists(st.text("aaAng .\r\n\xa0\u0303\u0323\u200d²ﬁ▁\u09c7\u09be日\0", max_size=20), max_size=8))
def test_ids_equal_the_reference(imported, texts):
    _, tokenize, reference = imported
    expected = [reference.encode(text, add_special_tokens=False).ids for text in texts]
    assert tokenize(tf.constant(texts, tf.string)).to_list() == expected


def test_special_tokens_are_found_by_role_and_never_parsed_from_text(imported):
    vocabulary, tokenize, _ = imported
    spellings = [vocabulary.tokens[vocabulary.get_special_id(token)] for token in SPECIAL_TOKENS]
    expected = SPECIAL_TOKENS if vocabulary.kind == "bert" else ("<pad>", "<unk>", "<s>", "</s>", "<mask>")
    assert tuple(spellings) == expected
    tokens = {vocabulary.tokens[token_id] for token_id in tokenize([" ".join(spellings)]).values.numpy()}
    assert tokens & set(spellings) <= {spellings[1]}


def test_a_reordered_vocabulary_has_the_same_tokens_and_survives_storage(imported, tmp_path):
    vocabulary, tokenize, _ = imported
    order, text = np.random.default_rng(0).permutation(len(vocabulary)), f"{SAMPLE_TEXTS[0]} ga. ж"
    reordered = vocabulary.reorder(order)
    np.testing.assert_array_equal(order[Tokenizer(reordered).encode([text])[0]], tokenize([text]).values)
    assert order[reordered.get_special_id(UNK)] == vocabulary.get_special_id(UNK)
    reordered.save(Path(tmp_path))
    assert Vocabulary.load(Path(tmp_path), reordered.digest) == reordered


def test_words_are_marked_and_restored(imported):
    vocabulary, tokenize, _ = imported
    token_ids = tokenize(["ang pinakamalalim na ilog"]).values.numpy()
    assert vocabulary.starts_word[token_ids].sum() == 4 < len(token_ids)
    assert detokenize(vocabulary, token_ids) == " ang pinakamalalim na ilog"


def test_unigram_needs_only_the_core_ops_of_a_server(tmp_path):
    vocabulary = import_tokenizer(tmp_path, tokenizer=json.loads(train_reference("unigram").to_str()))
    function = tf.function(Tokenizer(vocabulary)).get_concrete_function(tf.TensorSpec([None], tf.string))
    graph = function.graph.as_graph_def()
    nodes = [*graph.node, *(node for inner in graph.library.function for node in inner.node_def)]
    assert {node.op for node in nodes} <= CORE_OPS


def test_unigram_breaks_ties_as_the_reference_and_covers_an_endless_word():
    vocabulary = Vocabulary((*SPECIAL_TOKENS, "a", "aa"), "unigram", scores=(0, 0, 0, 0, 0, -2.0, -3.0))
    reference = tokenizers.Tokenizer(
        tokenizers.models.Unigram(list(zip(vocabulary.tokens, vocabulary.scores, strict=True)), 1)
    )
    assert split_tokens(vocabulary, "aaaxyaa") == ["a", "aa", UNK, "aa"]
    assert reference.encode("aaaxyaa").ids == [5, 6, 1, 6]
    tokenize = tf.function(Tokenizer(vocabulary))
    assert tokenize(tf.constant(["a" * 5000])).to_list() == [[6] * 2500]


@pytest.mark.parametrize(
    ("contents", "expected"),
    [
        ({"vocab": WORDPIECES}, "bayan 日 本"),
        ({"vocab": WORDPIECES, "tokenizer_config": {"tokenize_chinese_chars": False}}, "bayan 日本"),
        ({"vocab": WORDPIECES, "tokenizer_config": {"do_lower_case": False}}, "Bayan 日 本"),
        ({"tokenizer": CASED_TOKENIZER}, "Bayan 日 本"),
        (
            {"tokenizer": {"model": WORDPIECE_MODEL}, "tokenizer_config": {"tokenizer_class": "TokenizersBackend"}},
            "Bayan 日本",
        ),
        ({"tokenizer": CASED_TOKENIZER, "tokenizer_config": {"do_lower_case": True}}, "bayan 日 本"),
        ({"tokenizer": CASED_TOKENIZER, "sentence_bert_config": {"do_lower_case": True}}, "bayan 日 本"),
        (
            {
                "tokenizer": CASED_TOKENIZER,
                "tokenizer_config": {"do_lower_case": True, "tokenizer_class": "PreTrainedTokenizerFast"},
            },
            "Bayan 日 本",
        ),
        (
            {"tokenizer": {"model": {"type": "Unigram", "vocab": [[token, -1] for token in WORDPIECES]}}},
            "Bayan [UNK] 日本",
        ),
    ],
)
def test_settings_are_read_from_the_file_that_holds_them(tmp_path, contents, expected):
    assert split_tokens(import_tokenizer(tmp_path, **contents), "Bayan 日本") == expected.split()


@pytest.mark.parametrize(("vocab_size", "expected"), [(259, ["<pad>"]), (258, list("<pad>"))])
def test_an_added_token_is_kept_if_it_has_an_embedding(tmp_path, vocab_size, expected):
    write_gpt2(tmp_path, None, added_tokens={"<pad>": 258}, config=GPT2_SETTINGS | {"vocab_size": vocab_size})
    vocabulary = read_vocabulary(Path(tmp_path), is_causal=True)
    assert len(vocabulary) == vocab_size and split_tokens(vocabulary, "an<pad>") == ["an", *expected]


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        ({}, "has no tokenizer.json"),
        ({"vocab": WORDPIECES[:4]}, "has no mask_token"),
        ({"vocab": {"a": 0}, "merges": ()}, "lacks tokens for some bytes"),
        ({"tokenizer": {"version": "1.0"}}, "not a tokenizer"),
        ({"tokenizer": {"model": WORDPIECE_MODEL, "normalizer": {"type": "NFKD"}}}, "uses NFKD"),
        ({"tokenizer": {"model": {"type": "Unigram", "byte_fallback": True}}}, "byte_fallback=True"),
    ],
)
def test_an_unsupported_tokenizer_is_an_error(tmp_path, contents, message):
    with pytest.raises(UserError, match=message):
        import_tokenizer(tmp_path, **contents)


def test_a_gpt2_with_wordpiece_keeps_its_unknown_token(tmp_path):
    vocabulary = read_vocabulary(Path(write_files(tmp_path, vocab=WORDPIECES)), is_causal=True)
    assert split_tokens(vocabulary, "ilog dagat") == ["ilog", UNK]


def test_tokens_with_line_breaks_survive_storage(tmp_path):
    vocabulary = Vocabulary(("\ufeffa", "b\r", "\n"), "bert")
    vocabulary.save(Path(tmp_path))
    assert Vocabulary.load(Path(tmp_path), vocabulary.digest) == vocabulary
