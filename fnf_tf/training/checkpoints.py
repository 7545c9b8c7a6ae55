"""Checkpoints as single safetensors files, each written whole or not at all."""

import dataclasses
import json
import logging

import numpy as np
import safetensors.numpy

from fnf_tf.utils.files import Path
from fnf_tf.utils.tensor_files import write_tensors

logger = logging.getLogger(__name__)

Tensors = dict[str, np.ndarray]


@dataclasses.dataclass
class Progress:
    """A run's state, apart from its variables."""

    step: int = 0
    best_step: int = 0
    best: dict[str, float] = dataclasses.field(default_factory=dict)
    validations_since_best: int = 0
    tokens: float = 0
    seconds: float = 0
    # The means over this epoch so far.
    losses: dict[str, float] = dataclasses.field(default_factory=dict)

    def add_losses(self, metrics: dict[str, float], steps_per_epoch: int) -> None:
        fraction = 1 / ((self.step - 1) % steps_per_epoch + 1)
        for name in (name for name in metrics if name.endswith("_loss")):
            self.losses[name] = fraction * metrics[name] + (1 - fraction) * self.losses.get(name, metrics[name])


class Checkpoints:
    """Keeps the last two, and the best as of each of those, so that one damaged file loses little."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._retained_steps: set[int] = set()

    def save(self, tensors: Tensors, progress: Progress) -> None:
        encoded_progress = np.frombuffer(json.dumps(dataclasses.asdict(progress)).encode(), np.uint8)
        write_tensors(self._get_path(progress.step), {**tensors, "progress": encoded_progress})
        retained_steps = {progress.step, progress.best_step}
        for step in set(self._list_steps()) - retained_steps - self._retained_steps:
            self._get_path(step).unlink()
        self._retained_steps = retained_steps

    def load_latest(self) -> tuple[Progress, Tensors, Tensors] | None:
        """Returns the newest intact checkpoint's progress and tensors, and the tensors of its best step."""
        for step in sorted(self._list_steps(), reverse=True):
            try:
                progress, tensors = self._load(step)
                best = tensors if progress.best_step in (0, step) else self._load(progress.best_step)[1]
            except (safetensors.SafetensorError, FileNotFoundError):
                logger.warning("The checkpoint of step %d, or its best, is damaged. Trying an earlier one.", step)
                continue
            self._retained_steps = {step, progress.best_step}
            return progress, tensors, best
        return None

    def _load(self, step: int) -> tuple[Progress, Tensors]:
        tensors = safetensors.numpy.load(self._get_path(step).read_bytes())
        return Progress(**json.loads(tensors.pop("progress").tobytes())), tensors

    def _list_steps(self) -> list[int]:
        return [int(path.stem.removeprefix("step-")) for path in self._directory.glob("step-*.safetensors")]

    def _get_path(self, step: int) -> Path:
        return self._directory / f"step-{step:08d}.safetensors"
