"""Scoring throughput in articles per second, from text to verdicts."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import scipy.special
from absl import flags
from timing import Peer, print_throughput, time_interleaved

from fnf_tf import Detector, experiments, workflows
from fnf_tf.config.options import serialize_options
from fnf_tf.data.io.spreadsheets import format_csv_line
from fnf_tf.data.labelled.examples import Examples
from fnf_tf.models.storage import StoredModel
from fnf_tf.tokenization.preprocessing import TextCleaner

CHECKPOINT = flags.DEFINE_string("checkpoint", "google-bert/bert-base-multilingual-cased", "The pipeline's model.")

_TRAINING_ARTICLES, _SCORED_ARTICLES, _PIPELINE_ARTICLES = 100, 256, 12


def benchmark_transformer(family: str, examples: Examples) -> None:
    """Both use the same weights. Only fnf_tf also computes verdicts, which run the LM head on each prefix."""
    # The peer's tokenizer does not fold case, quotes and dashes.
    texts = TextCleaner().clean_texts(examples.texts[-_SCORED_ARTICLES:])
    with tempfile.TemporaryDirectory() as directory:
        run = _train_detector(f"{family}_small", examples, Path(directory), init=f"{family}_small")
        model, detector = StoredModel.load(run), Detector.load(run)
        workload = {
            "model": {
                **serialize_options(model.config),
                "vocab_size": len(model.vocabulary),
                "classes": len(model.classes),
            },
            "special_tokens": (["[CLS]"], ["[SEP]"]) if family == "bert" else ([], ["[CLS]"]),
            "length": model.sequence_length,
            "run": str(run),
            "texts": texts,
        }
        _compare_with_peer(detector, texts, Peer("transformers_scoring.py", ["batch=8", "batch=32"]), workload)
        peer_logits = np.load(run / "peer_logits.npy") * model.calibration.scales + model.calibration.biases
    peer_probabilities = scipy.special.softmax(peer_logits, axis=1)
    probabilities = [list(prediction.probabilities.values()) for prediction in detector.predict(texts)]
    agreement = np.mean(np.abs(probabilities - peer_probabilities).max(axis=1) < 1e-4)
    print(f"  {agreement:.0%} of the probabilities agree within 1e-4")


def benchmark_ngram(examples: Examples) -> None:
    with tempfile.TemporaryDirectory() as directory:
        run = _train_detector("ngram", examples, Path(directory))
        model, detector = StoredModel.load(run), Detector.load(run)
    workload = {"model": serialize_options(model.config), "texts": examples.texts, "labels": examples.labels.tolist()}
    _compare_with_peer(detector, examples.texts, Peer("sklearn_scoring.py", ["batch=0"]), workload)


def benchmark_bundled_detector(path: str, examples: Examples) -> None:
    """Times the whole command. The peer's time excludes start-up, and is for a sample truncated to 512 tokens."""
    # Evenly spaced by length, so that the sample has the same mean cost as the whole set.
    indices = (np.arange(_PIPELINE_ARTICLES) + 0.5) * len(examples.texts) / _PIPELINE_ARTICLES
    sample = [sorted(examples.texts, key=len)[int(index)] for index in indices]
    command = [sys.executable, "-m", "fnf_tf.predict", path, "--format=jsonl"]
    functions = {"fnf predict": lambda: subprocess.run(command, stdout=subprocess.DEVNULL, check=True)}
    peer = Peer("transformers_pipeline.py", ["batch=1", "batch=4"])
    own_timings, peer_timings = time_interleaved(functions, [peer], {"checkpoint": CHECKPOINT.value, "texts": sample})
    print_throughput(own_timings, len(examples.texts), peer_timings, len(sample), "articles/s")


def _train_detector(config: str, examples: Examples, directory: Path, **overrides: str) -> Path:
    rows = list(zip(examples.texts, examples.labels.tolist(), strict=True))[:_TRAINING_ARTICLES]
    (directory / "train.csv").write_text("".join(map(format_csv_line, [("text", "label"), *rows])), "utf-8")
    paths = {"data": directory / "train.csv", "output_dir": directory / "run"}
    workflows.finetune(experiments.finetune_config(config, epochs=1, xla=False, **paths, **overrides))
    return directory / "run"


def _compare_with_peer(detector: Detector, texts: list[str], peer: Peer, workload: object) -> None:
    own_timings, peer_timings = time_interleaved(
        {"Detector.predict": lambda: detector.predict(texts)}, [peer], workload
    )
    print_throughput(own_timings, len(texts), peer_timings, len(texts), "articles/s")
