import numpy as np
import pytest
import tensorflow as tf

from fnf_tf import UserError
from fnf_tf.data.corpus.google_records import GoogleRecords
from fnf_tf.utils.files import Path
from tests.support import take_batches

SHARD_SIZES = (100, 50, 10)


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    """A record's first token id is 100 times its shard's index, plus its own index."""
    directory = tmp_path_factory.mktemp("records")
    for shard, size in enumerate(SHARD_SIZES):
        with tf.io.TFRecordWriter(str(directory / f"part-{shard}.tfrecord")) as writer:
            for index in range(size):
                example = tf.train.Example()
                for name in (
                    "input_mask",
                    "segment_ids",
                    "masked_lm_positions",
                    "masked_lm_ids",
                    "next_sentence_labels",
                ):
                    example.features.feature[name].int64_list.value.append(0)
                example.features.feature["input_ids"].int64_list.value.append(100 * shard + index)
                example.features.feature["masked_lm_weights"].float_list.value.append(1)
                writer.write(example.SerializeToString())
    return Path(directory)


def read_ids(records, training=False, epoch_count=1, first_step=0):
    batches = records.create_batches(8, training)
    steps = take_batches(batches, epoch_count * batches.steps_per_epoch - first_step, first_step=first_step)
    return np.concatenate([features["input_ids"][:, 0] for features in steps]).tolist()


def test_every_shard_contributes_to_every_split(directory):
    ids = {name: read_ids(records) for name, records in GoogleRecords.scan(directory, 300).split().items()}
    assert ids["validation"] == [0, 100, 200] and ids["test"] == [1, 101, 201]
    assert ids["train"][:4] == [2, 102, 202, 3]
    assert sorted(sum(ids.values(), [])) == [*range(150), *range(200, 210)]


def test_training_order_differs_by_epoch_and_resumes_exactly(directory):
    train = GoogleRecords.scan(directory, 300).split()["train"]
    ids = read_ids(train, training=True, epoch_count=2)
    first_epoch, second_epoch = ids[: train.record_count], ids[train.record_count :]
    assert first_epoch != second_epoch and sorted(first_epoch) == sorted(second_epoch) == sorted(read_ids(train))
    assert read_ids(train, training=True, epoch_count=2, first_step=5) == ids[40:]


def test_concatenated_shards_have_another_split_and_digest(directory):
    concatenated = GoogleRecords.scan(directory, 300, interleave=False)
    assert read_ids(concatenated.split()["test"]) == [3, 4, 5]
    assert concatenated.digest != GoogleRecords.scan(directory, 300).digest


def test_a_smaller_vocabulary_is_refused(directory):
    with pytest.raises(UserError, match="token id 209, and --vocab has 200 tokens"):
        GoogleRecords.scan(directory, 200)
