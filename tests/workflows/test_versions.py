"""The metadata and the trainable form of an export."""

import shutil

import pytest

from fnf_tf import Detector, UserError, experiments, workflows
from fnf_tf.config.runs import ExportConfig, MetadataOptions
from fnf_tf.models.presets import load_preset
from fnf_tf.utils import bundled
from fnf_tf.workflows.stages.versions import ModelSource, check_init_is_not_detector
from tests.support import SAMPLE, compute_max_difference, finetune, read_files, read_sample_rows

pytestmark = pytest.mark.xdist_group("versions")


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    directory = tmp_path_factory.mktemp("versions") / "run"
    finetune("ngram", directory, buckets=4096, language="fil", data_end="2024-06")
    return directory


def test_an_export_states_its_metadata(run):
    expected = {"language": "fil", "data_end": "2024-06", "positive_class": "fake", "abstains_on_claims": True}
    assert Detector.load(run).metadata == expected


@pytest.mark.parametrize("values", [{"language": "Filipino"}, {"data_end": "June 2024"}, {"data_end": "2024-13"}])
def test_malformed_metadata_is_refused(values):
    with pytest.raises(UserError, match=f"--{next(iter(values))}="):
        MetadataOptions(**values)


def test_an_export_holds_its_runs_model_with_no_second_copy_and_no_text(run):
    expected, actual = (ModelSource.load(str(path)).model for path in (run, run / "saved_model"))
    assert compute_max_difference(actual.weights, expected.weights) == 0
    assert actual.calibration == expected.calibration and actual.metadata == expected.metadata
    extras = read_files(run / "saved_model" / "1" / "assets.extra")
    assert sum(len(content) for path, content in extras.items() if path.name == "weights.safetensors") < 100
    assert not any(text[:30].encode() in content for _, text in read_sample_rows() for content in extras.values())


@pytest.mark.parametrize(
    ("removed", "message"), [("assets.extra/trainable", "no trainable form.*run directory"), ("variables", "damaged")]
)
def test_an_export_without_its_trainable_form_says_how_to_get_it(run, tmp_path, removed, message):
    shutil.copytree(run / "saved_model" / "1", tmp_path / "copy")
    shutil.rmtree(tmp_path / "copy" / removed)
    with pytest.raises(UserError, match=message):
        workflows.export(ExportConfig(tmp_path / "copy", tmp_path / "serving"))


def test_a_version_is_not_added_where_the_run_would_hide_it(run):
    with pytest.raises(UserError, match="is a run or a SavedModel"):
        workflows.export(ExportConfig(run, run))


@pytest.mark.parametrize("init", ["fnf", "{run}", "{run}/saved_model", "{run}/saved_model/1"])
def test_finetuning_from_a_detector_points_to_adapt(run, init):
    with pytest.raises(UserError, match="fnf adapt"):
        check_init_is_not_detector(experiments.finetune_config(data=SAMPLE, init=init.format(run=run)))


def test_export_writes_a_hugging_face_checkpoint(tmp_path):
    directory = workflows.export(ExportConfig(bundled.LANGUAGE_MODELS["gpt2_small"], tmp_path, format="huggingface"))
    assert bundled.is_hub_directory(directory)
    assert load_preset(directory).vocabulary == load_preset("gpt2_small").vocabulary
