"""Learning curves of `select` against random picks, with the command's own selection and a fast linear learner.

python benchmarks/label_selection.py --data_dir="$FNF_TEST_DATA" --plot=docs/learning_curves.svg
"""

import numpy as np
import scipy.sparse
import scipy.special
import scipy.stats
from absl import app, flags
from matplotlib.figure import Figure
from sklearn.feature_extraction.text import TfidfVectorizer
from tabulate import tabulate

from fnf_tf.config.tables import TableOptions
from fnf_tf.data.labelled.examples import Examples
from fnf_tf.data.labelled.splits import get_paper_split
from fnf_tf.data.loading import load_training_set
from fnf_tf.evaluation import plots
from fnf_tf.evaluation.selection import ArticlePool
from fnf_tf.utils import files

DATA_DIR = flags.DEFINE_string("data_dir", None, "Holds fnf2020/, languages/ and topics/.", required=True)
PLOT = flags.DEFINE_string("plot", "runs/learning_curves.svg", "The SVG file to write.")
SEEDS = flags.DEFINE_integer("seeds", 10, "The number of runs to average.")
LABEL_COUNTS = np.arange(40, 401, 40)
TARGET_LABEL_COUNT = 200
DATA_SETS = {
    "Filipino": "fnf2020/full.csv",
    "Albanian": "languages/albanian",
    "Bengali": "languages/bengali",
    "Tagalog topics": "topics",
}
_RIDGE_PENALTY = 0.1
_MIN_DENSE_FREQUENCY = 100


def load_splits(path: str) -> tuple[Examples, Examples]:
    """Returns the pool and the test rows: the predefined splits, or else the paper's."""
    data = load_training_set(path, TableOptions())
    names = np.array([article.split_name for article in data.articles])
    rows = [np.flatnonzero(names == name) for name in ("train", "test")] if names[0] else get_paper_split(len(names))
    pool, test = map(data.to_examples, rows)
    return pool, test


def compute_kernel(pool_texts: list[str], test_texts: list[str]) -> np.ndarray:
    """Returns the similarity of every text to each of the pool's, on TF-IDF of character 2-5- and word 1-2-grams."""
    kernel = np.zeros((len(pool_texts) + len(test_texts), len(pool_texts)), np.float32)
    for options in ({"analyzer": "char", "ngram_range": (2, 5)}, {"token_pattern": r"\S+", "ngram_range": (1, 2)}):
        vectorizer = TfidfVectorizer(sublinear_tf=True, dtype=np.float32, **options)
        features = scipy.sparse.vstack([vectorizer.fit_transform(pool_texts), vectorizer.transform(test_texts)]).tocsc()
        # A sparse product of the frequent features would take minutes.
        is_frequent = np.diff(features.indptr) >= _MIN_DENSE_FREQUENCY
        frequent, rare = features[:, is_frequent].toarray(), features[:, ~is_frequent].tocsr()
        kernel += (frequent @ frequent[: len(pool_texts)].T + (rare @ rare[: len(pool_texts)].T).toarray()) / 2
    return kernel


def fit_and_score(kernel: np.ndarray, labels: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Fits class-weighted ridge regression to the pool's `rows`, and returns every text's class scores."""
    targets = np.eye(labels.max() + 1)[labels[rows]]
    penalties = _RIDGE_PENALTY * (targets @ targets.mean(axis=0)) * targets.shape[1]
    inverse = np.linalg.inv(kernel[np.ix_(rows, rows)] + 1 + np.diag(penalties))
    coefficients = inverse @ targets
    # As `finetune` does, fit the biases on held-out scores, with every class counting equally.
    leave_one_out = targets - coefficients / np.diag(inverse)[:, None]
    biases = np.mean([leave_one_out[labels[rows] == label].mean(axis=0) for label in np.unique(labels[rows])], axis=0)
    return (kernel[:, rows] + 1) @ coefficients - biases


def measure_curves(train: Examples, test: Examples) -> dict[str, np.ndarray]:
    """Returns test accuracies of shape `(num_seeds, num_label_counts)`, by strategy. All start from the same rows."""
    kernel, pool, pool_size = compute_kernel(train.texts, test.texts), ArticlePool(train.texts), len(train.texts)

    def add_selection(rows: np.ndarray, label_count: int) -> np.ndarray:
        probabilities = scipy.special.softmax(fit_and_score(kernel, train.labels, rows)[:pool_size], axis=1)
        is_labelled = np.isin(np.arange(pool_size), rows)
        return np.append(rows, pool.select_rows(probabilities, label_count - len(rows), is_labelled)).astype(int)

    def compute_accuracy(rows: np.ndarray) -> float:
        return np.mean(fit_and_score(kernel, train.labels, rows)[pool_size:].argmax(axis=1) == test.labels)

    accuracies = {"random": [], "select, one round": [], "select, rounds of 40": []}
    for seed in range(SEEDS.value):
        order = np.random.default_rng(seed).permutation(pool_size)
        rounds = [order[: LABEL_COUNTS[0]]]
        for label_count in LABEL_COUNTS[1:]:
            rounds.append(add_selection(rounds[-1], label_count))
        random = [order[:label_count] for label_count in LABEL_COUNTS]
        one_round = [add_selection(rounds[0], label_count) for label_count in LABEL_COUNTS]
        for values, row_sets in zip(accuracies.values(), (random, one_round, rounds), strict=True):
            values.append(list(map(compute_accuracy, row_sets)))
    return {strategy: np.array(values) for strategy, values in accuracies.items()}


def plot_curves(curves: dict[str, dict[str, np.ndarray]]) -> str:
    figure = Figure(figsize=(9, 6), layout="constrained")
    for axes, (name, accuracies) in zip(figure.subplots(2, 2).flat, curves.items(), strict=True):
        plots.style_axes(axes, name, "Labels", "Test accuracy")
        for (strategy, values), color in zip(accuracies.items(), (plots.GREY, plots.ORANGE, plots.BLUE), strict=True):
            axes.plot(LABEL_COUNTS, values.mean(axis=0), color=color, label=strategy)
        axes.axhline(accuracies["random"][:, -1].mean(), color=plots.GREY, linestyle=":", label="400 random labels")
        plots.set_percent_ticks(axes, "y")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=4, frameon=False)
    return plots.render_svg(axes)


def main(_: list[str]) -> None:
    curves = {name: measure_curves(*load_splits(f"{DATA_DIR.value}/{path}")) for name, path in DATA_SETS.items()}
    files.write_atomically(files.Path(PLOT.value), plot_curves(curves))
    index, rows = LABEL_COUNTS.tolist().index(TARGET_LABEL_COUNT), []
    for name, accuracies in curves.items():
        random, one_round, rounds = accuracies.values()
        columns = [random[:, index], one_round[:, index], rounds[:, index], random[:, -1]]
        cells = [f"{100 * values.mean():.1f} ± {196 * scipy.stats.sem(values):.1f}" for values in columns]
        sufficient_counts = LABEL_COUNTS[rounds.mean(axis=0) >= random[:, -1].mean()]
        rows.append([name, *cells, min(sufficient_counts, default="over 400")])
    header = ["Data", "200 random", "200, one round", "200, rounds of 40", "400 random", "Labels to match it"]
    print(tabulate(rows, header, "github"))


if __name__ == "__main__":
    app.run(main)
