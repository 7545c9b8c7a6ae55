"""Raw text to a prepared corpus."""

import collections
import contextlib
import logging
from collections.abc import Iterator
from typing import Any

from tqdm import tqdm

from fnf_tf.config.corpus import PrepareConfig
from fnf_tf.config.tables import TableOptions
from fnf_tf.data.corpus import shards
from fnf_tf.data.corpus.shuffle_buffer import DiskShuffleBuffer, log_dropped_counts
from fnf_tf.data.loading import read_raw_text
from fnf_tf.data.pipelines.tokens import chunk_texts
from fnf_tf.tokenization.tokenizer import Tokenizer
from fnf_tf.tokenization.vocabulary import Vocabulary
from fnf_tf.tokenization.vocabulary_training import learn_vocabulary
from fnf_tf.utils import files
from fnf_tf.utils.errors import UserError
from fnf_tf.utils.files import Path

logger = logging.getLogger(__name__)

# A vocabulary is learnt from a random sample of the training documents, with this many characters for each entry.
_CHARACTERS_PER_ENTRY = 2000


def prepare(config: PrepareConfig) -> dict[str, Any]:
    """Writes a corpus atomically, and returns its manifest. Repeating the call changes nothing.

    Args:
        config: The inputs, the vocabulary, the splits and the output directory.
    """
    directory = files.get_output_directory(config.output_dir, "corpus", config.input[0])
    logger.info("Directory: %s", directory)
    vocabulary = _load_given_vocabulary(config.vocab)
    with files.lock_directory(directory, files.get_temp_path(directory, "lock")):
        existing = _read_existing_manifest(directory)
        dropped: collections.Counter[str] = collections.Counter()
        with contextlib.closing(
            DiskShuffleBuffer(_show_progress(_read_documents(config, dropped), "Reading"), config.split_seed, dropped)
        ) as buffer:
            log_dropped_counts(dropped)
            split_ranges = buffer.split(config.validation_fraction, config.test_fraction)
            vocabulary_key = vocabulary.digest if vocabulary else config.vocab_size
            source_digest = files.compute_sha256(
                [buffer.compute_digest(), [len(indexes) for indexes in split_ranges.values()], vocabulary_key]
            )
            if existing:
                if existing["source_sha256"] != source_digest:
                    raise UserError(f"{directory} holds a corpus of other text or settings. Pass a new --output_dir.")
                shards.Corpus.open(directory).validate_shards()
                return existing
            sample = next(
                chunk_texts(buffer.read_documents(split_ranges["train"]), _CHARACTERS_PER_ENTRY * config.vocab_size)
            )
            return _write_corpus(
                directory,
                buffer,
                split_ranges,
                vocabulary or learn_vocabulary(sample, config.vocab_size),
                source_digest,
                dropped,
            )


def _load_given_vocabulary(name: str) -> Vocabulary | None:
    if name in ("", "none"):
        return None
    # Keras is slow to import, and only this needs it.
    from fnf_tf.workflows.stages.initial_model import load_vocabulary

    return load_vocabulary(name)


def _read_existing_manifest(directory: Path) -> dict[str, Any] | None:
    if (directory / files.CORPUS_MANIFEST).exists():
        return files.read_json(directory / files.CORPUS_MANIFEST)
    files.require_unused(directory)
    return None


def _read_documents(config: PrepareConfig, dropped: collections.Counter[str]) -> Iterator[str]:
    table = TableOptions(text_column=config.text_column, encoding=config.encoding)
    for name in config.input:
        yield from read_raw_text(name, table, config.document_break, config.wiki, config.split_seed, dropped)


def _write_corpus(
    directory: Path,
    buffer: DiskShuffleBuffer,
    split_ranges: dict[str, range],
    vocabulary: Vocabulary,
    source_digest: str,
    dropped: dict[str, int],
) -> dict[str, Any]:
    tokenizer = Tokenizer(vocabulary)
    with files.stage_directory(directory) as staged:
        vocabulary.save(staged)
        splits = {
            name: shards.write_split(
                staged, name, _show_progress(buffer.read_documents(indexes), f"Writing {name}", len(indexes)), tokenizer
            )
            for name, indexes in split_ranges.items()
        }
        for name in (name for name, counts in splits.items() if not counts["tokens"]):
            raise UserError(f"The {name} split has no visible text. Check the input, or pass another --split_seed.")
        manifest = {
            "vocabulary_size": len(vocabulary),
            "vocabulary_sha256": vocabulary.digest,
            "source_sha256": source_digest,
            "dropped": dict(dropped),
            "splits": splits,
        }
        files.write_json(staged / files.CORPUS_MANIFEST, manifest)
    return manifest


def _show_progress(documents: Iterator[str], action: str, total: int | None = None) -> Iterator[str]:
    yield from tqdm(documents, action, total, unit=" documents", delay=2, disable=None)
