"""Learns a cased WordPiece vocabulary by BPE merges. The same text always gives the same vocabulary."""

import collections
import string
from collections.abc import Sequence

import tokenizers

from fnf_tf.tokenization.normalizer import normalize_text
from fnf_tf.tokenization.string_batches import map_texts
from fnf_tf.tokenization.vocabulary import CONTINUATION, SPECIAL_TOKENS, Vocabulary

# Always in the alphabet, so that links, numbers and names survive whatever the corpus held.
_ASCII = frozenset(string.ascii_letters + string.digits + string.punctuation)
# The trainer's time grows with the square of a word's length, and scripts without spaces have very long words.
_LONG_WORD = tokenizers.Regex(r".{1,40}")


def learn_vocabulary(texts: Sequence[str], size: int) -> Vocabulary:
    """Returns at most `size` tokens; fewer if the text runs out of subwords that occur twice."""
    normalized = map_texts(normalize_text, texts)
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordPiece())
    tokenizer.normalizer = tokenizers.normalizers.BertNormalizer(clean_text=False, strip_accents=False, lowercase=False)
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Sequence(
        [tokenizers.pre_tokenizers.BertPreTokenizer(), tokenizers.pre_tokenizers.Split(_LONG_WORD, "isolated")]
    )

    def can_continue_word(character: str) -> bool:
        word = tokenizer.normalizer.normalize_str("a" + character)
        return len(tokenizer.pre_tokenizer.pre_tokenize_str(word)) == 1

    counts: collections.Counter[str] = collections.Counter()
    for text in normalized:
        counts.update(text)
    alphabet = [*SPECIAL_TOKENS]
    by_frequency = sorted(counts.keys() - _ASCII - {" "}, key=lambda character: (-counts[character], character))
    # Rare characters may fill three quarters of what ASCII leaves; the rest is for merges.
    max_alphabet_size = size - (size - 2 * len(_ASCII)) // 4 - 2
    for character in [*sorted(_ASCII), *by_frequency]:
        if character in _ASCII or len(alphabet) <= max_alphabet_size:
            alphabet += [character, CONTINUATION + character] if can_continue_word(character) else [character]
    dropped = dict.fromkeys(map(ord, counts.keys() - set(alphabet)), " ")

    # Given as special tokens, the alphabet gets fixed ids, and those break the ties between merges.
    trainer = tokenizers.trainers.WordPieceTrainer(
        vocab_size=size, min_frequency=2, special_tokens=alphabet, show_progress=False
    )
    tokenizer.train_from_iterator((text.translate(dropped) for text in normalized), trainer)
    ids = tokenizer.get_vocab()
    return Vocabulary(tuple(sorted(ids, key=ids.__getitem__)))
