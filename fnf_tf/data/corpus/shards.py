"""A prepared corpus on disk: a vocabulary, TFRecord shards with a record for each document, and a manifest."""

import collections
import contextlib
import dataclasses
import hashlib
import itertools
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import tensorflow as tf

from fnf_tf.data.pipelines.tokens import Tokenized, chunk_texts, tokenize_sentences
from fnf_tf.tokenization.tokenizer import Tokenizer
from fnf_tf.tokenization.vocabulary import CONTINUATION, Vocabulary
from fnf_tf.utils import files
from fnf_tf.utils.errors import UserError
from fnf_tf.utils.files import Path

# Pretraining holds the ids in one int32 tensor, and TensorFlow can send at most 2 GB of that to a worker.
MAX_TRAINING_TOKENS = 500_000_000

_CHUNKS_PER_SHARD = 32
_FEATURES = {name: tf.io.RaggedFeature(tf.int64) for name in ("token_ids", "sentence_lengths")}


@dataclasses.dataclass(frozen=True)
class Corpus:
    """A prepared corpus. Example: `Corpus.open(directory).read("train").ids`.

    Args:
        directory: The output directory of `prepare`.
        manifest: The content of its manifest.json.
        vocabulary: Its vocabulary.
    """

    directory: Path
    manifest: dict[str, Any]
    vocabulary: Vocabulary

    @classmethod
    def open(cls, directory: Path) -> "Corpus":
        """Reads the manifest and the vocabulary in `directory`."""
        manifest = files.read_json(directory / files.CORPUS_MANIFEST)
        return cls(directory, manifest, Vocabulary.load(directory, manifest["vocabulary_sha256"]))

    def bytes_per_token(self, split: str) -> float:
        """Returns the mean number of UTF-8 bytes of raw text for each token of `split`."""
        counts = self.manifest["splits"][split]
        return float(counts["bytes"] / counts["tokens"])

    def read(self, split: str) -> Tokenized:
        """Loads all of `split` into memory."""
        counts = self.manifest["splits"][split]
        if counts["tokens"] > MAX_TRAINING_TOKENS:
            raise UserError(
                f"{self.directory} has {counts['tokens']:,} tokens, and pretraining takes at most "
                f"{MAX_TRAINING_TOKENS:,}. Prepare a part of the text."
            )
        return Tokenized.join(self._read_chunks(split))

    def validate_shards(self) -> None:
        """Reads every shard, and raises if one is damaged."""
        for split in self.manifest["splits"]:
            collections.deque(self._read_chunks(split), maxlen=0)

    def _read_chunks(self, split: str) -> Iterator[Tokenized]:
        counts, tokens = self.manifest["splits"][split], 0
        records = tf.data.TFRecordDataset([str(self.directory / name) for name in counts["shards"]])
        with contextlib.suppress(tf.errors.DataLossError, tf.errors.NotFoundError):
            for chunk in map(_parse_records, records.batch(1024)):
                tokens += len(chunk.ids)
                yield chunk
        if tokens != counts["tokens"]:
            raise UserError(
                f"A {split} shard in {self.directory} is missing or damaged. Prepare the corpus in a new directory."
            )

    def decode_documents(self, split: str) -> Iterator[str]:
        """Yields the texts of a WordPiece corpus's `split`, with one sentence in each line and spaces between words."""
        stored, tokens = self.read(split), np.array(self.vocabulary.tokens, object)
        sentences = (" ".join(tokens[ids]) for ids in np.split(stored.ids, stored.sentence_offsets[1:-1]))
        for count in stored.sentence_counts:
            yield "\n".join(itertools.islice(sentences, count)).replace(f" {CONTINUATION}", "")


def write_split(directory: Path, split: str, documents: Iterable[str], tokenizer: Tokenizer) -> dict[str, Any]:
    """Writes one split's shards, and returns its entry for the manifest.

    Args:
        directory: The corpus directory.
        split: The split's name.
        documents: The split's texts.
        tokenizer: Converts them to token ids.
    """
    counts = dict.fromkeys(("documents", "sentences", "tokens", "bytes"), 0)
    shards, hasher = [], hashlib.sha256()
    for shard, chunks in itertools.groupby(
        enumerate(chunk_texts(documents)), lambda pair: pair[0] // _CHUNKS_PER_SHARD
    ):
        shards.append(f"{split}-{shard:05d}.tfrecord")
        with tf.io.TFRecordWriter(str(directory / shards[-1])) as writer:
            for _, texts in chunks:
                tokenized = tokenize_sentences(tokenizer, texts)
                for record in _serialize_documents(tokenized):
                    writer.write(record)
                    hasher.update(record)
                counts["documents"] += len(tokenized.sentence_counts)
                counts["sentences"] += len(tokenized.sentence_lengths)
                counts["tokens"] += len(tokenized.ids)
                counts["bytes"] += sum(len(text.encode()) for text in texts)
    return {**counts, "shards": shards, "sha256": hasher.hexdigest()}


def _serialize_documents(tokenized: Tokenized) -> Iterator[bytes]:
    for first, end in itertools.pairwise(tokenized.document_offsets):
        example = tf.train.Example()
        ids = tokenized.ids[tokenized.sentence_offsets[first] : tokenized.sentence_offsets[end]]
        example.features.feature["token_ids"].int64_list.value.extend(ids.tolist())
        example.features.feature["sentence_lengths"].int64_list.value.extend(
            tokenized.sentence_lengths[first:end].tolist()
        )
        yield example.SerializeToString(deterministic=True)


def _parse_records(records: tf.Tensor) -> Tokenized:
    parsed = tf.io.parse_example(records, _FEATURES)
    ids, lengths = parsed["token_ids"], parsed["sentence_lengths"]
    return Tokenized(
        *(values.numpy().astype(np.int32) for values in (ids.values, lengths.values, lengths.row_lengths()))
    )
