import gc
import os
from pathlib import Path

os.environ["NO_GCE_CHECK"] = "true"
if "PYTEST_XDIST_WORKER" in os.environ:
    # The workers already fill the cores, and idle TensorFlow threads spin.
    os.environ["TF_NUM_INTRAOP_THREADS"] = "1"

import hypothesis
import pytest

from fnf_tf import runtime, workflows
from fnf_tf.config import options
from fnf_tf.config.corpus import PrepareConfig
from tests.servers import run_fnf_serve
from tests.support import SAMPLE

runtime.import_tensorflow()

import tensorflow as tf  # noqa: E402

# Two devices for the mirrored tests. This cannot be set once any test has run an op.
tf.config.set_logical_device_configuration(
    tf.config.list_physical_devices("CPU")[0], [tf.config.LogicalDeviceConfiguration()] * 2
)
hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
hypothesis.settings.load_profile("seeded")


def pytest_collection_finish():
    # Otherwise every full garbage collection walks all that the imports created.
    gc.freeze()


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("FNF_TEST_DATA"):
        pytest.skip("FNF_TEST_DATA does not name the directory of third-party data sets")
    return Path(os.environ["FNF_TEST_DATA"])


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    directory = tmp_path_factory.mktemp("prepared") / "corpus"
    workflows.prepare(
        options.build_options(PrepareConfig, {"input": SAMPLE, "output_dir": directory, "vocab_size": 600})
    )
    return directory


@pytest.fixture(scope="session")
def vocabulary(corpus):
    from fnf_tf.data.corpus.shards import Corpus

    return Corpus.open(corpus).vocabulary


@pytest.fixture(scope="session")
def detector():
    from fnf_tf import Detector

    return Detector.load()


@pytest.fixture(scope="session")
def server():
    with run_fnf_serve() as process:
        yield process.url
