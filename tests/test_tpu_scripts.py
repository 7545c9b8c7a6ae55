import os
import shlex
import subprocess

import pytest

from tests.support import ROOT


@pytest.fixture
def run_script(tmp_path):
    """Runs the script with a stub gcloud, which logs its calls and reports the VM's state as $STATE."""
    (tmp_path / "gcloud").write_text(f'#!/bin/sh\necho "$4" >> {tmp_path}/calls\n[ "$4" != list ] || echo "$STATE"\n')
    (tmp_path / "git").write_text("#!/bin/sh\n")
    for name in ("gcloud", "git"):
        (tmp_path / name).chmod(0o755)
    (tmp_path / "calls").touch()

    def run_with_stubs(*arguments, **variables):
        environment = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "ZONE": "z", **variables}
        result = subprocess.run([ROOT / "tpu" / "tpu.sh", *arguments], env=environment, capture_output=True, text=True)
        return result, (tmp_path / "calls").read_text().split()

    return run_with_stubs


def test_a_dry_run_prints_the_commands_with_flags_quoted_and_runs_none(run_script):
    result, calls = run_script("--dry-run", "resume", "--data=a b; reboot", OUTPUT_DIR="gs://bucket/run", SPOT="1")
    commands = [shlex.split(line) for line in result.stdout.splitlines() if line.startswith("gcloud")]
    assert [command[4] for command in commands] == ["delete", "create", "scp", "ssh", "ssh"] and not calls
    assert "--spot" in commands[1]
    assert {"--output_dir=gs://bucket/run", "--data=a b; reboot"} <= set(shlex.split(commands[-1][6]))


@pytest.mark.parametrize(
    ("variables", "expected_calls"),
    [
        ({"STATE": "PREEMPTED", "OUTPUT_DIR": "gs://bucket/run"}, ["list", "delete", "create", "scp", "ssh", "ssh"]),
        ({"STATE": "READY", "OUTPUT_DIR": "gs://bucket/run"}, ["list"]),
        ({"STATE": "PREEMPTED", "OUTPUT_DIR": "runs/local"}, []),
    ],
)
def test_resume_deletes_only_a_preempted_vm_whose_run_is_in_a_bucket(run_script, variables, expected_calls):
    result, calls = run_script("resume", **variables)
    assert calls == expected_calls and (result.returncode == 0) == ("delete" in expected_calls)
