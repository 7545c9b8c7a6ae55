"""The paper's Tables 1 to 3: counts of Moses tokens, and the most frequent words."""

import collections
import dataclasses
import functools
import unicodedata
from collections.abc import Iterable, Mapping
from typing import Any

from sacremoses import MosesTokenizer

_NUM_TOP_WORDS = 15
# The paper does not list its stop words. Here they are the most frequent words overall, which suits any language.
_NUM_STOP_WORDS = 30


@dataclasses.dataclass
class WordCounts:
    """Running counts of documents, non-blank lines and Moses tokens."""

    document_count: int = 0
    line_count: int = 0
    tokens: collections.Counter[str] = dataclasses.field(default_factory=collections.Counter)

    def add_document(self, text: str) -> None:
        self.document_count += 1
        self.line_count += sum(bool(line.strip()) for line in text.splitlines())
        # Moses splits a word at a combining accent.
        self.tokens.update(_get_moses_tokenizer().tokenize(unicodedata.normalize("NFC", text)))

    def count_words(self) -> collections.Counter[str]:
        """Returns the case-folded counts of the tokens that start with a letter."""
        words: collections.Counter[str] = collections.Counter()
        for token, count in self.tokens.items():
            if token[0].isalpha():
                words[token.casefold()] += count
        return words


def merge_counts(parts: Iterable[WordCounts]) -> WordCounts:
    total = WordCounts()
    for part in parts:
        total.document_count += part.document_count
        total.line_count += part.line_count
        total.tokens.update(part.tokens)
    return total


def count_out_of_vocabulary(train: WordCounts, test: WordCounts) -> dict[str, Any]:
    """Counts the tokens of `test` that `train` lacks. `share` is their fraction of all test tokens."""
    counts = [count for token, count in test.tokens.items() if token not in train.tokens]
    return {"tokens": sum(counts), "distinct_tokens": len(counts), "share": sum(counts) / max(test.tokens.total(), 1)}


def list_top_words(parts: Mapping[str, WordCounts]) -> dict[str, dict[str, list[str]]]:
    """Returns each part's most frequent words (`commonest`), and those that no other part has (`only_here`)."""
    words_by_part = {name: part.count_words() for name, part in parts.items()}
    total = sum(words_by_part.values(), collections.Counter[str]())
    stop_words = dict(total.most_common(_NUM_STOP_WORDS))
    return {
        name: {
            "commonest": [word for word, _ in words.most_common() if word not in stop_words][:_NUM_TOP_WORDS],
            "only_here": [word for word, count in words.most_common() if count == total[word]][:_NUM_TOP_WORDS],
        }
        for name, words in words_by_part.items()
    }


@functools.cache
def _get_moses_tokenizer() -> MosesTokenizer:
    return MosesTokenizer()
