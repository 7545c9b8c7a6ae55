"""Compares imports and exports with transformers, under the Python that FNF_PEER_PYTHON names."""

import dataclasses
import json
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import tensorflow as tf

from fnf_tf.exporting.huggingface import write_huggingface_model
from fnf_tf.models import compaction
from fnf_tf.models.multitask_model import build_model
from fnf_tf.models.presets import load_preset
from fnf_tf.models.weights import read_weights
from fnf_tf.models.window_encoder import WindowEncoder
from fnf_tf.tokenization.tokenizer import Tokenizer
from fnf_tf.utils.files import Path
from tests.models.huggingface_files import (
    ENCODER_SETTINGS,
    UNICODE_CASES,
    WORDPIECES,
    create_gpt2_tensors,
    train_unigram_tokenizer,
    write_files,
    write_gpt2,
)
from tests.support import ROOT, randomize_weights, read_sample_rows

pytestmark = pytest.mark.slow

TEXTS = ["Bayan ilog", *UNICODE_CASES[:1], *(text for _, text in read_sample_rows()), *UNICODE_CASES[1:]]
PUBLIC_MODELS = {
    "google-bert/bert-base-multilingual-cased": "AutoModelForPreTraining",
    "distilbert/distilgpt2": "AutoModelForCausalLM",
    "FacebookAI/xlm-roberta-base": "AutoModelForMaskedLM",
    "FacebookAI/roberta-base": "AutoModelForMaskedLM",
    "distilbert/distilbert-base-multilingual-cased": "AutoModelForMaskedLM",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2": "AutoModel",
    "sentence-transformers/all-MiniLM-L6-v2": "AutoModel",
}
CLASSIFIER = "AutoModelForSequenceClassification"


def run_transformers(directory, jobs):
    """Returns the outputs of each of `jobs`, a dictionary of arguments for huggingface_reference.py, by its key."""
    paths = {key: directory / f"expected_{index}.npz" for index, key in enumerate(jobs)}
    arguments = [{"texts": TEXTS, "output": paths[key], **job} for key, job in jobs.items()]
    subprocess.run(
        [os.environ.get("FNF_PEER_PYTHON", sys.executable), ROOT / "tests" / "models" / "huggingface_reference.py"],
        input=json.dumps(arguments, default=str),
        text=True,
        check=True,
        env={**os.environ, "HF_MODULES_CACHE": str(directory / "modules")},
    )
    return {key: np.load(path) for key, path in paths.items()}


def assert_equal_ids(vocabulary, texts, expected):
    tokenizer = Tokenizer(vocabulary)
    ids, lengths = zip(*(tokenizer.encode(texts[i : i + 500]) for i in range(0, len(texts), 500)), strict=True)
    np.testing.assert_array_equal(np.concatenate(lengths), expected["lengths"])
    np.testing.assert_array_equal(np.concatenate(ids), expected["ids"])


def assert_equal_outputs(name, stored, expected, output_key):
    inputs = {key: tf.constant(expected[key], tf.int32) for key in ("input_ids", "input_mask")}
    model, is_token = build_model(stored), expected["input_mask"] > 0
    hidden = model.encode(inputs).hidden
    differences = {"hidden": np.abs(hidden - expected["hidden"])[is_token].max()}
    if output_key:
        logit_differences = np.abs(model(inputs)[output_key] - expected["logits"])
        differences[output_key] = logit_differences[is_token if output_key == "lm_logits" else ...].max()
    if expected["next_sentence_logits"].size:
        differences["next"] = np.abs(model.predict_next_sentence(hidden) - expected["next_sentence_logits"]).max()
    print(f"{name} differs by at most", {key: f"{value:.1e}" for key, value in differences.items()})
    # Pretrained LM logits reach 100, where float32 has fewer decimals.
    assert all(value < (1e-3 if key == "lm_logits" else 1e-4) for key, value in differences.items())


def read_real_texts(directory):
    tables = [pd.read_json(path, lines=True) for path in sorted(directory.rglob("*.jsonl"))]
    tables += [pd.read_csv(path, sep="\t" if path.suffix == ".tsv" else ",") for path in directory.rglob("*.[ct]sv")]
    tables += [pd.read_excel(path, engine="calamine") for path in directory.rglob("*.xlsx")]
    cells = (cell for table in tables for cell in table.to_numpy().flat)
    return list(dict.fromkeys(cell for cell in cells if isinstance(cell, str)))


@pytest.mark.parametrize("name", PUBLIC_MODELS)
def test_public_checkpoints_match_transformers(name, real_data, tmp_path):
    texts = [*TEXTS, *read_real_texts(real_data)]
    jobs = {name: {"name": name, "auto_class": PUBLIC_MODELS[name], "texts": texts}}
    expected, model = run_transformers(tmp_path, jobs)[name], load_preset(f"hf://{name}")
    print(f"{len(texts):,} texts, {sum(map(len, texts)):,} characters")
    assert_equal_ids(model.vocabulary, texts, expected)
    assert_equal_outputs(name, model, expected, None if "lm_head" in model.missing_heads else "lm_logits")


@pytest.fixture(scope="module")
def random_checkpoints(tmp_path_factory):
    """Directories that transformers wrote, and its outputs for each."""
    directory, unigram = tmp_path_factory.mktemp("random"), train_unigram_tokenizer(TEXTS)
    electra = {"model_type": "electra", "vocab_size": len(WORDPIECES), "embedding_size": 4, **ENCODER_SETTINGS}
    xlm_roberta = {"model_type": "xlm-roberta", "vocab_size": unigram.get_vocab_size(), **ENCODER_SETTINGS}
    cases = {
        "generator": ("AutoModelForMaskedLM", {"config": electra, "vocab": WORDPIECES}),
        "discriminator": ("AutoModelForPreTraining", {"config": electra | {"embedding_size": 8}, "vocab": WORDPIECES}),
        "xlm_roberta": (CLASSIFIER, {"config": xlm_roberta, "tokenizer": json.loads(unigram.to_str())}),
        "camembert": (
            "AutoModelForMaskedLM",
            {
                "config": xlm_roberta | {"model_type": "camembert"},
                "tokenizer": json.loads(unigram.to_str()),
                "tokenizer_config": {"tokenizer_class": "XLMRobertaTokenizer"},
            },
        ),
    }
    jobs = {
        key: {"name": write_files(directory / key, **contents), "auto_class": auto_class, "create": True}
        for key, (auto_class, contents) in cases.items()
    }
    return directory, run_transformers(directory, jobs)


@pytest.mark.parametrize("key", ["generator", "discriminator", "xlm_roberta", "camembert"])
def test_random_checkpoints_match_transformers(random_checkpoints, key):
    directory, outputs = random_checkpoints
    model = load_preset(directory / key)
    assert ("lm_head" in model.missing_heads) == (key in ("discriminator", "xlm_roberta"))
    assert_equal_ids(model.vocabulary, TEXTS, outputs[key])
    assert_equal_outputs(key, model, outputs[key], None if "lm_head" in model.missing_heads else "lm_logits")


def create_classifier(model, **settings):
    config = dataclasses.replace(model.config, **settings)
    model = dataclasses.replace(model, config=config, classes=("a", "b", "c"), sequence_length=48)
    weights = read_weights(randomize_weights(build_model(model)).get_named_weights())
    return dataclasses.replace(model, weights=weights | model.weights)


def test_exports_match_transformers(random_checkpoints, tmp_path):
    bert, gpt2 = load_preset("bert_small"), load_preset("gpt2_small")
    electra, unigram = (load_preset(random_checkpoints[0] / key) for key in ("generator", "camembert"))
    compact = create_classifier(unigram, mean_pooling=True, use_pooler=False)
    models = {
        "bert": bert,
        "gpt2": gpt2,
        "electra": electra,
        "byte_bpe": load_preset(write_gpt2(tmp_path / "source", create_gpt2_tensors())),
        "bert_classifier": create_classifier(bert, active_heads=1),
        "bert_mean": create_classifier(bert, mean_pooling=True),
        "bert_linear": create_classifier(bert, use_pooler=False),
        "gpt2_last": create_classifier(gpt2),
        "gpt2_mean": create_classifier(gpt2, mean_pooling=True),
        "electra_classifier": create_classifier(electra),
        "compact": compaction.freeze_layers(compaction.compact_embeddings(compact, np.arange(50, 90)), 1),
    }
    jobs = {}
    for key, model in models.items():
        write_huggingface_model(model, Path(tmp_path / key))
        lm_class = "AutoModelForCausalLM" if model.config.family == "gpt2" else "AutoModelForMaskedLM"
        jobs[key, "lm_logits"] = {"name": tmp_path / key, "auto_class": lm_class}
        if model.classes:
            has_code = key != "bert_classifier"
            jobs[key, "class_logits"] = {
                "name": tmp_path / key,
                "auto_class": CLASSIFIER,
                "trust_remote_code": has_code,
            }
            if has_code:
                jobs[key, "error"] = {"name": tmp_path / key, "auto_class": CLASSIFIER, "trust_remote_code": None}

    for (key, output_key), expected in run_transformers(tmp_path, jobs).items():
        model = models[key]
        if output_key == "error":
            assert "mismatch" in str(expected["error"])
            continue
        assert not expected["missing_keys"].size
        texts = model.text_cleaner.clean_texts(TEXTS) if model.classes else TEXTS
        assert_equal_ids(model.vocabulary, texts, expected)
        assert_equal_outputs(
            key, model if output_key == "class_logits" else compaction.expand_model(model), expected, output_key
        )
        if model.classes:
            frame = build_model(model).backbone.create_frame(model.vocabulary)
            encoder = WindowEncoder(model.vocabulary, frame, expected["input_ids"].shape[1])
            np.testing.assert_array_equal(
                encoder.encode_windows(tf.constant(texts[:4]))["input_ids"], expected["input_ids"]
            )
