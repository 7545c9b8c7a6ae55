"""Trains one recipe on one data set, and returns its scores."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.stats
from data_sets import DataSet
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import accuracy_score, f1_score
from sklearn.pipeline import make_pipeline, make_union
from sklearn.svm import LinearSVC

# The test of the multitask loss compares the encoders alone, which need no calibration and no export.
_ENCODER_FLAGS = ["--config=multilingual", "--ngram_branch=", "--calibration_folds=0", "--noexport"]
FINETUNE_FLAGS = {
    "best": ["--config=best"],
    "multilingual_frozen": ["--config=multilingual_frozen"],
    "multilingual": ["--config=multilingual"],
    "multitask": _ENCODER_FLAGS,
    "standard": [*_ENCODER_FLAGS, "--lm_weight=0"],
}
_METRICS = {
    "accuracy": accuracy_score,
    "macro_f1": lambda labels, predicted: f1_score(labels, predicted, average="macro"),
    "fake_f1": lambda labels, predicted: f1_score(labels == "fake", predicted == "fake"),
}


def run_svm(data: DataSet) -> dict:
    """A linear SVM on the TF-IDF of cased character 2-5-grams and word 1-2-grams. It has nothing to validate."""
    features = make_union(
        TfidfVectorizer(analyzer="char", ngram_range=(2, 5), lowercase=False, sublinear_tf=True),
        TfidfVectorizer(ngram_range=(1, 2), lowercase=False, sublinear_tf=True),
    )
    train, test = data.splits["train"], data.splits["test"]
    model = make_pipeline(features, LinearSVC(random_state=0)).fit(train["text"], train["label"])
    return _score_predictions(data.metric, test["label"], model.predict(test["text"]))


def run_finetune(recipe: str, data: DataSet, directory: Path) -> dict:
    """Runs or resumes `fnf finetune`. Its output, which has the test scores, goes to log.txt."""
    is_resumed, run_directory = directory.exists(), directory / "run"
    command = [
        sys.executable,
        "-m",
        "fnf_tf",
        "finetune",
        *FINETUNE_FLAGS[recipe],
        *_write_data(data, directory / "data"),
    ]
    started = time.perf_counter()
    with (directory / "log.txt").open("a") as log:
        process = subprocess.Popen(
            [*command, f"--seed={data.seed}", f"--output_dir={run_directory}"], stdout=log, stderr=log
        )
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"Error: {recipe} failed on {data.name}. See {log.name}.")
    metrics = json.loads((run_directory / "metrics.json").read_text())
    predictions = pd.read_csv(run_directory / "predictions.csv")
    return {
        **_score_predictions(data.metric, predictions["label"], predictions["predicted"]),
        **{
            split: {"blend": metrics[split]["accuracy"], **metrics[split].get("accuracy_by_branch", {})}
            for split in ("validation", "test")
        },
        "minutes": None if is_resumed else round((time.perf_counter() - started) / 60, 1),
        "cpu_minutes": None if is_resumed else round((usage.ru_utime + usage.ru_stime) / 60, 1),
        "peak_gb": None if is_resumed else round(usage.ru_maxrss * 1024 / 1e9, 2),
        "export_mb": round(sum(path.stat().st_size for path in run_directory.glob("saved_model/**/*")) / 1e6),
    }


def _write_data(data: DataSet, directory: Path) -> list[str]:
    """Returns the flags that read what it wrote."""
    directory.mkdir(parents=True, exist_ok=True)
    if data.unsplit is not None:
        data.unsplit.to_csv(directory / "full.csv", index=False)
        return [f"--data={directory / 'full.csv'}", "--split=paper"]
    for name, table in data.splits.items():
        table[["text", "label"]].to_csv(directory / f"{name}.csv", index=False)
    return [f"--data={directory}"]


def _score_predictions(metric: str, labels: pd.Series, predicted: pd.Series) -> dict:
    columns = np.asarray(labels, str), np.asarray(predicted, str)

    def score_rows(rows: np.ndarray) -> float:
        return float(_METRICS[metric](*(column[rows] for column in columns)))

    rows = np.arange(len(labels))
    interval = scipy.stats.bootstrap((rows,), score_rows, n_resamples=1000, method="percentile", rng=0)
    return {"metric": metric, "score": score_rows(rows), "interval": list(map(float, interval.confidence_interval))}
