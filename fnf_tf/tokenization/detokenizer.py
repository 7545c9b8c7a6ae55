"""Token ids back to text, for generated tokens."""

import re
from collections.abc import Iterable

from fnf_tf.tokenization.byte_bpe import list_byte_symbols
from fnf_tf.tokenization.vocabulary import CONTINUATION, METASPACE, Vocabulary

_SYMBOL_BYTES = {symbol: byte for byte, symbol in enumerate(list_byte_symbols())}
# WordPiece does not record the spacing around punctuation, so the usual spacing is restored.
_EXTRA_SPACE = re.compile(r" (?=[-.,;:!?')\]%])|(?<=[-'(\[]) ")


def detokenize(vocabulary: Vocabulary, token_ids: Iterable[int]) -> str:
    """Returns the text of `token_ids`, with a leading space if the first token starts a word."""
    tokens = [vocabulary.tokens[token_id] for token_id in token_ids]
    if vocabulary.kind == "byte_bpe":
        parts = (
            token.encode() if token in vocabulary.added_tokens else bytes(_SYMBOL_BYTES[symbol] for symbol in token)
            for token in tokens
        )
        return b"".join(parts).decode(errors="replace")
    if vocabulary.kind == "unigram":
        return "".join(tokens).replace(METASPACE, " ")
    text = "".join(
        token.removeprefix(CONTINUATION) if token.startswith(CONTINUATION) else f" {token}" for token in tokens
    )
    return _EXTRA_SPACE.sub("", text)
