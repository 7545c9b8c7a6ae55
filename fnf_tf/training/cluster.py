"""Connects to the devices that a run requests. An unavailable strategy is an error, never a fallback."""

import dataclasses
import json
import os

import tensorflow as tf
from tensorflow.python.client import device_lib

from fnf_tf import runtime
from fnf_tf.config.execution import Execution
from fnf_tf.utils.errors import UserError
from fnf_tf.utils.gpus import diagnose_missing_gpu, warn_if_gpu_is_missing

# Ampere.
_MIN_BFLOAT16_CAPABILITY = (8, 0)


@dataclasses.dataclass(frozen=True)
class Cluster:
    """The devices that a run trains on.

    Args:
        strategy: The distribution strategy.
        name: Its name in `--strategy`, never `auto`.
        device: `CPU`, `GPU` or `TPU`.
        bfloat16: Whether activations are bfloat16.
        is_chief: Whether this worker writes to the run directory.
        memory_bytes: The memory of each replica's device; 0 if it is unknown.
    """

    strategy: tf.distribute.Strategy
    name: str
    device: str
    bfloat16: bool
    is_chief: bool = True
    memory_bytes: int = 0

    @property
    def num_replicas(self) -> int:
        return int(self.strategy.num_replicas_in_sync)

    def __str__(self) -> str:
        return f"{self.num_replicas} x {self.device} ({self.name}, {'bfloat16' if self.bfloat16 else 'float32'})"

    def get_host_cluster(self) -> "Cluster":
        """Returns the cluster for a model with string inputs: the host's CPU on a TPU, which has no string ops."""
        if self.device != "TPU":
            return self
        return Cluster(tf.distribute.OneDeviceStrategy("/CPU:0"), "one_device", "CPU", bfloat16=False)

    def is_equal_on_all_workers(self, number: int) -> bool:
        """Returns whether every worker passed the same `number`."""
        if self.name != "multi_worker":
            return True
        per_replica_numbers = self.strategy.run(lambda: tf.constant([number], tf.int64))
        return bool(tf.reduce_all(self.strategy.gather(per_replica_numbers, axis=0) == number))


def connect_cluster(execution: Execution) -> Cluster:
    """Creates the distribution strategy. Call it before any TensorFlow op, which would fix the device configuration.

    Example: `connect_cluster(Execution(strategy="mirrored", cpu_replicas=2)).num_replicas` is 2.

    Args:
        execution: The requested strategy and precision.

    Raises:
        UserError: If the strategy's devices are unavailable.
    """
    runtime.enable_gpu_memory_growth()
    gpus = tf.config.list_physical_devices("GPU")
    name, device = execution.strategy, "GPU" if gpus and not execution.cpu_replicas else "CPU"
    if name == "auto":
        has_multiple_devices = execution.cpu_replicas or len(gpus) > 1
        name = "multi_worker" if os.environ.get("TF_CONFIG") else "mirrored" if has_multiple_devices else "one_device"
    if execution.cpu_replicas and name != "mirrored":
        raise UserError(f"--cpu_replicas does not apply to {name}. Pass --strategy=mirrored, or omit it.")
    is_chief = True
    if name == "tpu":
        strategy, device = _create_tpu_strategy(execution.tpu), "TPU"
    elif name == "multi_worker":
        strategy = _create_multi_worker_strategy()
        is_chief = bool(strategy.extended.should_checkpoint)
    elif name == "mirrored":
        strategy = _create_mirrored_strategy(execution.cpu_replicas, len(gpus))
    else:
        strategy = tf.distribute.OneDeviceStrategy(f"/{device}:0")
    if device == "CPU" and not execution.cpu_replicas:
        warn_if_gpu_is_missing()
    if execution.deterministic:
        tf.config.experimental.enable_op_determinism()
    has_bfloat16 = device == "TPU" or (device == "GPU" and all(map(_supports_bfloat16, gpus)))
    bfloat16 = execution.precision == "bfloat16" or (execution.precision == "auto" and has_bfloat16)
    # Workers must agree on the micro-batch size, and their GPUs may differ.
    memory_bytes = _measure_gpu_memory() if device == "GPU" and name != "multi_worker" else 0
    return Cluster(strategy, name, device, bfloat16, is_chief, memory_bytes)


def _supports_bfloat16(gpu: tf.config.PhysicalDevice) -> bool:
    capability = tf.config.experimental.get_device_details(gpu).get("compute_capability", (0, 0))
    return bool(capability >= _MIN_BFLOAT16_CAPABILITY)


def _measure_gpu_memory() -> int:
    """Returns the bytes that TensorFlow may allocate on the smallest GPU. No public function gives them."""
    return min((item.memory_limit for item in device_lib.list_local_devices() if item.device_type == "GPU"), default=0)


def _create_mirrored_strategy(cpu_replicas: int, gpu_count: int) -> tf.distribute.Strategy:
    if cpu_replicas:
        logical_devices = [tf.config.LogicalDeviceConfiguration()] * cpu_replicas
        try:
            tf.config.set_logical_device_configuration(tf.config.list_physical_devices("CPU")[0], logical_devices)
        except RuntimeError:
            if len(tf.config.list_logical_devices("CPU")) < cpu_replicas:
                raise UserError("TensorFlow is already initialized. Use --cpu_replicas in a new process.") from None
    cpus = [] if gpu_count and not cpu_replicas else tf.config.list_logical_devices("CPU")[: cpu_replicas or None]
    if gpu_count and not cpus:
        return tf.distribute.MirroredStrategy()
    if len(cpus) < 2 and not cpu_replicas:
        diagnosis = diagnose_missing_gpu() or "Install an NVIDIA driver and the gpu extra, or pass --cpu_replicas=2."
        raise UserError(f"--strategy=mirrored found no GPU. {diagnosis}")
    return tf.distribute.MirroredStrategy(cpus, tf.distribute.ReductionToOneDevice())


def _create_multi_worker_strategy() -> tf.distribute.Strategy:
    try:
        tf_config = json.loads(os.environ["TF_CONFIG"])
        tf_config["cluster"][tf_config["task"]["type"]][int(tf_config["task"]["index"])]
    except (LookupError, TypeError, ValueError):
        example = '{"cluster": {"worker": ["a:2222", "b:2222"]}, "task": {"type": "worker", "index": 0}}'
        raise UserError(f"--strategy=multi_worker needs a valid TF_CONFIG. Set it like {example}.") from None
    return tf.distribute.MultiWorkerMirroredStrategy()


def _create_tpu_strategy(name: str) -> tf.distribute.Strategy:
    try:
        # Without a name, the resolver would query the cloud's metadata server.
        resolver = tf.distribute.cluster_resolver.TPUClusterResolver(name)
        if name != "local":
            tf.config.experimental_connect_to_cluster(resolver)
        tf.tpu.experimental.initialize_tpu_system(resolver)
    except (tf.errors.OpError, ValueError, RuntimeError, ImportError) as error:
        cause = str(error).strip().splitlines()[0].split(". ")[0][:200]
        raise UserError(
            f"--strategy=tpu found no TPU ({cause}). Run on a TPU VM, after `bash tpu/install.sh`, "
            "or choose another strategy."
        ) from None
    return tf.distribute.TPUStrategy(resolver)
