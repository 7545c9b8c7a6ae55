import gzip
import json

import numpy as np
import pytest
import tensorflow as tf

from fnf_tf import UserError, workflows
from fnf_tf.config import options
from fnf_tf.config.corpus import PrepareConfig
from fnf_tf.data.corpus.shards import Corpus
from fnf_tf.tokenization.tokenizer import Tokenizer
from fnf_tf.utils.files import Path
from tests.support import pretrain, read_files, read_sample_rows

TEXTS = [text for _, text in read_sample_rows()[:20]]


def prepare(source, directory, **settings):
    return workflows.prepare(
        options.build_options(PrepareConfig, {"input": source, "output_dir": directory, "vocab_size": 400, **settings})
    )


@pytest.fixture
def text_file(tmp_path):
    (tmp_path / "all.txt").write_text("\n\n".join(TEXTS), "utf-8")
    return tmp_path / "all.txt"


def test_files_directories_and_json_lines_give_one_corpus(text_file, tmp_path):
    (tmp_path / "texts").mkdir()
    for n, text in enumerate(TEXTS):
        (tmp_path / "texts" / f"{n}.txt").write_text(text, "utf-16")
    (tmp_path / "texts" / "page.html").write_text("<html></html>")
    (tmp_path / "texts" / "page_files").mkdir()
    (tmp_path / "texts" / "page_files" / "app.js").write_text("var menu = 1;")
    lines = "".join(json.dumps({"id": 1, "text": text}) + "\n" for text in [*TEXTS[::-1], TEXTS[0].upper(), ""])
    (tmp_path / "all.jsonl.gz").write_bytes(gzip.compress(lines.encode()))
    manifests = [
        prepare(source, tmp_path / str(n))
        for n, source in enumerate([text_file, tmp_path / "texts", tmp_path / "all.jsonl.gz"])
    ]
    assert manifests[0]["splits"] == manifests[1]["splits"] == manifests[2]["splits"]
    assert manifests[2]["dropped"] == {"duplicate": 1, "empty": 1}


def test_each_document_is_whole_in_one_split_with_its_sentences(text_file, tmp_path):
    prepare(text_file, tmp_path / "corpus")
    corpus, documents, sentences = Corpus.open(Path(tmp_path / "corpus")), [], 0
    for split in ("train", "validation", "test"):
        text = corpus.read(split)
        documents += [ids.tolist() for ids in np.split(text.ids, np.cumsum(text.document_lengths)[:-1])]
        sentences += len(text.sentence_lengths)
    assert sorted(documents) == sorted(Tokenizer(corpus.vocabulary)(tf.constant(TEXTS)).to_list())
    assert sentences > 2 * len(TEXTS)


def test_a_corpus_is_never_overwritten(text_file, tmp_path):
    directory = tmp_path / "corpus"
    splits, before = prepare(text_file, directory)["splits"], read_files(directory)
    assert prepare(text_file, directory)["splits"] == splits
    with pytest.raises(UserError, match="other text or settings"):
        prepare(text_file, directory, vocab_size=500)
    with pytest.raises(UserError, match="already holds other files"):
        prepare(text_file, tmp_path)
    assert read_files(directory) == before


def test_one_document_is_refused_with_advice(text_file, tmp_path):
    with pytest.raises(UserError, match="--document_break"):
        prepare(text_file, tmp_path / "corpus", document_break="file")
    assert not (tmp_path / "corpus").exists()


def test_a_truncated_shard_is_noticed(text_file, tmp_path):
    prepare(text_file, tmp_path / "corpus")
    shard = tmp_path / "corpus" / "train-00000.tfrecord"
    shard.write_bytes(shard.read_bytes()[:-50])
    with pytest.raises(UserError, match="missing or damaged"):
        Corpus.open(Path(tmp_path / "corpus")).read("train")
    with pytest.raises(UserError, match="missing or damaged"):
        prepare(text_file, tmp_path / "corpus")


def test_googles_records_pretrain_bert(corpus, tmp_path):
    random = np.random.default_rng(0)
    with tf.io.TFRecordWriter(str(tmp_path / "examples.tfrecord")) as writer:
        for n in range(30):
            example = tf.train.Example()
            integer_features = {
                "input_ids": [2, 4, *random.integers(5, 600, 9), 3, 0, 0, 0, 0],
                "input_mask": [1] * 12 + [0] * 4,
                "segment_ids": [0] * 6 + [1] * 6 + [0] * 4,
                "masked_lm_positions": [1, 0],
                "masked_lm_ids": [77, 0],
                "next_sentence_labels": [n % 2],
            }
            for name, values in integer_features.items():
                example.features.feature[name].int64_list.value.extend(values)
            example.features.feature["masked_lm_weights"].float_list.value.extend([1, 0])
            writer.write(example.SerializeToString())
    records, vocab = tmp_path / "examples.tfrecord", corpus / "vocab.txt"
    with pytest.raises(UserError, match="--sequence_length=16"):
        pretrain("bert_tiny", records, tmp_path / "run", vocab=vocab)
    metrics = pretrain("bert_tiny", records, tmp_path / "run", vocab=vocab, sequence_length=16, learning_rate=0.03)
    assert metrics["test"]["lm_loss"] < 1
