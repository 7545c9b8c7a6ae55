import shutil

import pytest

from fnf_tf import Detector, UserError
from fnf_tf.inference.versions import find_saved_model
from fnf_tf.utils import bundled

pytestmark = pytest.mark.xdist_group("detector")


def test_a_truncated_fingerprint_is_one_error_and_a_missing_one_is_none(tmp_path, capfd, caplog):
    directory = shutil.copytree(find_saved_model(bundled.DETECTOR), tmp_path / "1")
    fingerprint_path = directory / "fingerprint.pb"
    content = fingerprint_path.read_bytes()
    for length in (1, 5, len(content) - 1):
        fingerprint_path.write_bytes(content[:length])
        with pytest.raises(UserError, match="damaged or incomplete"):
            Detector.load(directory)
    fingerprint_path.unlink()
    assert "serving_default" in Detector.load(directory).signatures
    assert not caplog.text and not capfd.readouterr().err
