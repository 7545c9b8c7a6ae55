"""Times the steps from lower_steps.py beside transformers, on a GPU. It needs JAX and PyTorch, and no TensorFlow.

python benchmarks/gpu/time_steps.py runs/gpu/*
"""

import json
import os
import re
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path

# JAX would otherwise take most of the memory from PyTorch.
os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
sys.path.append(str(Path(__file__).parents[1] / "speed" / "peers"))

import jax
import numpy as np
import torch
from jaxlib import xla_client
from torch.nn import functional
from transformers_models import VERSIONS, build_language_model

NUM_ROUNDS, STEPS_PER_ROUND, WARMUP_STEPS = 5, 5, 3
_ARGUMENT = re.compile(r"%arg\d+: tensor<((?:\d+x)*)(\w+)>")

type Batch = dict[str, np.ndarray]


def load_program(path: Path, inputs: list[np.ndarray]) -> tuple[Callable[[], list], int]:
    """Returns a function that runs the program on `inputs` and random variables, and its temporary bytes."""
    text, device = path.read_text(), jax.devices()[0]
    shapes = [tuple(map(int, dims.split("x")[:-1])) for dims, _ in _ARGUMENT.findall(re.search(r"@main\(.*", text)[0])]
    assert shapes[: len(inputs)] == [values.shape for values in inputs], f"{path} takes other inputs."
    # They are positive, as Adam's second moments must be.
    variables = (np.random.default_rng(0).random(shape, np.float32) * 0.02 for shape in shapes[len(inputs) :])
    arrays = [jax.device_put(np.asarray(values), device) for values in (*inputs, *variables)]
    executable = device.client.compile_and_load(text, xla_client.DeviceList((device,)), xla_client.CompileOptions())
    return lambda: executable.execute(arrays), executable.get_compiled_memory_stats().temp_size_in_bytes


def create_own_step(directory: Path, workload: dict, batch: Batch) -> Callable[[], None]:
    inputs = [*(batch[name] for name in sorted(batch)), np.float32(1)]
    add_gradients, temporary_bytes = load_program(directory / "gradients.mlir", inputs)
    update, _ = load_program(
        directory / "update.mlir", [np.full((workload["model"]["layers"] + 2, 3), 1e-4, np.float32)]
    )
    print(f"  activations: {temporary_bytes / 1e9:.1f} GB, estimated at {workload['estimated_bytes'] / 1e9:.1f} GB")

    def run_step() -> None:
        for _ in range(workload["accumulation_steps"]):
            add_gradients()
        jax.block_until_ready(update())

    return run_step


def create_peer_step(workload: dict, batch: Batch, compile_mode: str | None) -> Callable[[], None]:
    """A fused optimizer, fused attention, and the LM head only where a token is predicted."""
    model, is_bert = build_language_model(workload["model"]).cuda().train(), workload["model"]["family"] == "bert"
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-4, fused=True)
    inputs = {name: torch.tensor(values).cuda() for name, values in batch.items()}
    inputs = {name: values if values.is_floating_point() else values.long() for name, values in inputs.items()}

    def compute_loss() -> torch.Tensor:
        with torch.autocast("cuda", torch.bfloat16):
            if not is_bert:
                logits = model(inputs["input_ids"]).logits
                return functional.cross_entropy(logits.flatten(0, 1), inputs["next_token_ids"].flatten())
            hidden, pooled = model.bert(
                inputs["input_ids"], inputs["input_mask"], inputs["segment_ids"], return_dict=False
            )[:2]
            hidden = torch.take_along_dim(hidden, inputs["masked_lm_positions"][..., None], 1)
            logits, pair_logits = model.cls(hidden, pooled)
            loss = functional.cross_entropy(logits.flatten(0, 1), inputs["masked_lm_ids"].flatten())
            return loss + functional.cross_entropy(pair_logits, inputs["next_sentence_labels"].flatten())

    forward = torch.compile(compute_loss, mode=compile_mode) if compile_mode else compute_loss

    def run_step() -> None:
        for _ in range(workload["accumulation_steps"]):
            forward().backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()

    return run_step


def time_steps(run_step: Callable[[], None], step_count: int) -> float:
    started = time.perf_counter()
    for _ in range(step_count):
        run_step()
    torch.cuda.synchronize()
    return (time.perf_counter() - started) / step_count


def benchmark_config(directory: Path) -> None:
    workload, batch = json.loads((directory / "workload.json").read_text()), dict(np.load(directory / "batch.npz"))
    print(f"{directory.name}: {workload['accumulation_steps']} micro-batches of {batch['input_ids'].shape}")
    steps = {
        "fnf_tf": create_own_step(directory, workload, batch),
        "transformers": create_peer_step(workload, batch, None),
        "transformers, compiled": create_peer_step(workload, batch, "default"),
    }
    for run_step in steps.values():
        time_steps(run_step, WARMUP_STEPS)
    rounds = [
        {name: time_steps(run_step, STEPS_PER_ROUND) for name, run_step in steps.items()} for _ in range(NUM_ROUNDS)
    ]
    token_count = workload["accumulation_steps"] * np.count_nonzero(batch["input_mask"])
    for name in steps:
        speeds = [token_count / seconds[name] for seconds in rounds]
        print(f"  {name}: {statistics.median(speeds):,.0f} ({min(speeds):,.0f} to {max(speeds):,.0f}) tokens/s")


if __name__ == "__main__":
    print(f"{torch.cuda.get_device_name()}; JAX {jax.__version__}; {VERSIONS}")
    for argument in sys.argv[1:]:
        benchmark_config(Path(argument))
