import dataclasses

import numpy as np
import pytest
import tensorflow as tf

from fnf_tf import experiments
from fnf_tf.data.corpus.shards import Corpus
from fnf_tf.data.labelled.examples import Examples
from fnf_tf.models.losses import sum_cross_entropy
from fnf_tf.models.multitask_model import build_model
from fnf_tf.models.storage import StoredModel
from fnf_tf.models.weights import read_weights
from fnf_tf.tokenization.vocabulary import Vocabulary
from fnf_tf.training.cluster import connect_cluster
from fnf_tf.training.schedules import Schedule
from fnf_tf.training.steps import StepRunner
from fnf_tf.training.tasks.selection import get_task_class
from tests.support import SAMPLE, compute_max_difference, read_sample_rows, take_batches

LANGUAGE_MODELS = ("gpt2", "bert", "awd_lstm")


class StepHarness:
    """One config's task, whose steps a test can take one at a time."""

    def __init__(self, corpus, command, name, vocab_size=0, device=None, **overrides):
        prepared = Corpus.open(corpus)
        tokens = prepared.vocabulary.tokens
        vocabulary = Vocabulary((*tokens, *(f"[unused{n}]" for n in range(vocab_size - len(tokens)))))
        if command == "pretrain":
            config = experiments.pretrain_config(name, data=corpus, **overrides)
            classes, self.data = (), prepared.read("train")
        else:
            config = experiments.finetune_config(name, data=SAMPLE, **overrides)
            classes = ("real", "fake")
            self.data = Examples(
                [text for _, text in read_sample_rows()],
                np.array([label == "fake" for label, _ in read_sample_rows()], np.int32),
            )
        cluster = connect_cluster(config.execution)
        # The CPU runs the graph that is traced for `device`.
        cluster = dataclasses.replace(cluster, device=device or cluster.device)
        with cluster.strategy.scope():
            self.model = build_model(
                StoredModel(config.model, vocabulary, {}, classes),
                dtype="mixed_bfloat16" if cluster.bfloat16 else "float32",
            )
            self.task = get_task_class(config.model.family, bool(classes))(
                self.model, vocabulary, config.training_config
            )
        batches = self.task.create_batches(self.data, training=True)
        self.schedule = Schedule(config.training_config, batches.steps_per_epoch, len(self.model.get_layer_groups()))
        self.runner = StepRunner(self.task, cluster, config.execution)
        self.batches = iter(self.runner.input_pipeline.distribute_batches(batches, training=True))

    def read_weights(self):
        return read_weights(self.model.get_named_weights())

    def run_step(self, step=0):
        return self.runner.train_step(self.batches, self.schedule.compute_step_settings(step))


@pytest.mark.parametrize("bias_correction", [True, False])
def test_a_step_is_clipped_adam_with_decay_on_matrices_only(corpus, bias_correction):
    training_config = {"learning_rate": 0.01, "warmup_fraction": 0, "weight_decay": 0.5, "clip_norm": 0.1}
    actual, twin = (
        StepHarness(corpus, "pretrain", "bert_tiny", bias_correction=bias_correction, **training_config)
        for _ in range(2)
    )
    gradients = [gradient.numpy() for gradient in twin.runner.compute_gradients(next(twin.batches), 1.0, 0)[0]]
    norm = np.sqrt(sum(np.sum(gradient**2) for gradient in gradients))
    assert actual.run_step()["gradient_norm"] == pytest.approx(norm, rel=1e-4) and norm > 0.1
    rate = 0.01 * (np.sqrt(0.001) / 0.1 if bias_correction else 1)
    for (name, before), gradient in zip(twin.read_weights().items(), gradients, strict=True):
        clipped, decays = gradient * 0.1 / norm, not name.endswith(("bias", "gamma", "beta"))
        expected = before * (1 - 0.005 * decays) - rate * 0.1 * clipped / (np.sqrt(0.001) * np.abs(clipped) + 1e-6)
        np.testing.assert_allclose(actual.model.get_named_weights()[name].numpy(), expected, atol=2e-6, err_msg=name)


@pytest.mark.parametrize("name", ["gpt2_tiny", "awd_lstm_tiny"])
def test_micro_batches_and_replicas_change_nothing_even_with_dropout(corpus, name):
    single = StepHarness(corpus, "pretrain", name, batch_size=7)
    sharded = StepHarness(corpus, "pretrain", name, batch_size=7, micro_batch_size=2, strategy="mirrored", xla=True)
    assert (single.runner.input_pipeline.accumulation_steps, sharded.runner.input_pipeline.accumulation_steps) == (1, 2)
    for step in range(3):
        assert sharded.run_step(step) == pytest.approx(single.run_step(step), rel=1e-4)
    assert compute_max_difference(single.read_weights(), sharded.read_weights()) < 1e-5


@pytest.mark.parametrize("strategy", ["one_device", pytest.param("mirrored", marks=pytest.mark.slow)])
def test_a_gpus_compiled_steps_in_one_call_equal_a_cpus_single_steps(corpus, strategy):
    settings = {"batch_size": 4, "layers": 1, "lm_weight_decay_to": 0.1}
    expected = StepHarness(corpus, "finetune", "gpt2_tiny", **settings)
    actual = StepHarness(
        corpus, "finetune", "gpt2_tiny", device="GPU", strategy=strategy, micro_batch_size=1, xla=True, **settings
    )
    results = actual.runner.train_steps(actual.batches, list(map(actual.schedule.compute_step_settings, range(3))))
    assert results == [pytest.approx(expected.run_step(step), rel=1e-4) for step in range(3)]
    assert compute_max_difference(expected.read_weights(), actual.read_weights()) < 1e-5


@pytest.mark.parametrize("family", ["gpt2", "bert"])
def test_a_lowered_step_of_the_papers_length_holds_no_large_constant(corpus, family):
    harness = StepHarness(
        corpus, "pretrain", f"{family}_paper", device="GPU", layers=2, batch_size=2, precision="bfloat16"
    )
    lower = harness.runner.add_gradients.experimental_get_compiler_ir(next(harness.batches), tf.constant(1.0), 0)
    # Two of the paper's 12 or 16 blocks get their fraction of 5 MB, beside the embeddings and the attention mask.
    assert len(lower(stage="stablehlo")) < 1_500_000


def test_the_lm_weight_scales_the_lm_loss(corpus):
    metrics = StepHarness(corpus, "finetune", "gpt2_tiny", lm_weight=0.5).run_step()
    assert metrics["loss"] == pytest.approx(metrics["class_loss"] + 0.5 * metrics["lm_loss"])
    standard = StepHarness(corpus, "finetune", "gpt2_tiny", lm_weight=0.0)
    assert standard.run_step()["loss"] == pytest.approx(metrics["class_loss"])


def test_frozen_groups_do_not_move(corpus):
    harness = StepHarness(corpus, "finetune", "awd_lstm_tiny", weight_decay=0.1)
    before = harness.read_weights()
    harness.run_step(harness.schedule.stage_steps)
    moved = {name.rpartition("/")[0] for name, value in harness.read_weights().items() if (value != before[name]).any()}
    assert {name for name in moved if not name.startswith("class_head")} == {"backbone/lstm_1"} and len(moved) == 5


@pytest.mark.parametrize(
    ("command", "family"),
    [
        *(("pretrain", family) for family in LANGUAGE_MODELS),
        *(("finetune", family) for family in (*LANGUAGE_MODELS, "siamese")),
    ],
)
def test_every_neural_step_suits_a_tpu(corpus, command, family):
    """In bfloat16, each lowers to XLA with static shapes. XLA has no string ops, so one would fail here."""
    harness = StepHarness(corpus, command, f"{family}_tiny", xla=True, precision="bfloat16")
    runner, batch = harness.runner, next(harness.batches)
    validation_batch = next(
        iter(
            runner.input_pipeline.distribute_batches(
                harness.task.create_batches(harness.data, training=False), training=False
            )
        )
    )
    for spec in harness.batches.element_spec.values():
        assert spec.shape.is_fully_defined() and spec.dtype in (tf.int32, tf.float32)
    training = runner.compute_gradients.experimental_get_compiler_ir(batch, tf.constant(1.0), 0)(stage="hlo")
    for program in (training, runner.compute_metrics.experimental_get_compiler_ir(validation_batch)(stage="hlo")):
        assert "bf16[" in program and "<=" not in program
    update = tf.function(runner.update_variables, jit_compile=True)
    assert "<=" not in update.experimental_get_compiler_ir(tf.ones([harness.schedule.num_groups, 3]), 0)(stage="hlo")
    assert all(variable.dtype == "float32" for variable in harness.model.weights)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "family", "millions"),
    [("finetune", "gpt2", 51), ("pretrain", "bert", 110), ("pretrain", "awd_lstm", 32), ("finetune", "siamese", 11)],
)
def test_paper_configs_take_a_step_with_accumulation(corpus, command, family, millions):
    harness = StepHarness(corpus, command, f"{family}_paper", 30_000, batch_size=2, micro_batch_size=1, xla=False)
    assert (
        round(harness.model.count_params() / 1e6) == millions and harness.runner.input_pipeline.accumulation_steps == 2
    )
    before = harness.model.weights[-2].numpy()
    assert np.isfinite(harness.run_step()["loss"]) and (harness.model.weights[-2].numpy() != before).any()


def test_cross_entropy_and_its_gradient_equal_tensorflows():
    logits, labels = 50 * tf.random.stateless_normal([4, 9], [0, 0]), tf.constant([0, 8, 3, 3])
    weights = tf.constant([1.0, 0.5, 0.0, 2.0])
    with tf.GradientTape(persistent=True) as tape:
        tape.watch(logits)
        actual = sum_cross_entropy(logits, labels, weights)[0]
        expected = tf.reduce_sum(weights * tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits))
    np.testing.assert_allclose(actual, expected, rtol=1e-6)
    np.testing.assert_allclose(tape.gradient(actual, logits), tape.gradient(expected, logits), atol=1e-6)


def test_siamese_pairs_follow_the_row_weights(corpus):
    harness = StepHarness(corpus, "finetune", "siamese_tiny", batch_size=100)
    labels = harness.data.labels

    def sum_pair_weights(weights):
        batches = harness.task.create_batches(Examples(harness.data.texts, labels, np.float32(weights)), training=True)
        return take_batches(batches, 1)[0]["pair_weights"].sum()

    assert sum_pair_weights(np.ones(100)) == 100
    assert sum_pair_weights(np.where(labels, 3, 1)) == pytest.approx(200)
    assert 10 < sum_pair_weights(np.arange(100) % 2) < 90
