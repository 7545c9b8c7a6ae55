import errno
import os

import pytest
import tensorflow as tf

from fnf_tf.cli.errors import report_errors


def get_error_line(capsys, function):
    with pytest.raises(SystemExit, match="1"), report_errors():
        function()
    [line] = capsys.readouterr().err.splitlines()
    return line


@pytest.mark.parametrize(
    ("error_class", "code", "expected_fix"),
    [
        (tf.errors.PermissionDeniedError, errno.EACCES, "Check the permissions"),
        (tf.errors.PermissionDeniedError, errno.EROFS, "writable file system"),
        (tf.errors.OutOfRangeError, errno.EFBIG, "ulimit -f"),
        (tf.errors.ResourceExhaustedError, errno.EDQUOT, "Free some disk space"),
        (tf.errors.UnknownError, errno.EIO, "Check the disk"),
    ],
)
def test_a_failed_write_op_names_the_path_the_cause_and_the_fix(error_class, code, expected_fix, capsys):
    def save_variables():
        raise error_class(None, None, f"{{{{function_node SaveV2}}}} out/variables; {os.strerror(code)} [Op:SaveV2]")

    line = get_error_line(capsys, save_variables)
    assert line.startswith(f"Error: out/variables; {os.strerror(code)}. ") and expected_fix in line


@pytest.mark.parametrize(
    "write",
    [
        os.makedirs,
        tf.io.gfile.makedirs,
        lambda path: tf.io.write_file(path, ""),
        lambda path: tf.saved_model.save(tf.Module(), path),
    ],
)
def test_a_path_under_a_file_is_one_line(write, tmp_path, capsys):
    (tmp_path / "file").touch()
    line = get_error_line(capsys, lambda: write(str(tmp_path / "file" / "model")))
    assert str(tmp_path / "file") in line and line.endswith("Pass a path that is not under a file.")


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_a_full_disk_is_one_line(capsys):
    assert "Free some disk space" in get_error_line(capsys, lambda: tf.io.write_file("/dev/full", "text"))


def test_a_bug_keeps_its_traceback():
    with pytest.raises(tf.errors.InvalidArgumentError), report_errors():
        tf.reshape([1, 2, 3], [2])
