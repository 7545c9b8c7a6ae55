import dataclasses
import fnmatch
import logging
import re
import shutil

import h5py
import huggingface_hub
import ml_dtypes
import numpy as np
import pytest
import safetensors.numpy
import tensorflow as tf

from fnf_tf import Detector, UserError, experiments, models
from fnf_tf.models.multitask_model import build_model
from fnf_tf.models.presets import load_preset
from fnf_tf.tokenization.detokenizer import detokenize
from tests.models.huggingface_files import (
    ENCODER_SETTINGS,
    GPT2_SETTINGS,
    WORDPIECES,
    create_bert_tensors,
    create_gpt2_tensors,
    write_bert,
    write_files,
    write_gpt2,
)
from tests.serving_checks import assert_servable
from tests.support import SAMPLE, compute_max_difference, finetune

TOKENS, POSITIONS, SEGMENTS = (f"backbone/{name}/embeddings" for name in ("tokens", "positions", "segments"))
BERT_SETTINGS = {"model_type": "bert", **ENCODER_SETTINGS}


@pytest.fixture
def checkpoint(tmp_path):
    """A one-block GPT-2 in float16, whose vocabulary has one merge."""
    tensors = {name: value.astype(np.float16) for name, value in create_gpt2_tensors().items()}
    return write_gpt2(tmp_path / "checkpoint", tensors)


@pytest.fixture
def bert(tmp_path):
    return load_preset(write_bert(tmp_path / "bert", create_bert_tensors()))


def rename_tensors(tensors, *renames, drop="$^"):
    """Applies pairs of a pattern and its replacement to the names, after leaving out those that match `drop`."""
    tensors = {name: value for name, value in tensors.items() if not re.search(drop, name)}
    for pattern, replacement in renames:
        tensors = {re.sub(pattern, replacement, name): value for name, value in tensors.items()}
    return tensors


def list_changed_weights(model, other):
    return sorted(name for name, value in other.weights.items() if not np.array_equal(model.weights[name], value))


def test_a_local_checkpoint_finetunes_and_exports_with_its_tokenizer(checkpoint, tmp_path):
    finetune("gpt2_tiny", tmp_path / "run", init=checkpoint, train_steps=1, learning_rate=0.0)
    imported, trained = load_preset(str(checkpoint)), load_preset(str(tmp_path / "run"))
    assert trained.vocabulary == imported.vocabulary and trained.config.hidden_dim == 8
    assert all((trained.weights[name] == value).all() for name, value in imported.weights.items())
    assert_servable(tmp_path / "run" / "saved_model" / "1")
    predictions = Detector.load(tmp_path / "run").predict(["ang 😀", "", " \n"])
    assert [prediction.probabilities["fake"] == 0.5 for prediction in predictions] == [False, True, True]


@pytest.mark.parametrize("config", ["gpt2_tiny", "gpt2_small", "best"])
def test_every_stage_of_an_imported_model_has_a_capped_learning_rate(checkpoint, config):
    def get_rates(**overrides):
        resolved = experiments.finetune_config(config, data=SAMPLE, init=checkpoint, lm_stage_epochs=1, **overrides)
        return resolved.training_config.learning_rate, resolved.training_config.lm_stage_learning_rate

    assert get_rates() == (5e-5, 5e-5)
    assert get_rates(lm_stage_learning_rate=1e-3) == (5e-5, 1e-3)


def test_an_imported_gpt2_generates_although_its_padding_is_its_stop_token(checkpoint):
    model = models.CausalLM.from_preset(checkpoint)
    vocabulary = model.preprocessor.encoder.vocabulary
    next_id = int(np.argmax(model(["ang"])[0, 2]))
    assert model.generate("ang", 3, sampler="greedy") == "ang" + detokenize(vocabulary, [next_id]) != "ang"


def test_roberta_skips_its_padding_positions_and_has_one_segment(bert, tmp_path):
    renames = [("^bert", "roberta"), ("cls.predictions(.transform)?", "lm_head"), ("head.LayerNorm", "head.layer_norm")]
    tensors = rename_tensors(create_bert_tensors(), *renames, drop="seq_relationship")
    tensors["roberta.embeddings.token_type_embeddings.weight"] = bert.weights[SEGMENTS][:1]
    model = load_preset(write_bert(tmp_path, tensors, config=BERT_SETTINGS | {"model_type": "roberta"}))
    assert (model.config.max_length, model.missing_heads) == (62, ("next_sentence",))
    np.testing.assert_array_equal(model.weights[POSITIONS], bert.weights[POSITIONS][2:])
    np.testing.assert_array_equal(model.weights[SEGMENTS], bert.weights[SEGMENTS][[0, 0]])
    assert list_changed_weights(model, bert) == [POSITIONS, SEGMENTS, "next_sentence/bias", "next_sentence/kernel"]


def test_distilbert_is_a_bert_without_segments(bert, tmp_path):
    renames = {
        "^bert": "distilbert",
        "encoder": "transformer",
        r"self\.(.)\w+": r"\1_lin",
        "attention.output.dense": "attention.out_lin",
        "attention.output.LayerNorm": "sa_layer_norm",
        "intermediate.dense": "ffn.lin1",
        "output.dense": "ffn.lin2",
        "output.LayerNorm": "output_layer_norm",
        "cls.predictions.transform.dense": "vocab_transform",
        "cls.predictions.transform.LayerNorm": "vocab_layer_norm",
        "cls.predictions": "vocab_projector",
    }
    tensors = rename_tensors(create_bert_tensors(), *renames.items(), drop="token_type|pooler|seq_relationship")
    config = {"model_type": "distilbert", "dim": 8, "n_layers": 1, "n_heads": 2, "hidden_dim": 16}
    model = load_preset(write_bert(tmp_path, tensors, config=config | {"max_position_embeddings": 64}))
    assert model.config == bert.config and not model.weights[SEGMENTS].any()
    changed_layers = {name.rpartition("/")[0] for name in list_changed_weights(model, bert)}
    assert changed_layers == {"backbone/segments", "pooler", "next_sentence"}


def test_an_electra_discriminator_projects_its_embeddings(tmp_path):
    tensors = rename_tensors(create_bert_tensors(), ("^bert", "electra"), drop="pooler|cls")
    tensors = {name: value[..., :4].copy() if "embeddings" in name else value for name, value in tensors.items()}
    projection = np.arange(32, dtype=np.float32).reshape(8, 4)
    tensors |= {"electra.embeddings_project.weight": projection, "electra.embeddings_project.bias": np.zeros(8)}
    config = BERT_SETTINGS | {"model_type": "electra", "embedding_size": 4}
    model = build_model(load_preset(write_bert(tmp_path, tensors, config=config)))
    np.testing.assert_array_equal(model.get_named_weights()["backbone/embedding_projection/kernel"], projection.T)


def test_missing_heads_are_seeded_and_reported_and_task_heads_are_ignored(bert, tmp_path, caplog):
    tensors = rename_tensors(create_bert_tensors(), ("^bert.", ""), drop="pooler|cls")
    write_bert(tmp_path, tensors | {"classifier.weight": np.ones((2, 8)), "embeddings.position_ids": np.arange(64)})
    with caplog.at_level(logging.INFO, "fnf_tf"):
        model = load_preset(tmp_path)
    assert model.missing_heads == ("pooler", "next_sentence", "lm_head") and not bert.missing_heads
    assert "lacks: pooler, next_sentence, lm_head." in caplog.text and "task heads: classifier." in caplog.text
    assert all(model.weights[name].shape == value.shape for name, value in bert.weights.items())
    assert model.weights["pooler/kernel"].any() and load_preset(tmp_path).hash_weights() == model.hash_weights()


def test_rows_that_pad_the_embeddings_are_left_out(tmp_path):
    tensors = create_bert_tensors(extra_rows=4)
    weights = load_preset(write_bert(tmp_path, tensors)).weights
    np.testing.assert_array_equal(weights[TOKENS], tensors["bert.embeddings.word_embeddings.weight"][:-4])
    np.testing.assert_array_equal(weights["lm_bias"], tensors["cls.predictions.bias"][:-4])


def test_tied_embeddings_may_be_stored_as_the_lm_head(tmp_path):
    tensors = rename_tensors(create_gpt2_tensors(), ("transformer.wte", "lm_head"))
    np.testing.assert_array_equal(load_preset(write_gpt2(tmp_path, tensors)).weights[TOKENS], tensors["lm_head.weight"])


def test_bfloat16_shards_are_read(bert, tmp_path):
    tensors = [(name, value.astype(ml_dtypes.bfloat16)) for name, value in create_bert_tensors().items()]
    for index in (0, 1):
        safetensors.numpy.save_file(dict(tensors[index::2]), tmp_path / f"model-0000{index + 1}-of-00002.safetensors")
    assert 0 < compute_max_difference(load_preset(write_bert(tmp_path, None)).weights, bert.weights) < 2e-3


@pytest.mark.parametrize(("vocab", "lower_case"), [(WORDPIECES, False), ((*WORDPIECES[:5], "<S>", "bayan"), True)])
def test_googles_checkpoint_is_read_without_its_optimizer_state(bert, tmp_path, vocab, lower_case):
    renames = [
        ("embeddings.weight", "embeddings"),
        ("LayerNorm.weight", "LayerNorm.gamma"),
        ("LayerNorm.bias", "LayerNorm.beta"),
        ("relationship.weight", "relationship.output_weights"),
        ("(relationship|predictions).bias", r"\1.output_bias"),
        ("weight$", "kernel"),
        ("layer.0", "layer_0"),
        (r"\.", "/"),
    ]
    tensors = rename_tensors(create_bert_tensors(), *renames)
    tensors = {name: value.T if name.endswith("kernel") else value for name, value in tensors.items()}
    tensors |= {f"{name}/adam_m": value for name, value in tensors.items()} | {"global_step": np.int64(9)}
    tf.raw_ops.SaveV2(
        prefix=str(tmp_path / "bert_model.ckpt"),
        tensor_names=list(tensors),
        shape_and_slices=[""] * len(tensors),
        tensors=list(tensors.values()),
    )
    model = load_preset(write_files(tmp_path, bert_config=ENCODER_SETTINGS, vocab=vocab))
    assert model.vocabulary == dataclasses.replace(
        bert.vocabulary, tokens=vocab, lower_case=lower_case, strip_accents=lower_case
    )
    expected = bert.weights | {name: bert.weights[name][: len(vocab)] for name in (TOKENS, "lm_bias")}
    assert compute_max_difference(model.weights, expected) == 0


def test_a_keras_file_is_read(tmp_path):
    renames = [(r"(ln_.).weight", r"\1.gamma"), (r"(ln_.).bias", r"\1.beta"), ("wpe.weight", "wpe.embeddings")]
    tensors = rename_tensors(create_gpt2_tensors(), *renames, (r"\.", "/"), ("h/0", "h_._0"))
    with h5py.File(tmp_path / "tf_model.h5", "w") as stored:
        for name, value in tensors.items():
            stored[f"transformer/tfgp_t2lm_head_model/{name}:0"] = value[None] if name.endswith("bias") else value
    expected = load_preset(write_gpt2(tmp_path / "expected", create_gpt2_tensors()))
    assert compute_max_difference(load_preset(write_gpt2(tmp_path, None)).weights, expected.weights) == 0


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"lm_head.weight": np.ones((258, 8))}, "different values for wte.weight and lm_head.weight"),
        ({"transformer.h.1.ln_1.bias": np.ones(8)}, r"match nothing here \(h.1.ln_1.bias\)"),
        ({"transformer.ln_f.bias": None}, "lacks the weight ln_f.bias"),
        ({"transformer.wte.weight": np.ones((250, 8))}, "258 tokens for 250 embeddings"),
    ],
)
def test_an_unmatched_weight_is_an_error(tmp_path, changes, message):
    tensors = {name: value for name, value in (create_gpt2_tensors() | changes).items() if value is not None}
    with pytest.raises(UserError, match=message):
        load_preset(write_gpt2(tmp_path, tensors))


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("pytorch_model.bin", "pickles are never loaded"),
        *((name, f"{name} is damaged") for name in ("model.safetensors", "tf_model.h5", "model.ckpt.index")),
    ],
)
def test_an_unreadable_weight_file_is_an_error(tmp_path, name, message):
    (tmp_path / name).write_text("version https://git-lfs.github.com/spec/v1")
    with pytest.raises(UserError, match=message):
        load_preset(write_gpt2(tmp_path, None))


@pytest.fixture
def download_directory(checkpoint, tmp_path, monkeypatch):
    """Replaces the hub with `checkpoint`."""
    directory = write_files(tmp_path / "cache")

    def download_snapshot(model_id, revision, allow_patterns):
        for path in checkpoint.iterdir():
            if any(fnmatch.fnmatch(path.name, pattern) for pattern in allow_patterns):
                shutil.copy(path, directory)
        return str(directory)

    monkeypatch.setattr(huggingface_hub, "snapshot_download", download_snapshot)
    return directory


def test_one_format_of_the_weights_is_downloaded(checkpoint, download_directory):
    for name in ("tf_model.h5", "pytorch_model.bin"):
        (checkpoint / name).touch()
    assert load_preset("hf://owner/name").hash_weights() == load_preset(checkpoint).hash_weights()
    names = {path.name for path in download_directory.iterdir()}
    assert names == {"config.json", "vocab.json", "merges.txt", "model.safetensors"}


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        ({"config": {"model_type": "t5"}}, "hf://owner/name has model_type=t5"),
        ({"config": {"model_type": "gpt2"}}, "lacks 'n_embd'"),
        ({"config": GPT2_SETTINGS | {"activation_function": "relu"}}, "activation relu"),
        ({"config": GPT2_SETTINGS | {"scale_attn_weights": False}}, "scale_attn_weights=False"),
        ({"tokenizer": {"model": {"type": "WordLevel"}}}, "uses WordLevel"),
    ],
)
def test_a_model_is_refused_before_its_weights_are_downloaded(checkpoint, download_directory, contents, message):
    write_files(checkpoint, **contents)
    with pytest.raises(UserError, match=message):
        load_preset("hf://owner/name")
    assert not (download_directory / "model.safetensors").exists()
