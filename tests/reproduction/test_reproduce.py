"""The study's plan, resumption and report."""

import io
import json
import re
import shlex
import shutil
import subprocess
import sys

import numpy as np
import pytest

from fnf_tf import UserError, experiments, workflows
from fnf_tf.config import options
from fnf_tf.config.reproduction import SCALES, ReproduceConfig
from fnf_tf.data.loading import load_with_splits
from fnf_tf.reproduction import claims, paper, report_tables
from fnf_tf.reproduction.experiment_config import ExperimentConfig, Run, load_experiment_config
from fnf_tf.reproduction.plan import Plan
from fnf_tf.reproduction.results import Results, encode_correctness
from fnf_tf.utils.files import Path
from tests.support import ROOT, SAMPLE, interrupt_after, read_sample_rows, write_table

pytestmark = pytest.mark.xdist_group("reproducing")
PUBLISHED = ROOT / "docs" / "reproduction"
STUDY = """
flags = { split = "paper", train_steps = 2, xla = false, calibration_folds = 0 }
prepare = { vocab_size = 300 }
pretrain.gpt2 = { config = "gpt2_tiny", layers = 1, train_steps = 2, xla = false }
rates.ngram = [1e-9, 0.3]
rows.ngram = { config = "ngram", buckets = 4096, rates = "ngram", seeds = 2 }
rows.gpt2_multitask = { config = "gpt2_tiny", init = "gpt2" }
"""


def run_reproduce(directory, **settings):
    output = io.StringIO()
    config = options.build_options(ReproduceConfig, {"data": SAMPLE, "output_dir": directory, **settings})
    return workflows.reproduce(config, output), output.getvalue().splitlines()


def add_run_record(results, run, accuracy):
    is_correct = np.arange(1000) < 1000 * accuracy
    results.add_record(
        "runs", run.name, {"flags": run.flags, "test": {"n": 1000}, "test_right": encode_correctness(is_correct)}
    )


def test_a_study_resumes_chooses_its_rate_and_reports(tmp_path):
    (tmp_path / "study.toml").write_text(STUDY)
    directory, study = tmp_path / "out", {"scale": tmp_path / "study.toml"}
    with interrupt_after(3):
        run_reproduce(directory, **study)
    results, plan = run_reproduce(directory, **study, seeds="0")
    assert "gpt2_multitask, since no --corpus" in "".join(plan) and not [line for line in plan if "1e-09" in line]
    assert list(results["runs"]) == ["ngram-rate1e-09-seed0", "ngram-rate0.3-seed0"]

    rows = [("<b>|" if index < 6 else "other", text) for index, (_, text) in enumerate(read_sample_rows())]
    study.update(corpus=SAMPLE, domains=write_table(tmp_path / "d.csv", rows, ["domain", "text"]))
    results, _ = run_reproduce(directory, **study)
    assert list(results["runs"])[2:] == ["ngram-rate0.3-seed1", "gpt2_multitask-seed0"]
    assert sum(domain["accuracy"]["n"] for domain in results["domains"]["ngram-rate0.3-seed0"].values()) == 30
    report = (directory / "report.md").read_text()
    accuracy = 100 * results["runs"]["gpt2_multitask-seed0"]["test"]["accuracy"]
    assert f"| GPT-2, multitask | {accuracy:.1f} | 96.28 | 1 |" in report and "<b>" not in report
    assert "| 0.3, at an end |" in report and " (0.220) | " in report
    assert str(tmp_path) not in json.dumps(results)

    (tmp_path / "copy").mkdir()
    shutil.copy(directory / "results.json", tmp_path / "copy")
    assert run_reproduce(tmp_path / "copy", **study)[1] == ["# Every step is finished."]
    with pytest.raises(UserError, match="another --data"):
        run_reproduce(directory, **study, data=write_table(tmp_path / "a.csv", read_sample_rows()[1:]))
    (tmp_path / "study.toml").write_text(STUDY.replace("4096", "2048"))
    with pytest.raises(UserError, match="with other flags"):
        run_reproduce(directory, **study)


def test_the_command_restarts_itself_and_prints_its_plan_once(tmp_path):
    # The two steps are audits, which need no TensorFlow.
    script = (
        "import sys; from fnf_tf import reproduce, runtime; reproduce._MAX_STEPS_PER_PROCESS = 1; "
        "runtime.import_tensorflow = lambda *_: None; print('started', file=sys.stderr); "
        "reproduce.command.run_command(reproduce.main, reproduce.ReproduceConfig)"
    )
    flags = ["--scale=tiny", f"--data={SAMPLE}", f"--corpus={SAMPLE}", f"--output_dir={tmp_path}", "--only=data"]
    process = subprocess.run([sys.executable, "-c", script, *flags], capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    assert (process.stderr.count("started\n"), process.stdout.count("fnf audit")) == (2, 2)
    assert list(json.loads((tmp_path / "results.json").read_text())["audits"]) == ["data", "corpus"]


def test_the_published_results_resume_and_give_the_published_report(real_data, tmp_path):
    shutil.copy(PUBLISHED / "results.json", tmp_path)
    data = real_data / "fnf2020" / "full.csv"
    _, plan = run_reproduce(tmp_path, data=data, label_names="real,fake")
    assert all(line.startswith("# Skipped") for line in plan)
    report = (tmp_path / "report.md").read_text()
    assert re.sub(r"Skipped.*\n\n", "", report) == (PUBLISHED / "report.md").read_text()


@pytest.mark.parametrize("scale", SCALES)
def test_every_step_of_every_scale_resolves(scale, tmp_path):
    experiment = load_experiment_config(scale)
    assert experiment.rows.keys() == {*paper.TABLE_4, *paper.TABLE_5}
    config = options.build_options(ReproduceConfig, {"scale": scale, "data": SAMPLE, "corpus": SAMPLE, "xla": False})
    plan = Plan(config, Results(experiment, Path(tmp_path)), Path(tmp_path / "my runs"))
    steps = [*plan.list_steps(), *(step for _, step in plan.list_blocked_steps())]
    assert [step.name for step in steps if step.command == "pretrain"].count("gpt2") == 1
    for step in steps:
        assert len(shlex.split(step.format_command_line())) == 2 + len(step.flags)
        if resolve := getattr(experiments, f"{step.command}_config", None):
            assert not resolve(**{**step.flags, "data": SAMPLE, "init": "none"}).execution.xla


def test_a_dry_run_of_one_table_writes_nothing(tmp_path):
    _, plan = run_reproduce(tmp_path / "out", corpus=SAMPLE, only="table5", dry_run=True)
    assert not (tmp_path / "out").exists() and not [line for line in plan if "bert" in line]
    assert [line.split()[1] for line in plan[:3]] == ["prepare", "pretrain", "finetune"]


@pytest.mark.parametrize(
    ("standard", "multitask", "expected"),
    [(0.88, 0.96, "holds"), (0.95, 0.955, "does not hold"), (0.91, 0.945, "cannot be told")],
)
def test_a_claim_is_assessed_by_its_interval(standard, multitask, expected, tmp_path):
    results = Results(load_experiment_config("tiny"), Path(tmp_path))
    for name in ("bert", "gpt2"):
        for row, accuracy in ((name, standard), (f"{name}_multitask", multitask)):
            add_run_record(results, Run(results.experiment.rows[row], 0, None), accuracy)
    assert [conclusion for _, conclusion, _ in claims.assess_claims(results)] == ["not run"] * 2 + [expected] + [
        "not run"
    ] * 3


def test_few_label_gains_pair_the_seeds_that_both_rows_have(tmp_path):
    experiment = ExperimentConfig(
        {
            "rows": {name: {"config": "ngram"} for name in ("gpt2", "gpt2_scratch")},
            "few_labels": {"sizes": [32], "rows": ["gpt2", "gpt2_scratch"], "seeds": 2},
        }
    )
    results = Results(experiment, Path(tmp_path))
    for name, seed, accuracy in (("gpt2", 0, 0.8), ("gpt2", 1, 0.1), ("gpt2_scratch", 0, 0.7)):
        add_run_record(results, Run(experiment.few_labels[32][name], seed, None), accuracy)
    [(_, few_labels_gain, all_labels_gain)] = report_tables.build_few_labels_gain_table(results).rows
    assert few_labels_gain.startswith("+10.0 (") and all_labels_gain == "not run"


def test_few_rows_keep_the_class_ratio_and_are_nested():
    def sample_train_rows(count, seed):
        config = experiments.finetune_config(data=SAMPLE, train_rows=count, train_rows_seed=seed)
        data, split_names = load_with_splits(config.data, config.table, config.splitting)
        assert np.bincount(data.to_examples().labels[split_names == "train"]).tolist() == [count // 2] * 2
        return set(np.flatnonzero(split_names == "train"))

    assert sample_train_rows(8, 0) < sample_train_rows(32, 0) != sample_train_rows(32, 1)
