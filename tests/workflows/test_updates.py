"""`adapt` and `calibrate`, on generated articles whose classes differ in some of their words."""

import shutil

import numpy as np
import pandas as pd
import pytest
import scipy.special

from fnf_tf import Detector, UserError, workflows
from fnf_tf.config import options
from fnf_tf.config.runs import ExportConfig
from fnf_tf.config.updating import AdaptConfig, CalibrateConfig
from fnf_tf.training.centroids import CENTROIDS_FILE
from fnf_tf.workflows.stages.versions import ModelSource
from tests.support import compute_max_difference, finetune, read_files, write_table

pytestmark = pytest.mark.xdist_group("updates")
# The real articles of a new outlet use some of the words of fake ones, and some of their own.
TOPICS = {"real": [1], "fake": [2], "satire": [3], "new_outlet": [2, 4, 4]}


def generate_texts(topic, count, seed):
    words = ["".join(letters) for letters in np.random.default_rng(0).choice(list("abdegiklmnoprstu"), (5 * 30, 6))]
    rng = np.random.default_rng([seed, *TOPICS[topic]])
    topics = np.where(rng.random((count, 70)) < 0.4, rng.choice(TOPICS[topic], (count, 70)), 0)
    return [" ".join(np.array(words)[row]) + "." for row in 30 * topics + rng.integers(30, size=topics.shape)]


def generate_rows(count, seed, **topics_by_label):
    return [(label, text) for label, topic in topics_by_label.items() for text in generate_texts(topic, count, seed)]


def adapt(model, data, output_dir, **flags):
    values = {"model": model, "data": data, "output_dir": output_dir, **flags}
    return workflows.adapt(options.build_options(AdaptConfig, values))


def calibrate(model, data, output_dir, **flags):
    values = {"model": model, "data": data, "output_dir": output_dir, **flags}
    return workflows.calibrate(options.build_options(CalibrateConfig, values))


def compute_label_fraction(detector, topic, label):
    return np.mean([prediction.label == label for prediction in detector.predict(generate_texts(topic, 40, seed=9))])


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    directory = tmp_path_factory.mktemp("updates")
    data = write_table(directory / "old.csv", generate_rows(80, 0, real="real", fake="fake", satire="satire"))
    finetune("ngram", directory / "run", data=data, buckets=2**14, language="fil", data_end="2020", export=False)
    return directory / "run"


@pytest.fixture(scope="module")
def adapted(run):
    """From a sheet as `select` writes it, with rows of one class."""
    rows = [
        (text, "real" if index < 40 else "", "fake") for index, text in enumerate(generate_texts("new_outlet", 50, 1))
    ]
    sheet = write_table(run.parent / "sheet.csv", rows, ("text", "label", "fnf_label"))
    run_files = read_files(run)
    result = adapt(run, sheet, run.parent / "serving", data_end="2024")
    assert read_files(run) == run_files
    return result, Detector.load(run.parent / "serving")


def test_rows_of_one_class_correct_the_detector_and_it_keeps_the_old_classes(adapted):
    result, detector = adapted
    assert result["rows"] == {"fake": 0, "real": 40, "satire": 0} and result["held_out_rows"] == 40
    assert result["before"]["accuracy"]["value"] < 0.3 and result["after"]["accuracy"]["value"] > 0.9
    assert result["change"]["labels_changed"] > 0.6 and 0 < result["change"]["centroid_shift"] < 1
    for topic, label in (("new_outlet", "real"), ("real", "real"), ("fake", "fake"), ("satire", "satire")):
        assert compute_label_fraction(detector, topic, label) > 0.9
    assert (detector.metadata["language"], detector.metadata["data_end"]) == ("fil", "2024")


def test_an_adapted_export_has_no_text_and_knows_its_new_rows(adapted, run, tmp_path):
    directory, text = adapted[1].directory, generate_texts("new_outlet", 50, 1)[0]
    assert not any(text[:13].encode() in content for content in read_files(run.parent / "serving" / "1").values())
    assert "accuracy went from" in (directory / "assets.extra" / "model_card.md").read_text()
    with pytest.raises(UserError, match="trained on all 40 rows"):
        calibrate(directory, run.parent / "sheet.csv", tmp_path)


def test_calibrate_sets_the_rate_and_the_prevalence_and_no_weight(adapted, run, tmp_path):
    detector, texts = adapted[1], generate_texts("new_outlet", 39, seed=2)
    data = write_table(tmp_path / "sample.csv", [(text,) for text in texts], ["text"])
    flags = {"all_labels": "real", "max_false_positive_rate": 0.1, "prevalence": 0.02}
    result = calibrate(detector.directory, data, tmp_path / "serving", **flags)
    before, after = (
        np.array([list(prediction.probabilities.values()) for prediction in model.predict(texts)])
        for model in (detector, Detector.load(tmp_path / "serving"))
    )
    # With 39 rows, 10% is the fourth highest score.
    assert result["thresholds"]["fake"]["threshold"] == pytest.approx(np.sort(before[:, 0])[-4], abs=1.1e-4)
    np.testing.assert_allclose(after, scipy.special.softmax(np.log(before * [0.02, 0.49, 0.49]), axis=1), atol=1e-5)
    weights = (ModelSource.load(str(path)).model.weights for path in (detector.directory, result["output"]))
    assert compute_max_difference(*weights) == 0


def test_calibrate_says_how_many_rows_a_rate_needs(run, tmp_path):
    data = write_table(tmp_path / "sample.csv", generate_rows(48, 2, real="real", fake="fake"))
    with pytest.raises(UserError, match="48 rows that are not fake are too few.*at least 49"):
        calibrate(run, data, tmp_path / "serving", max_false_positive_rate=0.02)
    assert not (tmp_path / "serving").exists()


@pytest.mark.parametrize(
    ("topics", "flags", "message"),
    [
        ({"0": "fake", "1": "real"}, {}, "numbers for labels"),
        ({"0": "fake", "1": "real"}, {"label_names": "real,fake"}, "look reversed"),
        ({"real": "fake", "fake": "real"}, {}, "look reversed"),
        ({"rumour": "fake"}, {}, "the classes are fake, real, satire"),
    ],
)
def test_labels_that_would_ruin_the_detector_are_refused(run, tmp_path, topics, flags, message):
    with pytest.raises(UserError, match=message):
        adapt(run, write_table(tmp_path / "new.csv", generate_rows(15, 3, **topics)), tmp_path / "serving", **flags)


@pytest.mark.slow
@pytest.mark.parametrize("is_coded", [True, False])
def test_the_2024_set_is_refused_with_the_2020_sets_label_names(real_data, tmp_path, is_coded):
    """The bundled detector agrees with a third of the reversed fake rows."""
    rows = pd.read_csv(real_data / "fnf2024" / "part.csv").sample(200, random_state=0)
    labels = rows.label if is_coded else rows.label.map({0: "real", 1: "fake"})
    data = write_table(tmp_path / "new.csv", zip(labels, rows.article, strict=True))
    with pytest.raises(UserError, match="look reversed"):
        adapt("", data, tmp_path / "serving", label_names="real,fake" if is_coded else "")


def test_a_run_without_centroids_says_how_to_get_them(run, tmp_path):
    shutil.copytree(run, tmp_path / "run", ignore=shutil.ignore_patterns(CENTROIDS_FILE))
    with pytest.raises(UserError, match="no centroids.*`fnf finetune` command again"):
        adapt(tmp_path / "run", write_table(tmp_path / "new.csv", generate_rows(15, 3, real="real")), tmp_path / "out")


@pytest.mark.slow
@pytest.mark.parametrize("config", ["gpt2_tiny", "siamese_tiny"])
def test_a_detector_without_an_ngram_branch_adapts_twice_and_exports(run, tmp_path, config):
    finetune(config, tmp_path / "run", data=run.parent / "old.csv", vocab_size=400, export=False)
    serving, model = tmp_path / "serving", tmp_path / "run"
    for seed in (1, 2):
        rows = generate_rows(30, seed, real="new_outlet", fake="fake", satire="satire")
        adapt(model, write_table(tmp_path / "new.csv", rows), serving)
        model = serving
    assert sorted(path.name for path in serving.iterdir()) == ["1", "2"]
    original, updated = (ModelSource.load(str(path)).model for path in (tmp_path / "run", serving))
    assert compute_max_difference(original.weights, updated.weights) == 0
    detector = Detector.load(workflows.export(ExportConfig(serving, tmp_path / "deployed")))
    assert compute_label_fraction(detector, "new_outlet", "real") > 0.9
    assert compute_label_fraction(detector, "fake", "fake") > 0.9
