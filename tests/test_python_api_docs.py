import re
import shutil

from tests.support import ROOT


def test_the_examples_run(tmp_path, monkeypatch, capsys):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    # They have their own tests, and would train the example four times.
    monkeypatch.setattr("fnf_tf.workflows.stages.detector.score_training_folds", lambda *_: [])
    namespace = {}
    for example in re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "python-api.md").read_text(), re.DOTALL):
        exec(example, namespace)
    lines = capsys.readouterr().out.splitlines()
    assert lines.count("(16, 2)") == 2 and "uncertain" in lines
    assert lines[-6].startswith("Ayon sa ") and all(0 < float(line.split()[-1]) < 1 for line in lines[-5:])
