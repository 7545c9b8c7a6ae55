"""Reads each public data set into `text` and `label` columns, by split."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import pandas as pd
from sklearn.model_selection import StratifiedGroupKFold, train_test_split

from fnf_tf.data.labelled.splits import get_paper_split

LABEL_COUNTS = (32, 128, 512)
NUM_DRAWS = 3
_METRICS = {"spanish": "fake_f1", "arabic": "macro_f1"}
_SPANISH_LABELS = {"true": "real", "fake": "fake", "false": "fake"}


class DataSet(NamedTuple):
    """One draw of a set. `splits` has `train`, `test`, and `validation` if the makers give one."""

    name: str
    splits: dict[str, pd.DataFrame]
    seed: int = 0
    # For the paper's split: the rows in their own order. That split keeps its duplicates, which `finetune` would drop.
    unsplit: pd.DataFrame | None = None

    @property
    def metric(self) -> str:
        return _METRICS.get(self.name, "accuracy")


def read_data_sets(root: Path) -> Iterator[DataSet]:
    """Yields the sets that `root` holds. Each directory under `languages` is one."""
    if (path := root / "fnf2020" / "full.csv").exists():
        yield from _read_filipino(path)
    if (directory := root / "spanish").exists():
        train, development, test = (
            _read_spanish(directory / f"{name}.xlsx") for name in ("train", "development", "test")
        )
        yield DataSet("spanish", {"train": pd.concat([train, development]), "test": test})
    for directory in sorted(root.glob("languages/*/")):
        splits = _read_splits(directory, "jsonl", lambda path: pd.read_json(path, lines=True))
        yield DataSet(directory.name, splits)
        if "outlet" in splits["train"]:
            yield DataSet(f"{directory.name}_outlets", _hold_out_outlets(pd.concat(splits.values())))
    if (directory := root / "topics").exists():
        yield DataSet("topics", _read_splits(directory, "tsv", _read_topics))


def _read_filipino(path: Path) -> Iterator[DataSet]:
    table = pd.read_csv(path)
    table = pd.DataFrame({"text": table["article"], "label": table["label"].map({0: "real", 1: "fake"})})
    train, test = (table.iloc[rows] for rows in get_paper_split(len(table)))
    yield DataSet("filipino", {"train": train, "test": test}, unsplit=table)
    for label_count in LABEL_COUNTS:
        for seed in range(NUM_DRAWS):
            # These are all the labels that a recipe gets: it validates and calibrates on some of them.
            sample, _ = train_test_split(train, train_size=label_count, stratify=train["label"], random_state=seed)
            yield DataSet(f"filipino_{label_count}", {"train": sample, "test": test}, seed)


def _read_spanish(path: Path) -> pd.DataFrame:
    table = pd.read_excel(path, engine="calamine").rename(columns=str.lower)
    return table.assign(label=table["category"].astype(str).str.lower().map(_SPANISH_LABELS))


def _read_topics(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, sep="\t").rename(columns={"category": "label"})


def _read_splits(directory: Path, suffix: str, read_table) -> dict[str, pd.DataFrame]:
    paths = {
        name: directory / f"{stem}.{suffix}" for name, stem in (("train",) * 2, ("validation", "dev"), ("test",) * 2)
    }
    return {name: read_table(path) for name, path in paths.items() if path.exists()}


def _hold_out_outlets(table: pd.DataFrame) -> dict[str, pd.DataFrame]:
    train_rows, test_rows = next(StratifiedGroupKFold(3).split(table, table["label"], table["outlet"]))
    return {"train": table.iloc[train_rows], "test": table.iloc[test_rows]}
