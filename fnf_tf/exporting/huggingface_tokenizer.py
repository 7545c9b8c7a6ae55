"""A vocabulary and a text cleaner as the tokenizer files of transformers."""

import base64
import re
from typing import Any

import tokenizers
from tokenizers import decoders, models, normalizers, pre_tokenizers, processors

from fnf_tf.models.huggingface.tokenizer_files import EXPORT_KEY, SPECIAL_TOKEN_KEYS
from fnf_tf.models.storage import StoredModel
from fnf_tf.tokenization.normalizer import CASE_RULES, CHARACTER_RULES, SEPARATOR_RULES
from fnf_tf.tokenization.vocabulary import CLS, MASK, SEP, SPECIAL_TOKENS, UNK, Vocabulary
from fnf_tf.tokenization.wordpiece import MAX_WORD_BYTES, create_unseen_character_pattern


def convert_tokenizer(model: StoredModel, is_causal: bool, max_length: int) -> tuple[str, dict[str, Any]]:
    """Returns the content of tokenizer.json, and the settings of tokenizer_config.json."""
    assert model.vocabulary
    vocabulary = model.vocabulary
    spellings = {token: vocabulary.tokens[vocabulary.get_special_id(token)] for token in SPECIAL_TOKENS}
    cleaner_steps = _list_normalizers(fold_case=True) if model.classes and model.text_cleaner.folds_case else []
    tokenizer, steps = _CONVERTERS[vocabulary.kind](vocabulary)
    tokenizer.normalizer = normalizers.Sequence([*cleaner_steps, *steps])
    # A mask stands for a token with its leading space.
    tokenizer.add_special_tokens(
        [
            tokenizers.AddedToken(spelling, lstrip=token == MASK and not is_causal, normalized=False)
            for token, spelling in spellings.items()
        ]
    )
    tokenizer.add_tokens(list(vocabulary.added_tokens))

    cls, sep = spellings[CLS], spellings[SEP]
    single, pair = [cls, "$A", sep], [cls, "$A", sep, "$B:1", f"{sep}:1"]
    if is_causal:
        # A classifier reads [CLS] after the text, and a language model reads the separator of documents before it.
        single, pair = (["$A", cls], ["$A", "$B", cls]) if model.classes else ([sep, "$A"], [sep, "$A", "$B"])
    tokenizer.post_processor = processors.TemplateProcessing(
        single, pair, [(token, vocabulary.ids[token]) for token in dict.fromkeys((cls, sep))]
    )
    return tokenizer.to_str(), {
        "tokenizer_class": "PreTrainedTokenizerFast",
        "model_max_length": max_length,
        "model_input_names": ["input_ids", *([] if is_causal else ["token_type_ids"]), "attention_mask"],
        **dict(zip(SPECIAL_TOKEN_KEYS, spellings.values(), strict=True)),
        **({"bos_token": sep, "eos_token": sep} if is_causal else {}),
        EXPORT_KEY: {"kind": vocabulary.kind, "cleaner_steps": len(cleaner_steps)},
    }


def _list_normalizers(fold_case: bool) -> list[Any]:
    """The steps of `normalize_text`, or with `fold_case` those of a `TextCleaner` that does not mask provenance."""
    return [
        *_convert_rules(CHARACTER_RULES),
        normalizers.NFKC(),
        *([normalizers.Lowercase(), *_convert_rules(CASE_RULES)] if fold_case else []),
        *_convert_rules(SEPARATOR_RULES),
        normalizers.Strip(),
    ]


def _convert_rules(rules: tuple[tuple[str, str], ...]) -> list[Any]:
    # Without braces, a hexadecimal escape is a code point in RE2 and a byte in Oniguruma.
    return [
        normalizers.Replace(tokenizers.Regex(re.sub(r"\\x(\w\w)", r"\\x{\1}", pattern)), replacement)
        for pattern, replacement in rules
    ]


def _convert_wordpiece(vocabulary: Vocabulary) -> tuple[tokenizers.Tokenizer, list[Any]]:
    tokenizer, _ = _convert_bert(vocabulary)
    tokenizer.model.max_input_chars_per_word = MAX_WORD_BYTES
    isolate_unseen = pre_tokenizers.Split(tokenizers.Regex(create_unseen_character_pattern(vocabulary)), "isolated")
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence([isolate_unseen, pre_tokenizers.BertPreTokenizer()])
    split_ideographs = normalizers.BertNormalizer(clean_text=False, strip_accents=False, lowercase=False)
    return tokenizer, [*_list_normalizers(fold_case=False), split_ideographs]


def _convert_bert(vocabulary: Vocabulary) -> tuple[tokenizers.Tokenizer, list[Any]]:
    unknown_token = vocabulary.tokens[vocabulary.get_special_id(UNK)]
    tokenizer = tokenizers.Tokenizer(models.WordPiece(vocabulary.ids, unk_token=unknown_token))
    tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.BertPreTokenizer(), decoders.WordPiece()
    normalizer = normalizers.BertNormalizer(
        handle_chinese_chars=vocabulary.split_ideographs,
        strip_accents=vocabulary.strip_accents,
        lowercase=vocabulary.lower_case,
    )
    return tokenizer, [normalizer]


def _convert_byte_bpe(vocabulary: Vocabulary) -> tuple[tokenizers.Tokenizer, list[Any]]:
    merges = [(left, right) for left, right in (merge.split(" ") for merge in vocabulary.merges)]
    tokenizer = tokenizers.Tokenizer(models.BPE(vocabulary.ids, merges))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=vocabulary.add_prefix_space)
    tokenizer.decoder = decoders.ByteLevel()
    return tokenizer, [normalizers.Lowercase()] if vocabulary.lower_case else []


def _convert_unigram(vocabulary: Vocabulary) -> tuple[tokenizers.Tokenizer, list[Any]]:
    scored_tokens = list(zip(vocabulary.tokens, vocabulary.scores, strict=True))
    tokenizer = tokenizers.Tokenizer(models.Unigram(scored_tokens, vocabulary.get_special_id(UNK)))
    if vocabulary.add_prefix_space:
        tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
            [pre_tokenizers.WhitespaceSplit(), pre_tokenizers.Metaspace()]
        )
    tokenizer.decoder = decoders.Metaspace()
    steps: list[Any] = [normalizers.Lowercase()] if vocabulary.lower_case else []
    if vocabulary.character_map:
        steps.append(normalizers.Precompiled(base64.b64decode(vocabulary.character_map)))
    return tokenizer, steps


_CONVERTERS = {
    "wordpiece": _convert_wordpiece,
    "bert": _convert_bert,
    "byte_bpe": _convert_byte_bpe,
    "unigram": _convert_unigram,
}
