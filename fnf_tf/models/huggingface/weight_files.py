"""Reads the weight files of a checkpoint, under the names and shapes that PyTorch's transformers gives them."""

import re
from collections.abc import Callable, Iterator

import h5py
import ml_dtypes  # noqa: F401  Registers bfloat16 with NumPy.
import numpy as np
import safetensors
import safetensors.numpy
import tensorflow as tf

from fnf_tf.utils import files
from fnf_tf.utils.errors import UserError
from fnf_tf.utils.files import Path

type NamedTensors = Iterator[tuple[str, np.ndarray]]

_OPTIMIZER_STATE = re.compile(r"(^|/)(adam_[mv]|(AdamWeightDecayOptimizer|Adam|LAMB)(_1)?|global_step)$")
# TensorFlow's names for what PyTorch calls `weight` and `bias`. Old PyTorch files use gamma and beta too.
_RENAMES = (
    (r"^(bert|roberta|distilbert|electra|transformer)\.(?!layer\.)", ""),
    (r"\.(kernel|gamma|output_weights|embeddings)$", ".weight"),
    (r"\.(beta|output_bias)$", ".bias"),
    (r"(?<=_embeddings)$", ".weight"),
)


def read_tensors(directory: Path) -> dict[str, np.ndarray]:
    """Returns the float32 weights of the first format that `directory` has, without the base model's prefix."""
    for (pattern, *_), read_file in FORMATS.items():
        if paths := sorted(directory.glob(pattern)):
            return _read_files(directory, paths, read_file)
    raise create_no_weights_error(directory)


def _read_files(directory: Path, paths: list[Path], read_file: Callable[[Path], NamedTensors]) -> dict[str, np.ndarray]:
    tensors: dict[str, np.ndarray] = {}
    for path in paths:
        try:
            for name, tensor in read_file(path):
                if tensor.dtype.kind not in "iub":
                    name = _normalize_name(name)
                    # A Keras file repeats a tied weight in each layer that uses it.
                    if name in tensors and not np.array_equal(tensors[name], tensor):
                        raise UserError(f"{directory} has two values for {name}. Keep the files of one checkpoint.")
                    tensors[name] = tensor.astype(np.float32, copy=False)
        except (safetensors.SafetensorError, OSError, tf.errors.OpError):
            raise UserError(f"{path} is damaged or incomplete. Download it again.") from None
    return tensors


def create_no_weights_error(source: Path | str) -> UserError:
    return UserError(
        f"{source} has no model.safetensors, TensorFlow checkpoint or tf_model.h5, and pickles are never loaded. "
        "Write model.safetensors with transformers' save_pretrained."
    )


def _normalize_name(name: str) -> str:
    for pattern, replacement in _RENAMES:
        name = re.sub(pattern, replacement, name)
    return name


def _read_safetensors(path: Path) -> NamedTensors:
    if files.is_remote(path):
        yield from safetensors.numpy.load(path.read_bytes()).items()
        return
    # Neither the file's content nor a memory map of it stays in memory beside the arrays.
    with safetensors.safe_open(path, "numpy", backend="pread") as stored:
        for name in stored.keys():  # noqa: SIM118
            yield name, stored.get_tensor(name)


def _read_google_checkpoint(path: Path) -> NamedTensors:
    """Reads the variables of google-research/bert. `path` is the checkpoint's index."""
    reader = tf.train.load_checkpoint(str(path).removesuffix(".index"))
    for name in reader.get_variable_to_shape_map():
        if not _OPTIMIZER_STATE.search(name):
            tensor = np.asarray(reader.get_tensor(name))
            yield re.sub(r"layer_(\d+)", r"layer.\1", name).replace("/", "."), _transpose_kernel(name, tensor)


def _read_keras_file(path: Path) -> NamedTensors:
    """Reads a file of transformers' TensorFlow models: a group for each top-level layer, which lists its weights."""
    with files.open_to_read(path) as stream, h5py.File(stream) as stored:
        for layer in stored.values():
            names: list[str] = []
            layer.visit(names.append)
            for name in names:
                if isinstance(layer[name], h5py.Dataset):
                    yield _convert_keras_weight(name.removesuffix(":0"), layer[name][()])


def _convert_keras_weight(name: str, tensor: np.ndarray) -> tuple[str, np.ndarray]:
    # A name starts with that of the Keras model. "a___b" is `a` in TensorFlow and `b` in PyTorch; "a_._0" is a list.
    name = re.sub(r"[^/]*___", "", re.sub(r"^(tf[^/]*/)+", "", name)).replace("_._", ".").replace("/", ".")
    # GPT-2 has biases of shape (1, size).
    return name, tensor.reshape(-1) if name.endswith(".bias") else _transpose_kernel(name, tensor)


def _transpose_kernel(name: str, tensor: np.ndarray) -> np.ndarray:
    return tensor.T if name.endswith("kernel") else tensor


# The readers, by the patterns of their files, in order of preference. A reader is given the matches of the first.
FORMATS: dict[tuple[str, ...], Callable[[Path], NamedTensors]] = {
    ("model.safetensors",): _read_safetensors,
    ("model*.safetensors",): _read_safetensors,
    ("tf_model*.h5",): _read_keras_file,
    ("*.index", "*.data-*-of-*"): _read_google_checkpoint,
}
