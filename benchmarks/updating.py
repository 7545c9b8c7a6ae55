"""What `adapt` and `calibrate` gain on new articles, and what they cost on the paper's test rows.

python benchmarks/updating.py --data=full.csv --real=runs/recent/real_held_out.csv --output_dir=runs/updating
"""

import json
import time

import numpy as np
from absl import app, flags

from fnf_tf import runtime, workflows
from fnf_tf.config.tables import TableOptions
from fnf_tf.config.updating import AdaptConfig, CalibrateConfig
from fnf_tf.data.io.spreadsheets import format_csv_line
from fnf_tf.data.labelled.dataset import LabelledSet
from fnf_tf.data.labelled.splits import get_paper_split
from fnf_tf.data.loading import load_training_set, load_with_known_classes
from fnf_tf.evaluation.outcomes import Outcomes
from fnf_tf.utils import files

DATA = flags.DEFINE_string("data", None, "Fake News Filipino's full.csv.", required=True)
REAL = flags.DEFINE_string("real", None, "Over 100 real articles that the model was not trained on.", required=True)
MODEL = flags.DEFINE_string("model", "", "The bundled detector unless given.")
OUTPUT_DIR = flags.DEFINE_string("output_dir", "runs/updating", "The output directory.")
EXPERIMENTS = flags.DEFINE_list("experiments", ["real_rows", "hard_rows", "calibrate"], "Which to run.")
NUM_REAL_ROWS, NUM_HARD_ROWS, RATE = 60, 100, 0.02


def predict_outcomes(detector, data: LabelledSet) -> Outcomes:
    examples = data.to_examples()
    return Outcomes(detector.predict(examples.texts), examples.labels, data.classes)


def measure_detector(detector, data: LabelledSet) -> dict[str, float]:
    outcomes = predict_outcomes(detector, data)
    metrics = {"n": len(data.articles), "accuracy": outcomes.is_correct.mean()}
    for name, verdicts in outcomes.compute_verdict_metrics()["by_class"].items():
        metrics |= {f"{name} given {verdict}": verdicts[verdict]["value"] for verdict in data.classes}
    return {name: round(float(value), 4) for name, value in metrics.items()}


def main(_: list[str]) -> None:
    runtime.import_tensorflow()
    from fnf_tf import Detector

    original = Detector.load(MODEL.value)
    data = load_training_set(DATA.value, TableOptions(label_names=("real", "fake")))
    test = data.select_rows(get_paper_split(len(data.articles))[1])
    real = LabelledSet(load_with_known_classes(REAL.value, TableOptions(all_labels="real"), data.classes), data.classes)
    order, half = np.random.default_rng(0).permutation(len(real.articles)), len(test.articles) // 2
    pool, remainder = test.select_rows(range(half)), test.select_rows(range(half, len(test.articles)))
    outcomes = predict_outcomes(original, pool)
    hardest = np.argsort(outcomes.probabilities[np.arange(half), outcomes.labels])[:NUM_HARD_ROWS]
    real_rows, other_real_rows = map(real.select_rows, np.split(order, [NUM_REAL_ROWS]))
    calibration_rows, uncalibrated_rows = map(real.select_rows, np.array_split(order, 2))
    # The rows to update from, and those to measure on.
    experiments = {
        "real_rows": (real_rows, {"other real rows": other_real_rows, "test": test}),
        "hard_rows": (pool.select_rows(hardest), {"other half of test": remainder}),
        "calibrate": (calibration_rows, {"other real rows": uncalibrated_rows, "test": test}),
    }
    for name in EXPERIMENTS.value:
        (rows, measured), directory = experiments[name], files.Path(OUTPUT_DIR.value) / name
        table = [("label", "text"), *((article.label, article.text) for article in rows.articles)]
        files.write_atomically(directory / "rows.csv", "".join(map(format_csv_line, table)))
        settings = {"model": MODEL.value, "data": directory / "rows.csv", "output_dir": directory}
        start = time.monotonic()
        if name == "calibrate":
            workflows.calibrate(CalibrateConfig(**settings, max_false_positive_rate=RATE))
        else:
            workflows.adapt(AdaptConfig(**settings))
        result: dict[str, object] = {"rows": len(rows.articles), "seconds": round(time.monotonic() - start)}
        detectors = {"before": original, "after": Detector.load(directory)}
        for title, articles in measured.items():
            result[title] = {stage: measure_detector(detector, articles) for stage, detector in detectors.items()}
        print(json.dumps({name: result}), flush=True)


if __name__ == "__main__":
    app.run(main)
