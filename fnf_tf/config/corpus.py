"""Settings of `prepare`."""

from dataclasses import dataclass

from fnf_tf.config.constants import PRESET_RULES, SEED_RULES
from fnf_tf.config.options import Options, option
from fnf_tf.utils.bundled import DATA_SETS


@dataclass(frozen=True)
class WikiOptions(Options):
    """Which pages of a MediaWiki dump to keep."""

    min_page_bytes: int = option(300, "MediaWiki: drop pages with less prose than this.")
    sample: float = option(1.0, "MediaWiki: fraction of the pages to read.", least=1e-6, most=1)


@dataclass(frozen=True)
class PrepareConfig(Options):
    """The inputs, vocabulary and splits of a corpus."""

    input: tuple[str, ...] = option(
        (),
        "Text files, JSON Lines, MediaWiki dumps or directories.",
        required=True,
        exists=True,
        or_names=DATA_SETS[1:],
    )
    output_dir: str = option("", "The corpus directory; one under runs/ unless given.")
    vocab_size: int = option(8192, "Size of the vocabulary to learn.", least=200)
    vocab: str = option("", "Use this vocab.txt, or this model's vocabulary, and learn none.", **PRESET_RULES)
    document_break: str = option(
        "auto",
        "What ends a document in plain text. auto is the file for files in a directory, otherwise a blank line.",
        choices=("auto", "blank_line", "line", "file"),
    )
    text_column: tuple[str, ...] = option((), "The field of a JSON line with the text, if not obvious.")
    encoding: str = option("", "The encoding of text files; detected unless given.")
    validation_fraction: float = option(0.02, "Fraction of the documents to validate on.", below=0.5)
    test_fraction: float = option(0.02, "Fraction of the documents to test on.", below=0.5)
    split_seed: int = option(42, "Seeds the split and the sample.", **SEED_RULES)
    wiki: WikiOptions = WikiOptions()
