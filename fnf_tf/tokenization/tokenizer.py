"""Raw strings to token ids, inside the graph. Special tokens are never parsed from the text."""

from collections.abc import Sequence

import numpy as np
import tensorflow as tf

from fnf_tf.tokenization.added_tokens import AddedTokenSplitter
from fnf_tf.tokenization.byte_bpe import ByteBpe
from fnf_tf.tokenization.normalizer import repair_utf8
from fnf_tf.tokenization.unigram import Unigram
from fnf_tf.tokenization.vocabulary import Vocabulary
from fnf_tf.tokenization.wordpiece import BertWordPiece, WordPiece

_TOKENIZER_CLASSES: dict[str, type[tf.Module]] = {
    "wordpiece": WordPiece,
    "bert": BertWordPiece,
    "byte_bpe": ByteBpe,
    "unigram": Unigram,
}


class Tokenizer(tf.Module):
    """Maps a string tensor of shape `(batch_size,)` to ragged int32 token ids.

    Args:
        vocabulary: The tokens, and the kind of tokenizer that applies them.

    Example:
        >>> Tokenizer(vocabulary)(tf.constant(["Magandang umaga"]))  # (1, None)
    """

    def __init__(self, vocabulary: Vocabulary) -> None:
        super().__init__()
        tokenize = _TOKENIZER_CLASSES[vocabulary.kind](vocabulary)
        self._tokenize = AddedTokenSplitter(vocabulary, tokenize) if vocabulary.added_tokens else tokenize

    def __call__(self, text: tf.Tensor) -> tf.RaggedTensor:
        return self._tokenize(repair_utf8(text))

    def encode(self, texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """Tokenizes eagerly. Returns the concatenated ids, and the number of ids in each text."""
        ids = self(tf.constant(texts, tf.string))
        return ids.flat_values.numpy(), ids.row_lengths().numpy()
