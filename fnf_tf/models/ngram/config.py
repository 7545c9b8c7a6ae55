"""The n-gram model's settings."""

from dataclasses import dataclass

from fnf_tf.config.models import ModelConfig
from fnf_tf.config.options import option


@dataclass(frozen=True)
class NgramConfig(ModelConfig):
    family: str = option("ngram", "", fixed=True)
    buckets: int = option(2**19, "ngram: hash buckets for character n-grams, and as many for words.", least=1)
    max_char_ngram: int = option(5, "ngram: the longest character n-gram, from 2.", least=2, key="longest_char_ngram")
    min_document_frequency: int = option(
        4, "ngram: ignore n-grams in fewer articles than this; lower with little text.", least=1, key="min_articles"
    )
    max_word_ngram: int = option(2, "ngram: the longest word n-gram, from 1.", least=1, key="longest_word_ngram")
    style_features: bool = option(False, "ngram: also count a text's boundaries, and patterns of its punctuation.")
    margin: float = option(0.0, "ngram: unless 0, train with a squared hinge loss of this margin, as an SVM does.")
    idf_power: float = option(1.0, "ngram: exponent of the inverse document frequency; 0 ignores it.")
    contrast_power: float = option(
        0.0,
        "ngram: exponent of two classes' log-count ratio; 0 ignores it. With more classes, it selects plain TF-IDF.",
    )
