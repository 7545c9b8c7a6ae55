"""tests/models/test_huggingface_peer.py loads these exports with transformers itself."""

import dataclasses
import json

import numpy as np
import pytest
import safetensors.numpy
import tokenizers

from fnf_tf import UserError
from fnf_tf.exporting.huggingface import write_huggingface_model
from fnf_tf.models.presets import load_preset
from fnf_tf.tokenization.tokenizer import Tokenizer
from fnf_tf.tokenization.vocabulary import CLS, SEP
from fnf_tf.utils.files import Path
from tests.models.huggingface_files import (
    UNICODE_CASES,
    create_bert_tensors,
    create_gpt2_tensors,
    train_unigram_tokenizer,
    write_bert,
    write_gpt2,
)
from tests.support import compute_max_difference, read_sample_rows

TEXTS = [*UNICODE_CASES, *(text for _, text in read_sample_rows())]


@pytest.fixture(params=["bert_small", "gpt2_small", "bert", "byte_bpe", "unigram"])
def model(request, tmp_path):
    if request.param == "unigram":
        tokenizer = json.loads(train_unigram_tokenizer(TEXTS).to_str())
        return load_preset(write_bert(tmp_path / "source", create_bert_tensors(300), tokenizer=tokenizer))
    if request.param == "bert":
        return load_preset(write_bert(tmp_path / "source", create_bert_tensors()))
    if request.param == "byte_bpe":
        return load_preset(write_gpt2(tmp_path / "source", create_gpt2_tensors()))
    return load_preset(request.param)


def add_class_head(model, **settings):
    size = model.config.hidden_dim
    shapes = {"/kernel": (size, 2), "/bias": (2,), "_norm/gamma": (size,), "_norm/beta": (size,)}
    random = np.random.default_rng(0)
    head = {f"class_head{name}": random.random(shape, np.float32) for name, shape in shapes.items()}
    config = dataclasses.replace(model.config, **settings)
    return dataclasses.replace(model, config=config, weights=model.weights | head, classes=("fake", "real"))


def test_an_export_is_imported_unchanged(model, tmp_path):
    write_huggingface_model(add_class_head(model), Path(tmp_path / "export"))
    imported = load_preset(tmp_path / "export")
    assert imported.vocabulary == model.vocabulary and compute_max_difference(imported.weights, model.weights) == 0
    assert imported.config.exact_gelu == model.config.exact_gelu
    assert imported.config.norm_epsilon == model.config.norm_epsilon


def test_a_classifiers_tokenizer_cleans_and_frames_text_as_in_training(model, tmp_path):
    write_huggingface_model(add_class_head(model), Path(tmp_path))
    encodings = tokenizers.Tokenizer.from_file(str(tmp_path / "tokenizer.json")).encode_batch(TEXTS)
    cls, sep = ([model.vocabulary.get_special_id(token)] for token in (CLS, SEP))
    start, end = (cls, sep) if model.config.family == "bert" else ([], cls)
    expected = Tokenizer(model.vocabulary)(model.text_cleaner.clean_texts(TEXTS)).to_list()
    assert [encoding.ids for encoding in encodings] == [start + ids + end for ids in expected]


@pytest.mark.parametrize(("mean_pooling", "layer"), [(False, "classifier"), (True, "class_head.output")])
def test_only_a_head_that_transformers_lacks_comes_with_code(tmp_path, mean_pooling, layer):
    model = add_class_head(load_preset("bert_small"), mean_pooling=mean_pooling)
    write_huggingface_model(model, Path(tmp_path))
    settings = json.loads((tmp_path / "config.json").read_text())
    assert ("auto_map" in settings) == (tmp_path / "modeling_classifier.py").exists() == mean_pooling
    assert settings["id2label"] == {"0": "fake", "1": "real"}
    tensors = safetensors.numpy.load_file(tmp_path / "model.safetensors")
    np.testing.assert_array_equal(tensors[f"{layer}.weight"], model.weights["class_head/kernel"].T)


def test_untrained_heads_are_not_exported(tmp_path):
    model = dataclasses.replace(load_preset("bert_small"), missing_heads=("next_sentence", "lm_head"))
    write_huggingface_model(model, Path(tmp_path))
    assert load_preset(tmp_path).missing_heads == model.missing_heads


def test_another_family_is_refused(tmp_path):
    with pytest.raises(UserError, match="transformers has no awd_lstm model"):
        write_huggingface_model(load_preset("awd_lstm_small"), Path(tmp_path))
