"""The two multilingual configs, on the bundled BERT in place of XLM-R."""

import dataclasses
import logging
from unittest import mock

import numpy as np
import pytest
import safetensors.numpy
import tensorflow as tf

from fnf_tf import Detector, UserError, experiments
from fnf_tf.data.labelled.examples import Examples
from fnf_tf.exporting.scorers import BranchScorer
from fnf_tf.models import compaction
from fnf_tf.models.presets import load_preset
from fnf_tf.models.storage import StoredModel
from fnf_tf.models.window_encoder import WindowEncoder
from fnf_tf.training.linear_probe import fit_linear_head
from fnf_tf.workflows.stages.branches import create_branches
from tests.serving_checks import assert_servable
from tests.support import SAMPLE, finetune, interrupt_after, load_last_checkpoint, read_sample_rows

SMALL = {"init": "bert_small", "sequence_length": 64, "xla": False, "ngram_branch": "", "validation_fraction": 0.25}
TEXTS = [text for _, text in read_sample_rows()]


def create_main_branch(name, texts=TEXTS, is_cpu=True, **overrides):
    examples = Examples(texts, np.arange(len(texts), dtype=np.int32) % 2)
    config = experiments.finetune_config(
        name, data=SAMPLE, **{"hide_provenance": False, "ngram_branch": "", **overrides}
    )
    return create_branches(config, ("a", "b"), examples, examples, np.zeros(len(texts), bool), 3, is_cpu)[0]


def test_a_compact_model_scores_unseen_words_as_the_original_does():
    original = dataclasses.replace(load_preset("bert_small"), classes=("a", "b"))
    compact = compaction.freeze_all_layers(compaction.compact_embeddings(original, np.array([900, 30, 30, 2000])))
    assert compact.vocabulary.tokens[:3] == tuple(original.vocabulary.tokens[index] for index in (30, 900, 2000))
    assert sum(value.nbytes for value in compact.weights.values()) < 0.4 * sum(
        value.nbytes for value in original.weights.values()
    )
    expected, actual, expanded = (
        BranchScorer(model).run_heads(tf.constant(TEXTS[:2]))["lm_logits"].numpy()
        for model in (original, compact, compaction.expand_model(compact))
    )
    np.testing.assert_allclose(actual, expected[..., [30, 900, 2000]], atol=0.1)
    np.testing.assert_allclose(actual, expanded[..., :3], atol=1e-4)


def test_finetuning_changes_only_the_top_block_resumes_and_exports(tmp_path):
    settings = {
        **SMALL,
        "num_layers": 2,
        "trained_layers": 1,
        "train_steps": 4,
        "checkpoint_steps": 2,
        "refit_rows": 20,
    }
    with interrupt_after(3):
        finetune("multilingual", tmp_path, **settings)
    metrics = finetune("multilingual", tmp_path, **settings)
    assert metrics["training"]["lm_loss"] > 0
    # Four steps teach the head nothing, so this is the refitted one. It embedded 20 rows, and the validation rows.
    embeddings = [safetensors.numpy.load_file(path) for path in tmp_path.glob("embeddings/*/*")]
    assert metrics["test"]["accuracy"] > 0.7 and sum(map(len, embeddings)) == 20 + metrics["validation"]["n"]
    assert not [name for name in load_last_checkpoint(tmp_path) if "block_0" in name or "tokens" in name]
    initial, trained = compaction.freeze_all_layers(load_preset("bert_small")), StoredModel.load(tmp_path)
    assert trained.config.num_layers == trained.config.frozen_layers == 2
    for index, is_frozen in enumerate([True, False]):
        name = f"backbone/block_{index}/expand/quantized"
        assert np.array_equal(trained.weights[name], initial.weights[name]) == is_frozen
    assert_servable(tmp_path / "saved_model" / "1")
    exported_bytes = sum(path.stat().st_size for path in tmp_path.glob("saved_model/1/variables/*"))
    assert exported_bytes < 0.4 * sum(value.nbytes for value in compaction.expand_model(trained).weights.values())
    (prediction,) = Detector.load(tmp_path).predict(TEXTS[:1], explain=True)
    assert prediction.label in ("real", "fake")


def test_the_frozen_config_embeds_each_article_once(tmp_path):
    settings = {**SMALL, "num_layers": 2, "export": False}
    metrics = finetune("multilingual_frozen", tmp_path, **settings)
    assert metrics["test"]["accuracy"] > 0.7
    with mock.patch.object(WindowEncoder, "embed_articles", side_effect=AssertionError):
        assert finetune("multilingual_frozen", tmp_path, **settings)["test"] == metrics["test"]


@pytest.mark.parametrize("num_classes", [2, 3])
def test_the_linear_head_applies_to_unstandardised_features(num_classes):
    labels = np.arange(90) % num_classes
    features = (np.eye(num_classes)[labels] + np.random.default_rng(0).normal(0, 0.1, (90, num_classes))) * 0.01 + 50
    cache = mock.Mock(embed_texts=lambda texts: features[list(map(int, texts))])
    examples = Examples(list(map(str, range(90))), labels)
    weights = fit_linear_head(
        cache, examples.select_rows(np.arange(60)), examples.select_rows(np.arange(60, 90))
    ).weights
    assert np.array_equal((features @ weights["class_head/kernel"] + weights["class_head/bias"]).argmax(axis=1), labels)


def test_only_a_cpu_drops_and_freezes_blocks_by_default():
    settings = {"init": "bert_small", "sequence_length": 64, "cpu_trained_layers": 1}
    configs = [
        create_main_branch("multilingual", TEXTS[:4], is_cpu, **settings).initial.config for is_cpu in (True, False)
    ]
    assert [(config.num_layers, config.frozen_layers) for config in configs] == [(2, 1), (2, 0)]
    assert create_main_branch("multilingual", TEXTS[:4], cpu_num_layers=1, **settings).initial.config.num_layers == 1


@pytest.mark.parametrize(
    ("name", "overrides", "message"),
    [
        ("bert_small", {"init": "bert_small", "num_layers": 5}, "exceeds the model's 2 blocks"),
        ("bert_tiny", {"num_layers": 1}, "--num_layers needs a pretrained transformer"),
        ("gpt2_small", {"compact": True}, "--compact needs a pretrained encoder"),
        ("multilingual_frozen", {"lm_weight": 1.0}, "--linear_probe trains no block"),
    ],
)
def test_options_that_do_not_apply_are_refused(name, overrides, message):
    with pytest.raises(UserError, match=message):
        create_main_branch(name, TEXTS[:4], **overrides)


def test_best_starts_from_random_weights_in_another_language(caplog):
    with caplog.at_level(logging.INFO):
        branch = create_main_branch("best", [f"Сегодня в городе номер {number}" for number in range(20)])
    assert branch.config.init == "none" and not branch.initial.weights and "сегодня" in branch.initial.vocabulary.ids
    assert caplog.text.count("--config=multilingual") == 1


@pytest.mark.parametrize("lm_weight", [0.0, 0.5])
def test_training_through_a_random_lm_head_is_reported(lm_weight, tmp_path, caplog):
    dataclasses.replace(load_preset("bert_small"), missing_heads=("lm_head",)).save(tmp_path)
    branch = create_main_branch("bert_small", TEXTS[:4], init=tmp_path, lm_weight=lm_weight)
    assert ("has no LM head" in caplog.text) == bool(lm_weight) == (not branch.initial.missing_heads)
