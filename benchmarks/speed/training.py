"""Training throughput in non-padding tokens per second. The peers train on the same windows, masks and targets."""

import dataclasses
import itertools
import time
from collections.abc import Iterator
from typing import Any

import numpy as np
import tensorflow as tf
from absl import flags
from timing import ROUNDS, Peer, format_range, print_throughput, time_interleaved

from fnf_tf import experiments
from fnf_tf.config.options import serialize_options
from fnf_tf.data.labelled.examples import Examples
from fnf_tf.data.pipelines.sentence_pairs import create_pair_batches
from fnf_tf.data.pipelines.tokens import tokenize_sentences
from fnf_tf.models.multitask_model import build_model
from fnf_tf.models.storage import StoredModel
from fnf_tf.tokenization.tokenizer import Tokenizer
from fnf_tf.tokenization.vocabulary_training import learn_vocabulary
from fnf_tf.training.cluster import connect_cluster
from fnf_tf.training.schedules import Schedule
from fnf_tf.training.steps import StepRunner
from fnf_tf.training.tasks.selection import get_task_class

SIZE = flags.DEFINE_enum("size", "small", ["tiny", "small", "base", "paper"], "Which configs to train.")
STEPS = flags.DEFINE_integer("steps", 6, "Optimizer steps of fnf_tf in a round.", lower_bound=1)

# NumPy's matmul at this size has more FLOP/s than TensorFlow's or XLA's, and than at smaller sizes.
_MATRIX_SIZE, _NUM_MATMULS = 2048, 6
_INPUT_BATCHES, _TPU_TOKENS_PER_SECOND = 40, 230_000


class TrainingLoop:
    """A config's training loop, without validation and checkpoints, repeating the same few batches."""

    def __init__(self, family: str, is_finetuning: bool, examples: Examples) -> None:
        resolve_config = experiments.finetune_config if is_finetuning else experiments.pretrain_config
        self.config = config = resolve_config(f"{family}_{SIZE.value}", data=".", init="none")
        vocabulary, cluster = (
            learn_vocabulary(examples.texts, config.training_config.vocab_size),
            connect_cluster(config.execution),
        )
        classes = tuple(map(str, np.unique(examples.labels))) if is_finetuning else ()
        self.model_config = {**serialize_options(config.model), "vocab_size": len(vocabulary), "classes": len(classes)}
        model = build_model(StoredModel(config.model, vocabulary, {}, classes))
        task = get_task_class(family, is_finetuning)(model, vocabulary, config.training_config)
        data = examples if is_finetuning else tokenize_sentences(Tokenizer(vocabulary), examples.texts)
        self.batches, self._steps = (
            task.create_batches(data, training=True),
            StepRunner(task, cluster, config.execution),
        )
        self._settings = Schedule(
            config.training_config, STEPS.value, len(model.get_layer_groups())
        ).compute_step_settings(0)
        first_batches = self.batches.create_dataset().take(STEPS.value)
        self.windows = [window for _, batch in first_batches.as_numpy_iterator() for window in _unpack_windows(batch)]
        self._iterator = iter(
            self._steps.input_pipeline.distribute_batches(_FirstBatches(self.batches, first_batches), training=True)
        )

    def run_round(self) -> None:
        for _ in range(STEPS.value):
            self._steps.train_step(self._iterator, self._settings)

    def count_flops(self) -> int:
        """Counts a transformer's matmul FLOPs in a round, forward and backward. Attention counts whole windows."""
        model, lengths = self.config.model, np.array([len(window["ids"]) for window in self.windows])
        attention_size = model.num_heads * model.head_dim
        blocks = model.hidden_dim * (4 * attention_size + 2 * model.intermediate_dim) * lengths.sum()
        attention = 2 * attention_size * np.square(lengths).sum()
        head = model.hidden_dim * (self.model_config["vocab_size"] + model.hidden_dim * (model.family == "bert"))
        return 6 * (
            model.num_layers * (blocks + attention) + head * sum(len(window["positions"]) for window in self.windows)
        )


@dataclasses.dataclass
class _FirstBatches:
    """Repeats the first batches. They are not cached, so each round builds them, as a run does."""

    batches: Any
    first: tf.data.Dataset

    def create_dataset(self, *_: int) -> tf.data.Dataset:
        return self.first.repeat()


def _unpack_windows(batch: dict[str, np.ndarray]) -> Iterator[dict[str, Any]]:
    for row in (dict(zip(batch, values, strict=True)) for values in zip(*batch.values(), strict=True)):
        kind = "masked_lm" if "masked_lm_ids" in row else "next_token"
        positions = row.get("masked_lm_positions", np.arange(len(row["input_ids"])))
        for segment_index in range(row["input_mask"].max()):
            in_segment = row["input_mask"] == segment_index + 1
            is_target = in_segment[positions] & (row[f"{kind}_weights"] > 0)
            yield {
                "ids": row["input_ids"][in_segment].tolist(),
                "segments": row.get("segment_ids", in_segment * 0)[in_segment].tolist(),
                "positions": (positions[is_target] - in_segment.argmax()).tolist(),
                "targets": row[f"{kind}_ids"][is_target].tolist(),
                "label": int(row["labels"][segment_index] if "labels" in row else row.get("next_sentence_labels", 0)),
            }


def benchmark_transformer(family: str, is_finetuning: bool, examples: Examples) -> None:
    training, matrix = TrainingLoop(family, is_finetuning, examples), np.ones((_MATRIX_SIZE, _MATRIX_SIZE), np.float32)
    batch_settings = [f"batch={training.config.training_config.batch_size // divisor}" for divisor in (2, 1)]
    peers = [
        Peer("transformers_training.py", batch_settings),
        Peer(
            "keras_hub_training.py",
            [f"{size} xla={xla}" for size, xla in itertools.product(batch_settings, "01")],
            False,
        ),
    ]
    functions = {"fnf_tf": training.run_round, "matmul": lambda: [matrix @ matrix for _ in range(_NUM_MATMULS)]}
    seconds = _compare_with_peers(training, functions, peers)
    peak_flops = 2 * _MATRIX_SIZE**3 * _NUM_MATMULS / seconds["matmul"]
    percent_of_peak = 100 * training.count_flops() / seconds["fnf_tf"] / peak_flops
    print(f"  {format_range(percent_of_peak)}% of the matmul peak, {format_range(peak_flops / 1e9)} GFLOP/s")


def benchmark_awd_lstm(examples: Examples) -> None:
    training = TrainingLoop("awd_lstm", False, examples)
    peer = Peer("fastai_training.py", [f"batch={training.config.training_config.batch_size}"])
    _compare_with_peers(training, {"fnf_tf": training.run_round}, [peer])


def _compare_with_peers(training: TrainingLoop, functions: dict[str, Any], peers: list[Peer]) -> dict[str, np.ndarray]:
    own_timings, peer_timings = time_interleaved(
        functions, peers, {"model": training.model_config, "windows": training.windows}
    )
    token_count = sum(len(window["ids"]) for window in training.windows)
    print_throughput({"fnf_tf": own_timings["fnf_tf"]}, token_count, peer_timings, token_count, "tokens/s")
    return own_timings


def benchmark_bert_inputs(examples: Examples) -> None:
    """Times sentence pairs and masking at the paper's length and batch size, in CPU time, so per core."""
    training_config = experiments.pretrain_config("bert_paper", data=".").training_config
    vocabulary = learn_vocabulary(examples.texts, training_config.vocab_size)
    batches = create_pair_batches(
        tokenize_sentences(Tokenizer(vocabulary), examples.texts), vocabulary, training_config
    )
    stream, speeds = batches.create_dataset().as_numpy_iterator(), []
    for _ in range(1 + ROUNDS.value):
        start_time = time.process_time()
        token_count = sum(batch["input_mask"].sum() for _, batch in itertools.islice(stream, _INPUT_BATCHES))
        speeds.append(token_count / (time.process_time() - start_time))
    speeds, batch_shape = np.array(speeds[1:]), f"{training_config.batch_size} by {training_config.sequence_length}"
    print(f"  {format_range(speeds)} non-padding tokens/s per core, in batches of {batch_shape}")
    print(f"  {format_range(_TPU_TOKENS_PER_SECOND / speeds, 2)} cores feed the paper's TPU")
