"""Converts the tokenizer files of a checkpoint. A rule that the graph does not have is an error, never ignored."""

import dataclasses
import math
from collections.abc import Iterator
from typing import Any

from fnf_tf.models.huggingface.settings import read_settings
from fnf_tf.tokenization.byte_bpe import list_byte_symbols
from fnf_tf.tokenization.vocabulary import (
    CONTINUATION,
    END_OF_TEXT,
    METASPACE,
    SEP,
    SPECIAL_TOKENS,
    UNK,
    Vocabulary,
    read_tokens,
)
from fnf_tf.utils.bundled import GOOGLE_CONFIG
from fnf_tf.utils.errors import UserError
from fnf_tf.utils.files import Path

# In the order of `SPECIAL_TOKENS`: the key in tokenizer_config.json, and RoBERTa's spelling.
SPECIAL_TOKEN_KEYS = ("pad_token", "unk_token", "cls_token", "sep_token", "mask_token")
_ROBERTA_TOKENS = ("<pad>", "<unk>", "<s>", "</s>", "<mask>")
# In the tokenizer_config.json of an export, this holds its vocabulary's kind and how many normalizers clean the text.
EXPORT_KEY = "fnf_tf"
# These classes apply tokenizer.json as it is. The others let tokenizer_config.json override it.
_GENERIC_CLASSES = ("PreTrainedTokenizerFast", "TokenizersBackend")
# For each model, the normalizers and pre-tokenizers that are implemented, with the values that they require.
_SUPPORTED_STEPS: dict[str, dict[str, dict[str, Any]]] = {
    "WordPiece": {
        "WordPiece": {"continuing_subword_prefix": CONTINUATION, "max_input_chars_per_word": 100},
        "BertNormalizer": {"clean_text": True},
        "BertPreTokenizer": {},
    },
    "BPE": {
        "BPE": {"end_of_word_suffix": "", "continuing_subword_prefix": "", "ignore_merges": False},
        "Lowercase": {},
        "ByteLevel": {"use_regex": True},
    },
    "Unigram": {
        "Unigram": {"byte_fallback": False},
        "Lowercase": {},
        "Precompiled": {},
        # These three remove redundant whitespace, as splitting into words does.
        "Strip": {},
        "Replace": {"pattern": {"Regex": " {2,}"}},
        "WhitespaceSplit": {},
        "Metaspace": {"replacement": METASPACE, "add_prefix_space": True, "prepend_scheme": "always", "split": True},
    },
}


def read_vocabulary(directory: Path, is_causal: bool) -> Vocabulary:
    """Reads tokenizer.json or, without it, vocab.txt, or vocab.json and merges.txt."""
    try:
        return _convert_files(directory, is_causal)
    except KeyError as error:
        raise UserError(
            f"{directory} has a file that is not a tokenizer: it lacks {error}. Download it again."
        ) from None


def _convert_files(directory: Path, is_causal: bool) -> Vocabulary:
    settings = read_settings(directory / "special_tokens_map.json") | read_settings(directory / "tokenizer_config.json")
    tokenizer = read_settings(directory / "tokenizer.json") or {"model": _read_older_model(directory)}
    model, exported = tokenizer["model"], settings.get(EXPORT_KEY, {})
    if exported.get("kind") == "wordpiece":
        return Vocabulary(_sort_tokens(directory, model["vocab"]))
    steps = _collect_steps(directory, tokenizer, exported.get("cleaner_steps", 0))
    is_generic = settings.get("tokenizer_class") in _GENERIC_CLASSES
    if is_generic:
        steps.setdefault("BertNormalizer", {"lowercase": False, "handle_chinese_chars": False})
    vocabulary = _convert_model(directory, model, steps, {} if is_generic else settings)
    # sentence-transformers can lower-case a text before its tokenizer reads it.
    if read_settings(directory / "sentence_bert_config.json").get("do_lower_case"):
        vocabulary = dataclasses.replace(vocabulary, lower_case=True)
    vocabulary = _add_tokens(directory, vocabulary, _list_added_tokens(directory, tokenizer, settings))
    if model.get("unk_id") is not None:
        settings["unk_token"] = vocabulary.tokens[model["unk_id"]]
    special_tokens = _find_special_tokens(directory, vocabulary, settings, is_causal)
    is_default = special_tokens == ((END_OF_TEXT,) * 5 if vocabulary.kind == "byte_bpe" else SPECIAL_TOKENS)
    return dataclasses.replace(
        vocabulary,
        special_tokens=() if is_default else special_tokens,
        added_tokens=tuple(token for token in vocabulary.added_tokens if token not in special_tokens),
    )


def _read_older_model(directory: Path) -> dict[str, Any]:
    if (directory / "merges.txt").exists() and (directory / "vocab.json").exists():
        merges = [line for line in read_tokens(directory / "merges.txt") if line and not line.startswith("#version")]
        return {"vocab": read_settings(directory / "vocab.json"), "merges": merges}
    if (directory / "vocab.txt").exists():
        return {"type": "WordPiece", "vocab": read_tokens(directory / "vocab.txt")}
    raise UserError(
        f"{directory} has no tokenizer.json, vocab.txt, or vocab.json with merges.txt. "
        "Write them there with transformers' AutoTokenizer.save_pretrained."
    )


def _collect_steps(directory: Path, tokenizer: dict[str, Any], cleaner_steps: int) -> dict[str, dict[str, Any]]:
    """Returns the model, the normalizers after the first `cleaner_steps`, and the pre-tokenizers, by type."""
    model = tokenizer["model"]
    # Early releases of `tokenizers` wrote no type.
    model_type = model.get("type") or ("BPE" if "merges" in model else "Unigram" if "unk_id" in model else "WordPiece")
    steps = [{**model, "type": model_type}, *list(_flatten_steps(tokenizer.get("normalizer")))[cleaner_steps:]]
    steps += _flatten_steps(tokenizer.get("pre_tokenizer"))
    supported = _SUPPORTED_STEPS.get(model_type, {})
    for step in steps:
        required = supported.get(step["type"], {})
        changes = [f" with {name}={step[name]!r}" for name in required if step.get(name) not in (None, required[name])]
        if changes or step["type"] not in supported:
            raise UserError(
                f"The tokenizer of {directory} uses {step['type']}{''.join(changes[:1])}, which cannot be imported. "
                "Use a model with the tokenizer of BERT, GPT-2, RoBERTa or XLM-R."
            )
    return {step["type"]: step for step in steps}


def _flatten_steps(step: dict[str, Any] | None) -> Iterator[dict[str, Any]]:
    if step and step["type"] == "Sequence":
        for inner_step in step.get("normalizers") or step.get("pretokenizers") or ():
            yield from _flatten_steps(inner_step)
    elif step:
        yield step


def _convert_model(
    directory: Path, model: dict[str, Any], steps: dict[str, dict[str, Any]], overrides: dict[str, Any]
) -> Vocabulary:
    if "Unigram" in steps:
        if "WhitespaceSplit" in steps and "Metaspace" not in steps:
            raise UserError(f"The Unigram of {directory} marks no word starts. Use a tokenizer with Metaspace.")
        tokens, scores = zip(*model["vocab"], strict=True)
        return Vocabulary(
            tokens,
            "unigram",
            lower_case="Lowercase" in steps,
            add_prefix_space="Metaspace" in steps,
            scores=scores,
            character_map=steps.get("Precompiled", {}).get("precompiled_charsmap") or "",
        )
    tokens = model["vocab"] if isinstance(model["vocab"], tuple) else _sort_tokens(directory, model["vocab"])
    if "BPE" in steps:
        merges = tuple(merge if isinstance(merge, str) else " ".join(merge) for merge in model["merges"])
        add_prefix_space = overrides.get("add_prefix_space", steps.get("ByteLevel", {}).get("add_prefix_space"))
        if not set(list_byte_symbols()) <= set(tokens):
            raise UserError(f"The BPE of {directory} lacks tokens for some bytes. Use a byte-level tokenizer.")
        return Vocabulary(tokens, "byte_bpe", merges, "Lowercase" in steps, add_prefix_space=bool(add_prefix_space))
    normalizer = steps.get("BertNormalizer", {})
    lower_case = overrides.get("do_lower_case", normalizer.get("lowercase"))
    if lower_case is None:
        # transformers lower-cases by default. Google's files do not record the casing.
        lower_case = not ((directory / GOOGLE_CONFIG).exists() and Vocabulary(tokens).has_capitals)
    strip_accents = overrides.get("strip_accents", normalizer.get("strip_accents"))
    return Vocabulary(
        tokens,
        "bert",
        lower_case=lower_case,
        strip_accents=lower_case if strip_accents is None else strip_accents,
        split_ideographs=overrides.get("tokenize_chinese_chars", normalizer.get("handle_chinese_chars", True)),
    )


def _sort_tokens(directory: Path, token_ids: dict[str, int]) -> tuple[str, ...]:
    """An id that no token has, as when a vocab.txt repeated a line, gets a token that no text produces."""
    tokens = {token_id: token for token, token_id in token_ids.items()}
    if len(tokens) < len(token_ids) or not 0 <= max(tokens, default=-1) < 2 * len(tokens):
        raise UserError(
            f"The token ids of {directory} do not number a vocabulary. Use the model's own tokenizer files."
        )
    return tuple(tokens.get(token_id, f"[no_token_{token_id}]") for token_id in range(max(tokens) + 1))


def _list_added_tokens(directory: Path, tokenizer: dict[str, Any], settings: dict[str, Any]) -> dict[int, Any]:
    """Returns those that have embeddings, by id. The release of transformers decides which file lists them."""
    special_tokens = {_get_content(token) for token in settings.get("additional_special_tokens") or ()}
    special_tokens |= {_get_content(value) for key, value in settings.items() if key.endswith("_token")}
    added_tokens = {
        token_id: {"content": token, "special": token in special_tokens}
        for token, token_id in read_settings(directory / "added_tokens.json").items()
    }
    added_tokens |= {token["id"]: token for token in tokenizer.get("added_tokens", ())}
    added_tokens |= {int(key): token for key, token in settings.get("added_tokens_decoder", {}).items()}
    # People add a padding token to a tokenizer and leave the model as it is.
    limit = read_settings(directory / "config.json").get("vocab_size", math.inf)
    return {token_id: token for token_id, token in added_tokens.items() if token_id < limit}


def _add_tokens(directory: Path, vocabulary: Vocabulary, added_tokens: dict[int, Any]) -> Vocabulary:
    token_ids = vocabulary.ids | {token["content"]: token_id for token_id, token in added_tokens.items()}
    tokens, scores = _sort_tokens(directory, token_ids), vocabulary.scores
    ordinary_tokens = [token for _, token in sorted(added_tokens.items()) if not token.get("special")]
    # Only byte-level BPE has tokens for the spaces that an added token can absorb.
    options = ("single_word", "lstrip", "rstrip") if vocabulary.kind == "byte_bpe" else ("single_word",)
    for token in ordinary_tokens:
        if token["content"] not in _ROBERTA_TOKENS and (option := next(filter(token.get, options), None)):
            raise UserError(
                f"{directory} adds the token {token['content']!r} with {option}=true, which cannot be imported. "
                "Set that option to false in its tokenizer files."
            )
    return dataclasses.replace(
        vocabulary,
        tokens=tokens,
        added_tokens=tuple(token["content"] for token in ordinary_tokens),
        scores=scores and scores + (min(scores),) * (len(tokens) - len(scores)),
    )


def _find_special_tokens(
    directory: Path, vocabulary: Vocabulary, settings: dict[str, Any], is_causal: bool
) -> tuple[str, ...]:
    def find_token(key: str, *spellings: str) -> str:
        for token in (_get_content(settings.get(key)), *spellings):
            if token in vocabulary.ids:
                return token
        raise UserError(f"The vocabulary of {directory} has no {key}. Name one in its tokenizer_config.json.")

    if is_causal:
        end_token = find_token("eos_token", END_OF_TEXT, "</s>", SEP)
        # Byte-level BPE has no unknown characters.
        unknown_token = end_token if vocabulary.kind == "byte_bpe" else find_token("unk_token", UNK, "<unk>")
        return tuple(unknown_token if token == UNK else end_token for token in SPECIAL_TOKENS)
    return tuple(map(find_token, SPECIAL_TOKEN_KEYS, SPECIAL_TOKENS, _ROBERTA_TOKENS))


def _get_content(token: Any) -> Any:
    return token.get("content") if isinstance(token, dict) else token
