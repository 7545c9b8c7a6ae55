"""Compares the recipes with a TF-IDF SVM in every language. It skips what --results holds, and resumes the rest.

python benchmarks/languages --data=DATA_DIRECTORY
"""

import json
from pathlib import Path

import numpy as np
import recipes
import scipy.stats
from absl import app, flags
from data_sets import read_data_sets
from tabulate import tabulate

from fnf_tf.utils import files

DATA = flags.DEFINE_string("data", None, "Holds fnf2020/, spanish/, topics/ and languages/NAME/.", required=True)
SETS = flags.DEFINE_list("sets", [], "The data sets to run; all unless given.")
RECIPES = flags.DEFINE_list("recipes", ["svm", "best", "multilingual_frozen", "multilingual"], "The recipes to run.")
OUTPUT_DIR = flags.DEFINE_string("output_dir", "runs/languages", "Where the runs go.")
RESULTS = flags.DEFINE_string(
    "results", "", "The JSON file of finished runs; results.json in --output_dir unless given."
)
VALIDATION = flags.DEFINE_bool("validation", False, "Print validation accuracy and no test score, to choose a recipe.")
flags.register_validator(
    RECIPES,
    lambda names: set(names) <= {"svm", *recipes.FINETUNE_FLAGS},
    f"Choose from svm, {', '.join(recipes.FINETUNE_FLAGS)}.",
)

# By data set, recipe and seed.
type Results = dict[str, dict[str, dict[str, dict]]]


def main(_: list[str]) -> None:
    directory = Path(OUTPUT_DIR.value)
    path = Path(RESULTS.value or directory / "results.json")
    results: Results = json.loads(path.read_text()) if path.exists() else {}
    data_sets = list(read_data_sets(Path(DATA.value)))
    if unknown := set(SETS.value) - {data.name for data in data_sets}:
        raise app.UsageError(f"{DATA.value} has no data set {', '.join(sorted(unknown))}.")
    for recipe in RECIPES.value:
        for data in data_sets:
            if (SETS.value and data.name not in SETS.value) or str(data.seed) in results.get(data.name, {}).get(
                recipe, {}
            ):
                continue
            run_directory = directory / f"{data.name}-{recipe}-{data.seed}"
            result = recipes.run_svm(data) if recipe == "svm" else recipes.run_finetune(recipe, data, run_directory)
            results.setdefault(data.name, {}).setdefault(recipe, {})[str(data.seed)] = result
            files.write_atomically(files.Path(path), json.dumps(results, indent=1) + "\n")
    print(format_scores(results))
    if not VALIDATION.value and (comparison := format_multitask_gains(results)):
        print(f"\n{comparison}")


def format_scores(results: Results) -> str:
    rows = [
        [name, *(_format_cell(list(by_recipe.get(recipe, {}).values())) for recipe in RECIPES.value)]
        for name, by_recipe in results.items()
    ]
    return tabulate(rows, ["Set", *RECIPES.value], "github")


def format_multitask_gains(results: Results) -> str:
    """Compares the encoder's own test accuracy with and without the language-model loss, paired by seed."""
    rows = []
    for name, by_recipe in results.items():
        multitask, standard = (by_recipe.get(recipe, {}) for recipe in ("multitask", "standard"))
        seeds = sorted(multitask.keys() & standard.keys())
        gains = [100 * (multitask[seed]["score"] - standard[seed]["score"]) for seed in seeds]
        if gains:
            interval = (
                "{:+.1f} to {:+.1f}".format(*scipy.stats.ttest_1samp(gains, 0).confidence_interval())
                if gains[1:]
                else ""
            )
            rows.append([name, f"{np.mean(gains):+.1f}", interval, ", ".join(f"{gain:+.1f}" for gain in gains)])
    headers = ["Set", "Multitask gain, points", "95% interval", "By seed"]
    return tabulate(rows, headers, "github", disable_numparse=True) if rows else ""


def _format_cell(draws: list[dict]) -> str:
    """One draw has its 95% bootstrap interval. Several have their mean and range."""
    if not draws or (VALIDATION.value and "validation" not in draws[0]):
        return ""
    if VALIDATION.value:
        return ", ".join(
            f"{key} {np.mean([draw['validation'][key] for draw in draws]):.1%}" for key in draws[0]["validation"]
        )
    scores = [100 * draw["score"] for draw in draws]
    if len(draws) > 1:
        return f"{np.mean(scores):.1f} [{min(scores):.1f}, {max(scores):.1f}]"
    return "{:.1f} ({:.1f} to {:.1f})".format(scores[0], *(100 * bound for bound in draws[0]["interval"]))


if __name__ == "__main__":
    app.run(main)
