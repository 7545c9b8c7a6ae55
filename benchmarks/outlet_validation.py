"""Chooses the bundled detector's extra rows, n-gram settings and thresholds by leave-outlet-out validation.

python benchmarks/outlet_validation.py --data=full.csv --recent=runs/recent

A linear SVM stands in for the n-gram branch, on the same features and loss. The paper's test rows are not read. With
--teacher, a `multilingual` run on the paper's split, it compares ways to distil from that run instead.
"""

import dataclasses

import numpy as np
import pandas as pd
import scipy.sparse
from absl import app, flags
from sklearn.model_selection import GroupKFold, StratifiedGroupKFold
from sklearn.svm import LinearSVC
from tabulate import tabulate

from fnf_tf import runtime
from fnf_tf.data.labelled.augmentation import NUM_CROPS, add_prefixes
from fnf_tf.data.labelled.duplicates import find_duplicate_links, find_linked_groups
from fnf_tf.data.labelled.examples import Examples
from fnf_tf.data.labelled.splits import get_paper_split

DATA = flags.DEFINE_string("data", None, "Fake News Filipino's full.csv.", required=True)
RECENT = flags.DEFINE_string("recent", None, "The output directory of recent_news.py.", required=True)
TEACHER = flags.DEFINE_string("teacher", "", "A detector of the paper's training rows, to distil from.")

NUM_FOLDS, NUM_PREFIXES, PREFIX_WEIGHT, MARGIN, BUCKETS = 4, 4, 0.4, 5.0, 2**19
# The `real` threshold passes this fraction of the 2020 fakes, and the `fake` threshold this fraction.
MISS_RATES, RECALLS = (0.015, 0.03, 0.05), (0.85, 0.75)
CLAIM_WORD_RANGES = ((0, 25), (25, 35), (35, 60))


@dataclasses.dataclass(frozen=True)
class Attempt:
    """The origins of the extra rows, and the settings of `ngram_style` that vary."""

    origins: tuple[str, ...] = ("gma", "other", "outlets", "sentences")
    extra_weight: float = 0.5
    idf_power: float = 0.5
    contrast_power: float = 0.5
    l2: float = 2e-5
    # The total weight of a 2020 article's crops and edits, and the fraction of their target that is the teacher's.
    crop_weight: float = 0.0
    teacher_fraction: float = 0.0


ATTEMPTS = {
    "GMA only, at 0.1": Attempt(("gma", "more_gma"), 0.1),
    "All articles, at 0.1": Attempt(("gma", "more_gma", "other", "outlets"), 0.1),
    "Fewer from GMA, at 0.5": Attempt(("gma", "other", "outlets")),
    "With joined sentences (bundled)": Attempt(),
    "The same, plain TF-IDF": Attempt(idf_power=1, contrast_power=0),
    "The same, a fifth of the L2": Attempt(l2=4e-6),
}
DISTILLATION_ATTEMPTS = {
    "Bundled": Attempt(),
    "Crops at 0.4, own labels": Attempt(crop_weight=0.4),
    "Crops at 0.4, teacher's": Attempt(crop_weight=0.4, teacher_fraction=1),
    "Crops at 1.5, half and half": Attempt(crop_weight=1.5, teacher_fraction=0.5),
    "Crops at 1.5, teacher's": Attempt(crop_weight=1.5, teacher_fraction=1),
}


def read_rows() -> pd.DataFrame:
    """Returns `text`, `label` (1 is fake), `origin` and `fold`. Each outlet and each duplicate group has one fold."""
    paper = pd.read_csv(DATA.value).rename(columns={"article": "text"})
    names = ("real_training", "real_held_out", "fake")
    training, held_out, fake = (pd.read_csv(f"{RECENT.value}/{name}.csv") for name in names)
    recent = pd.concat([training, held_out.replace({"origin": {"gma": "more_gma"}}), fake])
    parts = [paper.iloc[get_paper_split(len(paper))[0]].assign(origin="2020"), recent]
    rows = pd.concat(parts, ignore_index=True).assign(label=lambda table: table.label.isin([1, "fake"]).astype(int))
    groups = find_linked_groups(len(rows), find_duplicate_links(rows.text.tolist()))
    folds = groups % NUM_FOLDS
    for origin, splitter, keys in (
        ("2020", StratifiedGroupKFold(NUM_FOLDS, shuffle=True, random_state=0), groups),
        ("outlets", GroupKFold(NUM_FOLDS), rows.outlet.to_numpy()),
    ):
        indices = np.flatnonzero(rows.origin == origin)
        for fold, (_, held_out_indices) in enumerate(splitter.split(indices, rows.label[indices], keys[indices])):
            folds[indices[held_out_indices]] = fold
    return rows.assign(fold=folds)


class Features:
    """Sublinear n-gram counts of the rows, of their first 40 words and of their prefixes. Counted once."""

    def __init__(self, rows: pd.DataFrame, crops: pd.DataFrame | None) -> None:
        import tensorflow as tf

        from fnf_tf.data.pipelines.tokens import chunk_texts
        from fnf_tf.models.ngram.backbone import NgramBackbone
        from fnf_tf.tokenization.claims import is_single_claim
        from fnf_tf.tokenization.preprocessing import TextCleaner

        backbone = NgramBackbone(style_features=True, buckets=BUCKETS)
        # The lexicon reads no labels, and no article of the outlets that are measured.
        cleaner = TextCleaner(hide_provenance=True).fit(rows.text[~rows.origin.isin(["outlets", "fake"])].tolist())

        def count_ngrams(texts: list[str]) -> scipy.sparse.csr_array:
            parts = []
            for chunk in chunk_texts(texts, 500_000):
                *indices, counts = (
                    tensor.numpy().astype(np.int32) for tensor in backbone.count_ngrams(tf.constant(chunk))
                )
                values = 1 + np.log(counts, dtype=np.float32)
                parts.append(scipy.sparse.csr_array((values, indices), shape=(len(chunk), backbone.output_dim)))
            return scipy.sparse.vstack(parts, format="csr")

        texts = cleaner.clean_texts(rows.text.tolist())
        self.is_claim = is_single_claim(tf.constant(texts)).numpy()
        self.word_counts = np.array([len(text.split()) for text in texts])
        # The whole texts, then each round of prefixes.
        counts = count_ngrams(add_prefixes(Examples(texts, rows.label.to_numpy()), NUM_PREFIXES, 1, 0).texts)
        columns = np.flatnonzero(np.bincount(counts[: len(rows)].indices) >= 4)
        self.counts, self._groups = counts[:, columns], columns // BUCKETS
        self.first_words = count_ngrams(cleaner.clean_texts([" ".join(text.split()[:40]) for text in rows.text]))
        self.first_words = self.first_words[:, columns]
        if crops is not None:
            self.crops, self.crop_counts = crops, count_ngrams(cleaner.clean_texts(crops.text.tolist()))[:, columns]

    def apply_idf(self, counts: scipy.sparse.csr_array, idf: np.ndarray) -> scipy.sparse.csr_array:
        features = counts.copy()
        features.data *= idf[features.indices]
        features.eliminate_zeros()
        keys = 3 * np.repeat(np.arange(features.shape[0]), np.diff(features.indptr)) + self._groups[features.indices]
        features.data /= np.sqrt(np.bincount(keys, features.data**2))[keys]
        return features


def cross_validate(rows: pd.DataFrame, features: Features, attempt: Attempt) -> np.ndarray:
    """Returns out-of-fold margins of shape `(2, num_rows)`: for whole texts, and for their first 40 words."""
    margins, all_labels = np.zeros((2, len(rows))), rows.label.to_numpy()
    for fold in range(NUM_FOLDS):
        train = np.flatnonzero(rows.origin.isin(["2020", *attempt.origins]) & (rows.fold != fold))
        labels = all_labels[train]
        class_counts = np.stack([(features.counts[train[labels == label]] > 0).sum(axis=0) for label in (0, 1)])
        document_counts, smoothed = class_counts.sum(axis=0), class_counts + 1
        is_frequent = document_counts >= 4
        contrast = np.ptp(np.log(smoothed / smoothed[:, is_frequent].sum(axis=1, keepdims=True)), axis=0)
        idf = (1 + np.log((1 + len(train)) / (1 + document_counts))) ** attempt.idf_power
        idf *= is_frequent * contrast**attempt.contrast_power
        weights = np.where(rows.origin[train] == "2020", 1, attempt.extra_weight)
        weights = weights / np.bincount(labels, weights)[labels] / 2
        weights = np.outer([1, *[PREFIX_WEIGHT / NUM_PREFIXES] * NUM_PREFIXES], weights).ravel() / (1 + PREFIX_WEIGHT)
        indices = (len(rows) * np.arange(NUM_PREFIXES + 1)[:, None] + train).ravel()
        counts, targets = features.counts[indices], np.tile(labels, NUM_PREFIXES + 1)
        if attempt.crop_weight:
            selected = np.flatnonzero(features.crops.row.isin(train))
            crops = features.crops.iloc[selected]
            soft_labels = (
                attempt.teacher_fraction * crops.probability + (1 - attempt.teacher_fraction) * all_labels[crops.row]
            )
            crop_weights = weights[np.searchsorted(train, crops.row)] * attempt.crop_weight / NUM_CROPS
            # A soft label is the crop once in each class, weighted by that class's probability.
            counts = scipy.sparse.vstack([counts, *[features.crop_counts[selected]] * 2], format="csr")
            targets = np.concatenate([targets, np.repeat([0, 1], len(crops))])
            weights = np.concatenate([weights, crop_weights * (1 - soft_labels), crop_weights * soft_labels])
        # The branch has a weight vector for each class, and a margin of MARGIN in place of 1.
        svm = LinearSVC(C=2 / (attempt.l2 * MARGIN**2), dual=True, tol=0.05, random_state=0)
        svm.fit(features.apply_idf(counts, idf), targets, weights)
        held_out = np.flatnonzero(rows.fold == fold)
        for view, counts in enumerate((features.counts, features.first_words)):
            margins[view, held_out] = svm.decision_function(features.apply_idf(counts[held_out], idf))
    return margins


def label_crops(texts: pd.Series) -> pd.DataFrame:
    """Returns crops of the first rows' `texts`: each one's `row`, `text` and the teacher's `probability` of fake."""
    from fnf_tf.utils.files import Path
    from fnf_tf.workflows.stages.distillation import Teacher

    teacher = Teacher(TEACHER.value, ("real", "fake"), [])
    cache = Path(RECENT.value) / f"{teacher.sha256}.safetensors"
    crops = teacher.label_crops(texts.tolist(), np.arange(len(texts)), cache)
    return pd.DataFrame({"row": crops.rows, "text": crops.texts, "probability": crops.probabilities[:, 1]})


def main(_: list[str]) -> None:
    runtime.import_tensorflow()
    rows = read_rows()
    is_2020, is_fake = (rows.origin == "2020").to_numpy(), rows.label.to_numpy() == 1
    crops = label_crops(rows.text[is_2020]) if TEACHER.value else None
    features = Features(rows, crops)
    table, claim_table = [], []
    for name, attempt in (DISTILLATION_ATTEMPTS if TEACHER.value else ATTEMPTS).items():
        margins, first_word_margins = cross_validate(rows, features, attempt)
        real_limits = np.quantile(margins[is_2020 & is_fake], MISS_RATES)
        fake_limits = np.quantile(margins[is_2020 & is_fake], 1 - np.array(RECALLS))
        row = [name, *(f"{np.mean(((view > 0) == is_fake)[is_2020]):.1%}" for view in (margins, first_word_margins))]
        for origin in ("outlets", "other"):
            selected = margins[rows.origin == origin, None]
            row.append(" ".join(f"{fraction:.0%}" for fraction in np.mean(selected < real_limits, axis=0)))
            row.append(" ".join(f"{fraction:.1%}" for fraction in np.mean(selected > fake_limits, axis=0)))
        table.append(row)
        if attempt == Attempt():
            for low, high in CLAIM_WORD_RANGES:
                in_range = features.is_claim & (features.word_counts > low) & (features.word_counts <= high)
                selected = margins[in_range & (rows.origin == "fake"), None]
                claim_table.append([f"{low + 1} to {high}", len(selected), *np.mean(selected < real_limits, axis=0)])
    print(f"real: at thresholds that pass {MISS_RATES} of the 2020 fakes. fake: at recalls of {RECALLS}.")
    columns = [f"{origin}: {verdict}" for origin in ("Unseen outlets", "Other") for verdict in ("real", "fake")]
    print(tabulate(table, ["Attempt", "2020", "40 words", *columns]))
    print("\nThe 2024 false claims that would get `real` if the bundled attempt did not abstain on them:")
    print(tabulate(claim_table, ["Words", "Claims", *map(str, MISS_RATES)], floatfmt=".0%"))


if __name__ == "__main__":
    app.run(main)
