"""Tokenized documents in memory, with their sentence and document boundaries."""

import dataclasses
import functools
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from fnf_tf.tokenization.plain import split_sentences
from fnf_tf.tokenization.tokenizer import Tokenizer

_CHUNK_CHARACTERS = 2_000_000


@dataclasses.dataclass(frozen=True)
class Tokenized:
    """Three int32 vectors: the concatenated ids, each sentence's token count, and each document's sentence count."""

    ids: np.ndarray
    sentence_lengths: np.ndarray
    sentence_counts: np.ndarray

    @functools.cached_property
    def sentence_offsets(self) -> np.ndarray:
        """Where each sentence starts in `ids`, and where the last ends."""
        return _compute_offsets(self.sentence_lengths)

    @functools.cached_property
    def document_offsets(self) -> np.ndarray:
        """Each document's first sentence, and the count of all sentences."""
        return _compute_offsets(self.sentence_counts)

    @functools.cached_property
    def document_lengths(self) -> np.ndarray:
        return np.diff(self.sentence_offsets[self.document_offsets])

    @classmethod
    def join(cls, parts: Iterable["Tokenized"]) -> "Tokenized":
        fields = zip(*((part.ids, part.sentence_lengths, part.sentence_counts) for part in parts), strict=True)
        return cls(*(np.concatenate(field, dtype=np.int32) for field in fields))


def tokenize_articles(tokenizer: Tokenizer, texts: Iterable[str]) -> Tokenized:
    """Takes each text whole, as the export does, so each is one sentence, and may be empty."""
    encoded = map(tokenizer.encode, chunk_texts(texts))
    return Tokenized.join(Tokenized(ids, lengths, np.ones_like(lengths)) for ids, lengths in encoded)


def tokenize_sentences(tokenizer: Tokenizer, texts: Sequence[str]) -> Tokenized:
    """Leaves out the sentences and documents that have no tokens."""
    documents = [split_sentences(text) for text in texts]
    # GPT-2's own tokenizer marks a word by the space before it.
    sentences = [" " * bool(index) + sentence for document in documents for index, sentence in enumerate(document)]
    ids, lengths = tokenizer.encode(sentences)
    document_indexes = np.repeat(np.arange(len(documents)), [len(document) for document in documents])
    counts = np.bincount(document_indexes[lengths > 0])
    return Tokenized.join([Tokenized(ids, lengths[lengths > 0], counts[counts > 0])])


def chunk_texts(texts: Iterable[str], max_characters: int = _CHUNK_CHARACTERS) -> Iterator[list[str]]:
    """Groups texts so that one call on a group is efficient, and its memory bounded."""
    chunk, size = [], 0
    for text in texts:
        chunk.append(text)
        size += len(text) + 1
        if size >= max_characters:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk


def _compute_offsets(lengths: np.ndarray) -> np.ndarray:
    return np.concatenate([[0], np.cumsum(lengths)]).astype(np.int32)
