"""A labelled set or a corpus to its audit."""

import collections
import logging
from collections.abc import Iterator
from typing import Any

import numpy as np

from fnf_tf.config.constants import PAPER_HELD_OUT_FRACTION
from fnf_tf.config.corpus import WikiOptions
from fnf_tf.config.evaluation import AuditConfig
from fnf_tf.data import loading
from fnf_tf.data.io import tables
from fnf_tf.data.io.columns import MissingLabels
from fnf_tf.data.labelled import layouts, splits
from fnf_tf.data.labelled.reading import find_label_column
from fnf_tf.evaluation.audit import audit_corpus, audit_labelled
from fnf_tf.tokenization.plain import is_blank
from fnf_tf.utils import bundled, files
from fnf_tf.utils.errors import UserError
from fnf_tf.utils.files import Path

logger = logging.getLogger(__name__)


def audit(config: AuditConfig) -> dict[str, Any]:
    """Returns the statistics, duplicates and shortcuts of a data set.

    Args:
        config: The data, and how to read and split it. Input without labels is audited as a corpus.
    """
    if _may_have_labels(config):
        try:
            data, split_names = loading.load_with_splits(config.data, config.table, config.splitting)
            return audit_labelled(data, split_names == splits.TEST)
        except MissingLabels as error:
            if config.table.label_column or config.table.label_names:
                raise
            logger.info("%s Reading it as unlabelled text.", error)
    prepared = (Path(config.data) / files.CORPUS_MANIFEST).exists()
    result = audit_corpus(_read_prepared_documents(Path(config.data)) if prepared else _read_raw_documents(config))
    if not any(counts["documents"] for counts in result["splits"].values()):
        raise UserError(f"{config.data} holds no text. Pass a file with text in it.")
    return result


def _may_have_labels(config: AuditConfig) -> bool:
    path = Path(config.data)
    if config.data in bundled.DATA_SETS:
        return config.data == bundled.DATA_SETS[0]
    if config.table.label_column or config.table.label_names:
        return True
    if not path.is_dir():
        return tables.is_table(path, config.table.encoding)
    entries = [entry for entry in files.list_directory(path) if not layouts.is_auxiliary(entry)]
    loose_files = [entry for entry in entries if not entry.is_dir()]
    if not all(tables.is_table(file, config.table.encoding) for file in loose_files):
        return False
    # news.jsonl and books.jsonl are parts of a corpus, although `finetune` would accept them as two classes.
    return not (path / files.CORPUS_MANIFEST).exists() and (
        not loose_files
        or any(layouts.has_class_word(file.name) or find_label_column(file, config.table) for file in loose_files)
    )


def _read_raw_documents(config: AuditConfig) -> Iterator[tuple[str, str]]:
    """Each document's split is drawn as it is read, with the fractions of the paper's corpus."""
    seed = config.splitting.split_seed
    random, blank_count = np.random.default_rng(seed), 0
    for text in loading.read_raw_text(config.data, config.table, "auto", WikiOptions(), seed, collections.Counter()):
        if is_blank(text):
            blank_count += 1
        else:
            held_out = int(random.random() / PAPER_HELD_OUT_FRACTION)
            yield {0: splits.VALIDATION, 1: splits.TEST}.get(held_out, splits.TRAIN), text
    if blank_count:
        logger.warning("Left out %d of the documents for having no text.", blank_count)


def _read_prepared_documents(directory: Path) -> Iterator[tuple[str, str]]:
    # Only this needs TensorFlow.
    from fnf_tf import runtime

    runtime.import_tensorflow()
    from fnf_tf.data.corpus.shards import Corpus

    corpus = Corpus.open(directory)
    if corpus.vocabulary.kind in ("byte_bpe", "unigram"):
        raise UserError(f"{directory} holds an imported model's tokens. Audit the text that it was prepared from.")
    logger.info("A prepared corpus keeps no spacing around punctuation, so hyphenated words count as several.")
    return ((split_name, text) for split_name in splits.SPLIT_NAMES for text in corpus.decode_documents(split_name))
