"""Hands the tensors of a checkpoint to a converter."""

import logging
import re

import numpy as np

from fnf_tf.models.huggingface.weight_files import read_tensors
from fnf_tf.models.weights import Weights
from fnf_tf.utils.errors import UserError
from fnf_tf.utils.files import Path

logger = logging.getLogger(__name__)

# Not weights: index buffers and stored attention masks.
_BUFFERS = re.compile(r"(position|token_type)_ids$|\.attn\.(masked_)?bias$")
# A weight with another prefix belongs to a task's head.
_BACKBONE = re.compile(r"(embeddings|embeddings_project|encoder|transformer|h|wte|wpe|ln_f)\.")


class CheckpointTensors:
    """Hands out each tensor once, so that a backbone weight with no counterpart is an error.

    Args:
        directory: Holds the weight files.
    """

    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._tensors = {name: tensor for name, tensor in read_tensors(directory).items() if not _BUFFERS.search(name)}

    def has_layer(self, name: str) -> bool:
        return f"{name}.weight" in self._tensors

    def pop_tensor(self, name: str, *tied_names: str) -> np.ndarray:
        """A file may hold a tied weight under any of its names."""
        tensors = {key: self._tensors.pop(key) for key in (name, *tied_names) if key in self._tensors}
        if not tensors:
            raise UserError(f"{self._directory} lacks the weight {name}. Use a complete checkpoint.")
        tensor, *others = tensors.values()
        if not all(np.array_equal(tensor, other) for other in others):
            raise UserError(
                f"{self._directory} has different values for {' and '.join(tensors)}. Use a model that ties them."
            )
        return tensor

    def pop_layer_norm(self, target: str, source: str) -> Weights:
        return {
            f"{target}/gamma": self.pop_tensor(f"{source}.weight"),
            f"{target}/beta": self.pop_tensor(f"{source}.bias"),
        }

    def pop_dense(self, target: str, *sources: str, transpose: bool = True) -> Weights:
        """Concatenates the outputs of the layers `sources` into the one layer `target`."""
        kernels = [self.pop_tensor(f"{source}.weight") for source in sources]
        kernel = np.concatenate([kernel.T if transpose else kernel for kernel in kernels], axis=1)
        return {
            f"{target}/kernel": np.ascontiguousarray(kernel),
            f"{target}/bias": np.concatenate([self.pop_tensor(f"{source}.bias") for source in sources]),
        }

    def select_token_rows(self, tensor: np.ndarray, token_count: int) -> np.ndarray:
        """Leaves out the rows that pad a table to a round size, without copying the others."""
        if len(tensor) < token_count:
            raise UserError(
                f"{self._directory} has {token_count} tokens for {len(tensor)} embeddings. "
                "Use the model's own tokenizer files."
            )
        return tensor[:token_count]

    def discard_task_heads(self) -> None:
        """Call it once the converter has taken its weights."""
        if unmatched := sorted(filter(_BACKBONE.match, self._tensors)):
            raise UserError(
                f"{self._directory} has weights that match nothing here ({', '.join(unmatched[:3])}). "
                "Use the config.json that belongs to them."
            )
        if heads := sorted({name.partition(".")[0] for name in self._tensors}):
            logger.info("Ignoring the checkpoint's task heads: %s.", ", ".join(heads))
        self._tensors.clear()
