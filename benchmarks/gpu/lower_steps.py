"""Lowers the paper's pretraining steps, as they are traced for one GPU in bfloat16, for time_steps.py. Needs no GPU.

python benchmarks/gpu/lower_steps.py --data=full.csv --output_dir=runs/gpu
"""

import dataclasses
import json
from pathlib import Path

import numpy as np
from absl import app, flags

from fnf_tf import experiments, runtime

runtime.import_tensorflow()

import tensorflow as tf  # noqa: E402

from fnf_tf.config.options import serialize_options  # noqa: E402
from fnf_tf.config.tables import TableOptions  # noqa: E402
from fnf_tf.data.loading import load_training_set  # noqa: E402
from fnf_tf.data.pipelines.tokens import tokenize_sentences  # noqa: E402
from fnf_tf.models.storage import StoredModel  # noqa: E402
from fnf_tf.tokenization.tokenizer import Tokenizer  # noqa: E402
from fnf_tf.tokenization.vocabulary import Vocabulary  # noqa: E402
from fnf_tf.tokenization.vocabulary_training import learn_vocabulary  # noqa: E402
from fnf_tf.training.cluster import connect_cluster  # noqa: E402
from fnf_tf.training.micro_batches import estimate_token_bytes  # noqa: E402
from fnf_tf.training.steps import StepRunner  # noqa: E402
from fnf_tf.workflows.stages.trainers import create_trainer  # noqa: E402

DATA = flags.DEFINE_string("data", None, "A labelled table of a few thousand articles.", required=True)
CONFIGS = flags.DEFINE_list("configs", ["gpt2_paper", "bert_paper"], "The configs to lower.")
MEMORY_GB = flags.DEFINE_float("memory_gb", 80, "The GPU's memory, which decides the micro-batch size.")
OUTPUT_DIR = flags.DEFINE_string("output_dir", "runs/gpu", "Each config gets a directory in it.")


def lower_step(name: str, texts: list[str], directory: Path) -> None:
    config = experiments.pretrain_config(name, data=".", precision="bfloat16")
    training_config, tokens = config.training_config, learn_vocabulary(texts, config.training_config.vocab_size).tokens
    unused_tokens = (f"[unused{index}]" for index in range(training_config.vocab_size - len(tokens)))
    vocabulary = Vocabulary((*tokens, *unused_tokens))
    cluster = dataclasses.replace(
        connect_cluster(config.execution), device="GPU", memory_bytes=int(MEMORY_GB.value * 1e9)
    )
    data = tokenize_sentences(Tokenizer(vocabulary), texts)
    task = create_trainer(
        StoredModel(config.model, vocabulary, {}), training_config, data, data, cluster, config.execution
    ).task
    runner = StepRunner(task, cluster, config.execution)
    batch = next(iter(runner.input_pipeline.distribute_batches(task.create_batches(data, True), training=True)))
    coefficients = tf.fill([len(task.model.get_layer_groups()), 3], 1e-4)
    programs = {
        "gradients": runner.add_gradients.experimental_get_compiler_ir(batch, tf.constant(1.0), 0),
        "update": runner.update_variables.experimental_get_compiler_ir(coefficients, 0),
    }
    directory.mkdir(parents=True, exist_ok=True)
    for program_name, lower in programs.items():
        size = (directory / f"{program_name}.mlir").write_text(lower(stage="stablehlo"))
        print(f"{name}, {program_name}: {size / 1e6:.2f} MB")
    np.savez_compressed(directory / "batch.npz", **{key: values.numpy() for key, values in batch.items()})
    workload = {
        "model": {**serialize_options(config.model), "vocab_size": len(vocabulary)},
        "accumulation_steps": runner.input_pipeline.accumulation_steps,
        "estimated_bytes": batch["input_ids"].shape.num_elements()
        * estimate_token_bytes(task.model, training_config.sequence_length, bfloat16=True),
    }
    (directory / "workload.json").write_text(json.dumps(workload))


def main(_: list[str]) -> None:
    texts = load_training_set(DATA.value, TableOptions()).to_examples().texts
    for name in CONFIGS.value:
        lower_step(name, texts, Path(OUTPUT_DIR.value) / name)


if __name__ == "__main__":
    app.run(main)
