"""Following a directory of versions."""

import concurrent.futures
import shutil
import threading
import time

import pytest

from fnf_tf import Detector, UserError
from fnf_tf.serving import servables
from fnf_tf.serving.servables import VersionManager
from fnf_tf.utils.files import Path
from tests.servers import PREDICT_PATH, read_metric, run_fnf_serve, send_request, wait_until, write_stub_detector

pytestmark = pytest.mark.xdist_group("detector")
VARIABLES_FILE = "variables/variables.data-00000-of-00001"


@pytest.fixture(scope="module")
def exports(tmp_path_factory):
    """Two exports that give different verdicts, and one with truncated weights."""
    directory = tmp_path_factory.mktemp("exports")
    for name in ("old", "new"):
        write_stub_detector(directory / name, [name])
    (shutil.copytree(directory / "new", directory / "broken") / VARIABLES_FILE).write_bytes(b"")
    return directory


def test_versions_change_under_load_with_no_failed_request(exports, tmp_path):
    versions, stop_event = tmp_path / "saved_model", threading.Event()
    shutil.copytree(exports / "old", versions / "1")

    def request_verdict():
        status, response = send_request(process.url + PREDICT_PATH, {"instances": ["Oo."]})
        assert status == 200
        return response["predictions"][0]["verdict"]

    def collect_verdicts():
        verdicts = set()
        while not stop_event.wait(0.02):
            verdicts.add(request_verdict())
        return verdicts

    def read_states():
        statuses = send_request(f"{process.url}/v1/models/fnf")[1]["model_version_status"]
        return {status["version"]: status["state"] for status in statuses}

    with run_fnf_serve(f"--model={tmp_path}") as process, concurrent.futures.ThreadPoolExecutor(3) as pool:
        clients = [pool.submit(collect_verdicts) for _ in range(3)]
        try:
            shutil.copytree(exports / "broken", versions / "2")
            wait_until(lambda: read_states() == {"1": "AVAILABLE", "2": "END"})
            assert request_verdict() == "old" and read_metric(process.url, "fnf_failed_versions") == 1
            # The copy finishes.
            shutil.copy(exports / "new" / VARIABLES_FILE, versions / "2" / VARIABLES_FILE)
            wait_until(lambda: read_states() == {"2": "AVAILABLE"})
            assert request_verdict() == "new" and read_metric(process.url, "fnf_model_version") == 2
            shutil.rmtree(versions / "2")
            wait_until(lambda: request_verdict() == "old")
        finally:
            stop_event.set()
        assert [client.result() for client in clients] == [{"old", "new"}] * 3
        process.terminate()
        warning, *lines = process.stderr.read().splitlines()
    assert "Version 2 did not load, so 1 is served" in warning and lines == ["Serving version 2.", "Serving version 1."]


def test_start_up_skips_a_broken_version_and_fails_only_if_none_loads(exports, tmp_path):
    shutil.copytree(exports / "broken", tmp_path / "2")
    with pytest.raises(UserError, match="2 is damaged"):
        VersionManager(Path(tmp_path), Detector.load, 1)
    shutil.copytree(exports / "old", tmp_path / "1")
    (tmp_path / "3").write_text("not a directory")
    manager = VersionManager(Path(tmp_path), Detector.load, 1)
    assert (manager.servable.version, sorted(manager.failures)) == (1, [2, 3])
    shutil.rmtree(tmp_path)
    manager.update_servable()
    assert (manager.servable.version, manager.failures) == (1, {})


def test_a_failed_version_with_unchanged_files_is_retried_after_an_interval(exports, tmp_path, monkeypatch):
    def load_detector(directory):
        attempts.append(directory.name)
        if len(attempts) == 2:
            raise MemoryError
        return Detector.load(directory)

    attempts = []
    shutil.copytree(exports / "old", tmp_path / "1")
    manager = VersionManager(Path(tmp_path), load_detector, 1)
    shutil.copytree(exports / "new", tmp_path / "2")
    manager.update_servable()
    manager.update_servable()
    assert (attempts, manager.servable.version) == (["1", "2"], 1)
    retry_time = time.monotonic() + servables.RETRY_INTERVAL_SECONDS
    monkeypatch.setattr(time, "monotonic", lambda: retry_time)
    manager.update_servable()
    assert manager.servable.version == 2


def test_a_version_that_is_named_is_never_replaced(exports, tmp_path):
    shutil.copytree(exports / "old", tmp_path / "4")
    shutil.copytree(exports / "new", tmp_path / "5")
    manager = VersionManager(Path(tmp_path / "4"), Detector.load, 1)
    manager.update_servable()
    assert manager.servable.version == 4
