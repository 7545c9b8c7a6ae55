"""A vocabulary, the kind of tokenizer that applies it, and its files."""

import dataclasses
import functools
import re
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from fnf_tf.utils import files
from fnf_tf.utils.errors import UserError
from fnf_tf.utils.files import Path

PAD, UNK, CLS, SEP, MASK = SPECIAL_TOKENS = ("[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]")
END_OF_TEXT = "<|endoftext|>"
CONTINUATION = "##"
METASPACE = "▁"
FILE_NAME = "vocab.txt"
_SETTINGS = "vocab_settings.json"
_REQUIRED_SETTINGS = ("kind", "merges", "lower_case", "strip_accents")
_MARKER = re.compile(r"\[.+\]|<.+>")
_SPACE_SYMBOLS = {"byte_bpe": "Ġ", "unigram": METASPACE}


@dataclasses.dataclass(frozen=True)
class Vocabulary:
    """A token's id is its index in `tokens`.

    Args:
        tokens: The tokens. No special token has a fixed id.
        kind: `wordpiece` is this project's tokenizer. The others are those of imported checkpoints: `bert` of BERT,
            DistilBERT and ELECTRA, `byte_bpe` of GPT-2 and RoBERTa, and `unigram` of XLM-R.
        merges: The merges of `byte_bpe`, best first.
        lower_case: Whether the tokenizer lower-cases its input.
        strip_accents: Whether `bert` removes accents.
        special_tokens: How it spells each of `SPECIAL_TOKENS`. Empty for BERT's spelling, or GPT-2's in `byte_bpe`.
        added_tokens: Ordinary tokens that are matched in the raw text, before the rest is tokenized.
        split_ideographs: Whether `bert` makes each Chinese character a word.
        add_prefix_space: Whether `byte_bpe` or `unigram` reads the first word as if it followed a space.
        scores: The log probability of each token of `unigram`.
        character_map: SentencePiece's precompiled normalization rules for `unigram`, in base64.
    """

    tokens: tuple[str, ...] = dataclasses.field(repr=False)
    kind: Literal["wordpiece", "bert", "byte_bpe", "unigram"] = "wordpiece"
    merges: tuple[str, ...] = dataclasses.field(default=(), repr=False)
    lower_case: bool = False
    strip_accents: bool = False
    special_tokens: tuple[str, ...] = ()
    added_tokens: tuple[str, ...] = ()
    split_ideographs: bool = True
    add_prefix_space: bool = False
    scores: tuple[float, ...] = dataclasses.field(default=(), repr=False)
    character_map: str = dataclasses.field(default="", repr=False)

    def __post_init__(self) -> None:
        # JSON turns tuples into lists.
        for name in ("tokens", "merges", "special_tokens", "added_tokens", "scores"):
            object.__setattr__(self, name, tuple(getattr(self, name)))

    def __len__(self) -> int:
        return len(self.tokens)

    @functools.cached_property
    def ids(self) -> dict[str, int]:
        return {token: index for index, token in enumerate(self.tokens)}

    def get_special_id(self, token: str) -> int:
        """Returns the id of `token`, which is one of `SPECIAL_TOKENS`. GPT-2 has one special token for all of them."""
        if self.special_tokens:
            return self.ids[self.special_tokens[SPECIAL_TOKENS.index(token)]]
        return self.ids[END_OF_TEXT if self.kind == "byte_bpe" else token]

    @functools.cached_property
    def starts_word(self) -> np.ndarray:
        """Whether each token starts a word: a boolean array, by id."""
        if self.kind in _SPACE_SYMBOLS:
            return np.array([token.startswith(_SPACE_SYMBOLS[self.kind]) for token in self.tokens])
        return np.array([not token.startswith(CONTINUATION) for token in self.tokens])

    @property
    def has_capitals(self) -> bool:
        """Whether a token has a capital letter. An uncased vocabulary has them only in markers such as [CLS] or <S>."""
        return any(token != token.lower() and not _MARKER.fullmatch(token) for token in self.tokens)

    def reorder(self, order: Sequence[int] | np.ndarray) -> "Vocabulary":
        """Returns the same tokenizer with other ids: new id `i` is old id `order[i]`, as in `embeddings[order]`."""
        if not np.array_equal(np.sort(order), np.arange(len(self))):
            raise ValueError(f"order is not a permutation of the {len(self)} token ids.")
        scores = tuple(self.scores[index] for index in order) if self.scores else ()
        return dataclasses.replace(self, tokens=tuple(self.tokens[index] for index in order), scores=scores)

    @functools.cached_property
    def digest(self) -> str:
        return files.compute_sha256({"tokens": self.tokens, **self._get_settings()})

    def _get_settings(self) -> dict[str, Any]:
        """Leaves out optional fields that have their defaults, so that a new field changes no stored digest."""
        return {
            field.name: getattr(self, field.name)
            for field in dataclasses.fields(self)[1:]
            if field.name in _REQUIRED_SETTINGS or getattr(self, field.name) != field.default
        }

    def save(self, directory: Path) -> None:
        content, settings = "".join(f"{token}\n" for token in self.tokens), self._get_settings()
        files.write_atomically(directory / FILE_NAME, content)
        # A token with a line break does not survive a file of lines.
        if _parse_tokens(content.encode()) != self.tokens:
            settings["tokens"] = self.tokens
        if self.kind != "wordpiece" or "tokens" in settings:
            files.write_json(directory / _SETTINGS, settings)

    @classmethod
    def load(cls, directory: Path, digest: str) -> "Vocabulary":
        """Reads what `save` wrote. `digest` is that of the vocabulary that the other files were made with."""
        settings = files.read_json(directory / _SETTINGS) if (directory / _SETTINGS).exists() else {}
        vocabulary = cls(**{"tokens": read_tokens(directory / FILE_NAME), **settings})
        if vocabulary.digest != digest:
            raise UserError(
                f"{directory / FILE_NAME} is not the vocabulary that {directory} was made with. Restore it."
            )
        return vocabulary

    @classmethod
    def from_file(cls, path: Path) -> "Vocabulary":
        """Reads a WordPiece vocabulary in BERT's format: one token a line."""
        vocabulary = cls(read_tokens(path))
        if missing := [token for token in SPECIAL_TOKENS if token not in vocabulary.ids]:
            raise UserError(f"{path} lacks {', '.join(missing)}. Pass a WordPiece vocabulary with one token a line.")
        if len(vocabulary.ids) < len(vocabulary):
            repeated = next(token for index, token in enumerate(vocabulary.tokens) if vocabulary.ids[token] != index)
            raise UserError(f"{path} lists {repeated!r} twice. Give each token one line.")
        return vocabulary


def read_tokens(path: Path) -> tuple[str, ...]:
    try:
        return _parse_tokens(path.read_bytes())
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8 text. Pass a vocab.txt with one token a line.") from None


def _parse_tokens(content: bytes) -> tuple[str, ...]:
    # Not splitlines: public vocabularies hold tokens that it takes for line ends.
    return tuple(line.removesuffix("\r") for line in content.decode("utf-8-sig").rstrip("\r\n").split("\n"))
