"""Reads the TFRecords that Google's create_pretraining_data.py writes, with their pairs and masks unchanged."""

import dataclasses
import hashlib

import tensorflow as tf

from fnf_tf.data.pipelines.batches import Batches, Features, draw_permutation
from fnf_tf.utils import files
from fnf_tf.utils.errors import UserError
from fnf_tf.utils.files import Path

_PER_TOKEN = ("input_ids", "input_mask", "segment_ids")
_PER_PREDICTION = ("masked_lm_positions", "masked_lm_ids", "masked_lm_weights")
_HELD_OUT_FRACTION = 0.02
_MAX_HELD_OUT = 2000
# One record each for training, validation and test.
_MIN_RECORDS = 3
_MAX_OPEN_SHARDS = 64
# Google's script shuffles within a shard, so blocks are enough to vary the batches between epochs.
_SHUFFLE_BLOCK = 4096


@dataclasses.dataclass(frozen=True)
class GoogleRecords:
    """A selection of BERT pretraining records.

    Args:
        paths: The shard files.
        length: The number of tokens in a record.
        max_predictions: The number of masked positions in a record.
        ranges: The selected record indexes in each shard. A single range indexes the concatenated shards.
        digest: A hash of the records, and of how they are split.
    """

    paths: tuple[str, ...]
    length: int
    max_predictions: int
    ranges: tuple[range, ...] = ()
    digest: str = ""

    @property
    def record_count(self) -> int:
        """The number of selected records."""
        return sum(map(len, self.ranges))

    @classmethod
    def scan(cls, path: Path, vocab_size: int, interleave: bool = True) -> "GoogleRecords":
        """Reads all the records once, to count, hash and validate them.

        Args:
            path: A shard, or a directory of shards.
            vocab_size: The exclusive upper bound of the token ids.
            interleave: If false, the shards are concatenated, as in runs that release 0.3 started.
        """
        found = files.walk_files(path) if path.is_dir() else [path]
        paths = tuple(str(file) for file in found if file.suffix not in (".txt", ".json", ".md"))
        counts, hasher = [0] * len(paths), hashlib.sha256()
        try:
            first = tf.train.Example.FromString(next(iter(tf.data.TFRecordDataset(paths))).numpy()).features.feature
            length, max_predictions = (len(first[name].int64_list.value) for name in ("input_ids", "masked_lm_ids"))
            records = cls(paths, length, max_predictions)
            for index, shard in enumerate(paths):
                for batch in tf.data.TFRecordDataset(shard).batch(1024):
                    features = records._parse_records(batch)
                    max_id = max(int(tf.reduce_max(features[name])) for name in ("input_ids", "masked_lm_ids"))
                    if max_id >= vocab_size:
                        raise UserError(
                            f"{path} has token id {max_id}, and --vocab has {vocab_size} tokens. "
                            "Pass the vocabulary that it was made with."
                        )
                    counts[index] += len(batch)
                    hasher.update(b"".join(batch.numpy()))
        except (tf.errors.OpError, StopIteration):
            raise UserError(
                f"{path} is neither a prepared corpus nor valid BERT records. Run `fnf prepare` on raw text."
            ) from None
        if sum(counts) < _MIN_RECORDS:
            raise UserError(
                f"{path} has {sum(counts)} records, and training, validation and test need one each. Add more."
            )
        if not interleave or max(counts) < _MIN_RECORDS:
            counts = [sum(counts)]
        if len(counts) > 1:
            # The shard boundaries determine the split.
            hasher.update(str(counts).encode())
        return dataclasses.replace(records, ranges=tuple(map(range, counts)), digest=hasher.hexdigest())

    def split(self) -> dict[str, "GoogleRecords"]:
        """Returns the records of each split. Each shard contributes to all three, in proportion to its size."""
        total = min(int(_HELD_OUT_FRACTION * self.record_count), _MAX_HELD_OUT)
        ranges: dict[str, list[range]] = {"validation": [], "test": [], "train": []}
        for indexes in self.ranges:
            count = max(1, total * len(indexes) // self.record_count) if len(indexes) >= _MIN_RECORDS else 0
            ranges["validation"].append(indexes[:count])
            ranges["test"].append(indexes[count : 2 * count])
            ranges["train"].append(indexes[2 * count :])
        return {name: dataclasses.replace(self, ranges=tuple(selected)) for name, selected in ranges.items()}

    def create_batches(self, size: int, training: bool) -> Batches:
        """Returns batches of `size` records. With `training`, their order is a function of the epoch's seed."""

        def create_epoch(seed: tf.Tensor) -> tf.data.Dataset:
            records = self._read_records(seed if training else None)
            if training:
                blocks = records.batch(_SHUFFLE_BLOCK)
                records = blocks.map(lambda block: tf.gather(block, draw_permutation(tf.size(block), seed))).unbatch()
            return records.batch(size)

        steps_per_epoch = -(-self.record_count // size)
        return Batches(size, steps_per_epoch, create_epoch, lambda records, _: self._parse_records(records))

    def _read_records(self, seed: tf.Tensor | None) -> tf.data.Dataset:
        def read_range(paths: tf.Tensor, start: tf.Tensor | int, count: tf.Tensor | int) -> tf.data.Dataset:
            return tf.data.TFRecordDataset(paths).skip(start).take(count)

        if len(self.ranges) == 1:
            return read_range(self.paths, self.ranges[0].start, len(self.ranges[0]))
        shards = (
            tf.constant(self.paths),
            tf.constant([indexes.start for indexes in self.ranges], tf.int64),
            tf.constant([len(indexes) for indexes in self.ranges], tf.int64),
        )
        order = tf.range(len(self.paths)) if seed is None else draw_permutation(len(self.paths), seed)
        shuffled = tf.data.Dataset.from_tensor_slices(tuple(tf.gather(values, order) for values in shards))
        # The default cycle length is the number of cores, which would make the order depend on the machine.
        return shuffled.interleave(read_range, cycle_length=min(len(self.paths), _MAX_OPEN_SHARDS))

    def _parse_records(self, records: tf.Tensor) -> Features:
        sizes = {**dict.fromkeys(_PER_TOKEN, self.length), **dict.fromkeys(_PER_PREDICTION, self.max_predictions)}
        specification = {
            name: tf.io.FixedLenFeature([size], tf.float32 if name.endswith("_weights") else tf.int64)
            for name, size in {**sizes, "next_sentence_labels": 1}.items()
        }
        features = {
            name: tf.cast(values, tf.int32) if values.dtype.is_integer else values
            for name, values in tf.io.parse_example(records, specification).items()
        }
        labels = features["next_sentence_labels"][:, 0]
        return {**features, "next_sentence_labels": labels, "next_sentence_weights": tf.ones_like(labels, tf.float32)}
