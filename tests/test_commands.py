import subprocess
import sys

import pytest

from fnf_tf import UserError, experiments
from fnf_tf.config.options import serialize_options
from tests.support import ROOT, SAMPLE, run_fnf, write_table


def test_help_imports_no_slow_library():
    script = "import sys, fnf_tf, fnf_tf.evaluate, fnf_tf.finetune, fnf_tf.workflows; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True).split()
    assert not {"tensorflow", "pydantic", "sklearn", "scipy"} & set(modules)
    assert "--lm_weight" in run_fnf("finetune", "--help", check=True).stdout and "finetune" in run_fnf("--help").stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["finetune", "--data=absent.csv"], "absent.csv does not exist"),
        (["finetune", f"--data={SAMPLE}", "--config=gpt3"], "There is no config gpt3"),
        (["finetune", f"--data={SAMPLE}", "--epoch=3"], "Did you mean: epochs"),
        (["finetune", f"--data={SAMPLE}", "--dropout=1"], "--dropout must be below 1"),
        (["finetune", f"--data={SAMPLE}", "--config=ngram", "--lm_weight=1"], "no language-model head"),
        (["pretrain", "--config=ngram", f"--data={SAMPLE}"], "no language model to pretrain"),
        (["predict", "absent.csv"], "absent.csv does not exist"),
        (["predict", SAMPLE, "--output=a.json"], "is not .csv, .xlsx"),
        (["serve", "--backend=localhost:8501"], "is not a URL"),
        (["audit", "articles.csv"], "Unexpected argument articles.csv"),
        (["prepare"], "--input is needed"),
        (["train"], "There is no command train"),
    ],
)
def test_a_usage_error_is_one_line(arguments, message):
    result = run_fnf(*arguments)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (1, "", 1) and message in result.stderr


def test_a_data_error_is_one_line_and_writes_nothing(tmp_path):
    data = write_table(tmp_path / "a.csv", [(1, "isa"), (1, "dalawa")])
    (tmp_path / "flags").write_text(f"--data={data}\n--output_dir={tmp_path / 'run'}\n")
    result = run_fnf("finetune", f"--flagfile={tmp_path / 'flags'}")
    assert result.returncode == 1 and result.stderr.count("\n") == 1 and "only the class '1'" in result.stderr
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("name", experiments.list_bundled_configs())
def test_every_bundled_config_resolves(name):
    family = experiments.finetune_config(name, data=SAMPLE).model.family
    assert name.startswith(family) or name.startswith(("best", "multilingual"))
    assert family in ("siamese", "ngram") or experiments.pretrain_config(name, data=SAMPLE).model.family == family


def test_the_default_learning_rate_is_capped_for_imported_weights():
    cases = [{"init": "none"}, {"init": "hf://a/b"}, {"init": "hf://a/b", "learning_rate": 0.1}]
    rates = [
        experiments.finetune_config("bert_small", data=SAMPLE, **overrides).training_config.learning_rate
        for overrides in cases
    ]
    assert rates == [1e-3, 5e-5, 0.1]


def test_the_teacher_weight_reaches_the_branch_that_reads_it():
    config = experiments.finetune_config(data=SAMPLE, teacher_weight=0.4)
    assert experiments.resolve_branch_config(config).training_config.teacher_weight == 0.4


def test_flags_override_a_config_file(tmp_path):
    path = tmp_path / "mine.toml"
    path.write_text('[model]\nfamily = "gpt2"\nlayers = 1\n[finetune]\ntrain_steps = 9\nbatch_size = 4\n')
    config = experiments.finetune_config(str(path), data=SAMPLE, epochs=2)
    assert serialize_options(config.model)["layers"] == 1
    assert (config.training_config.batch_size, config.training_config.epochs, config.training_config.train_steps) == (
        4,
        2,
        0,
    )
    path.write_text('[model]\nfamily = "gpt2"\n[finetune]\nbatchsize = 4\n')
    with pytest.raises(UserError, match="Did you mean batch_size"):
        experiments.finetune_config(str(path), data=SAMPLE)
