"""The training peers' batches: sorted by length, padded to the longest row, and built before timing starts."""

import numpy as np


def create_sorted_batches(windows, batch_size, multiple=1):
    windows, target_multiple = sorted(windows, key=lambda window: len(window["ids"])), multiple // 4 or 1
    for start in range(0, len(windows), batch_size):
        rows = windows[start : start + batch_size]
        yield {
            **{name: _pad_rows([row[name] for row in rows], multiple) for name in ("ids", "segments")},
            **{name: _pad_rows([row[name] for row in rows], target_multiple) for name in ("positions", "targets")},
            "padding_mask": _pad_rows([[1] * len(row["ids"]) for row in rows], multiple),
            "target_mask": _pad_rows([[1] * len(row["positions"]) for row in rows], target_multiple),
            "labels": np.array([row["label"] for row in rows]),
        }


def _pad_rows(rows, multiple):
    length = -(-max(1, *map(len, rows)) // multiple) * multiple
    return np.array([row + [0] * (length - len(row)) for row in rows])
