"""Has a larger detector label crops of the training articles, for the n-gram branch to learn from."""

import hashlib
from collections.abc import Sequence

import numpy as np
import safetensors.numpy
import tqdm

from fnf_tf.data.labelled.augmentation import SoftCrops, create_crops
from fnf_tf.data.labelled.seen_rows import SeenRows
from fnf_tf.inference.detector import Detector
from fnf_tf.inference.versions import GRAPH_FILE
from fnf_tf.utils import files
from fnf_tf.utils.errors import UserError
from fnf_tf.utils.files import Path
from fnf_tf.utils.tensor_files import write_tensors


class Teacher:
    """An exported detector.

    Args:
        path: Anything that `--model` takes.
        classes: The student's classes, which must be its own too.
        test_texts: The student's test articles, which it must not have been trained on.
    """

    def __init__(self, path: str, classes: tuple[str, ...], test_texts: Sequence[str]) -> None:
        self._detector, self._classes = Detector.load(path), classes
        if set(self._detector.classes) != set(classes):
            raise UserError(
                f"--teacher has the classes {', '.join(self._detector.classes)}, and the data {', '.join(classes)}. "
                "Pass a detector of the same classes."
            )
        seen_rows = SeenRows.load(self._detector.directory / files.EXTRAS)
        if test_texts and seen_rows and (count := seen_rows.find_seen_rows(test_texts)[0].sum()):
            raise UserError(f"--teacher was trained on {count:,} of the test rows. Train both on the same split.")

    @property
    def sha256(self) -> str:
        """A hash of its graph, which holds its calibration, and of its variables' checksums."""
        names = (GRAPH_FILE, "variables/variables.index")
        return hashlib.sha256(b"".join((self._detector.directory / name).read_bytes() for name in names)).hexdigest()

    def label_crops(self, texts: Sequence[str], rows: np.ndarray, cache: Path | None) -> SoftCrops:
        """Crops the raw `texts` at `rows`. The probabilities are stored in `cache`, and read from it if it exists."""
        source_rows, crops = create_crops(texts, rows)
        if cache and cache.exists():
            return SoftCrops(source_rows, crops, safetensors.numpy.load(cache.read_bytes())["probabilities"])
        predictions = tqdm.tqdm(self._detector.stream(crops), "Teacher", len(crops), unit=" crops", mininterval=10)
        probabilities = np.array([[row.probabilities[name] for name in self._classes] for row in predictions])
        if cache:
            write_tensors(cache, {"probabilities": probabilities})
        return SoftCrops(source_rows, crops, probabilities)
