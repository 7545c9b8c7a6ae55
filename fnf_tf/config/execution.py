"""Devices, precision and checkpoint intervals."""

from dataclasses import dataclass

from fnf_tf.config.options import Options, option


@dataclass(frozen=True)
class Execution(Options):
    """How a run executes. These options may change on resume. Each field's help text describes it."""

    strategy: str = option(
        "auto",
        "The distribution strategy. auto is multi_worker with TF_CONFIG, mirrored with several GPUs, or one_device.",
        choices=("auto", "one_device", "mirrored", "multi_worker", "tpu"),
    )
    cpu_replicas: int = option(0, "Split the CPU into this many devices, to try --strategy=mirrored without GPUs.")
    tpu: str = option("local", "The TPU's name; local on a single TPU VM.")
    micro_batch_size: int = option(0, "Rows per replica and gradient accumulation step. 0 chooses by device.")
    precision: str = option(
        "auto",
        "The activations' dtype. auto is bfloat16 on a TPU, and on GPUs that have it.",
        choices=("auto", "float32", "bfloat16"),
    )
    xla: bool = option(True, "Compile the forward and backward pass with XLA.")
    steps_per_call: int = option(0, "Steps between reads of the metrics. 0 is 1 on a CPU, and --log_steps elsewhere.")
    deterministic: bool = option(
        False, "Use only deterministic ops, so that a GPU run repeats bit for bit. It is slower."
    )
    checkpoint_steps: int = option(200, "Steps between checkpoints. Each validation saves one too.", least=1)
    log_steps: int = option(10, "Steps between TensorBoard summaries.", least=1)

    @property
    def tpu_name(self) -> str | None:
        return self.tpu if self.strategy == "tpu" else None
