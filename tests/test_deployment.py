"""The files in saved_models/, and the calls in docs/serving.md. No TF Serving binary takes part."""

import concurrent.futures
import json
import os
import re
import subprocess
import sys

import grpc
import numpy as np
import pytest
import tensorflow as tf
import yaml
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, text_format, wrappers_pb2
from tensorflow_serving.apis import predict_pb2, prediction_service_pb2_grpc
from tensorflow_serving.config import model_server_config_pb2

from fnf_tf.config.constants import MAX_REQUEST_ARTICLES, MODEL_NAME
from tests.serving_checks import IMAGE_VERSION, assert_servable, serve_in_session
from tests.support import ROOT, read_sample_rows

pytestmark = pytest.mark.xdist_group("detector")
DIRECTORY = ROOT / "saved_models"
TEXTS = [text for _, text in read_sample_rows()]


def read_file(name):
    return (DIRECTORY / name).read_text()


def create_message(name):
    """Declares a message that tensorflow-serving-api omits, with the fields from the server's source."""
    integer_fields = ("max_batch_size", "batch_timeout_micros", "max_enqueued_batches", "num_batch_threads")
    messages = {
        "BatchingParameters": [{"name": field, "type_name": ".google.protobuf.Int64Value"} for field in integer_fields],
        "PrometheusConfig": [{"name": "enable", "type": "TYPE_BOOL"}, {"name": "path", "type": "TYPE_STRING"}],
        "MonitoringConfig": [{"name": "prometheus_config", "type_name": ".PrometheusConfig"}],
    }
    file = descriptor_pb2.FileDescriptorProto(name="serving.proto", dependency=[wrappers_pb2.DESCRIPTOR.name])
    for message, fields in messages.items():
        file.message_type.add(
            name=message, field=[{**field, "number": number} for number, field in enumerate(fields, 1)]
        )
    pool = descriptor_pool.DescriptorPool()
    pool.AddSerializedFile(wrappers_pb2.DESCRIPTOR.serialized_pb)
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName(name))()


def find_code_block(substring):
    blocks = re.findall(r"```\w+\n(.*?)```", (ROOT / "docs" / "serving.md").read_text("utf-8"), re.DOTALL)
    return next(block for block in blocks if substring in block)


def test_the_configurations_parse_and_agree():
    (model,) = text_format.Parse(
        read_file("models.config"), model_server_config_pb2.ModelServerConfig()
    ).model_config_list.config
    batching = text_format.Parse(read_file("batching.config"), create_message("BatchingParameters"))
    metrics = text_format.Parse(read_file("monitoring.config"), create_message("MonitoringConfig")).prometheus_config
    assert model.name == MODEL_NAME and batching.max_batch_size.value == MAX_REQUEST_ARTICLES and metrics.enable
    assert list(
        text_format.Parse(find_code_block("specific"), type(model)()).model_version_policy.specific.versions
    ) == [1]

    image = read_file("Dockerfile").replace("\\\n", "")
    entrypoint = json.loads(image.partition("ENTRYPOINT")[2])
    assert entrypoint[:3] == ["tini", "--", "tensorflow_model_server"] and re.search(r"apt-get install .* tini", image)
    flags = dict(flag.split("=") for flag in entrypoint[3:])
    assert f"COPY fnf {model.base_path}" in image
    assert all(
        (DIRECTORY / path.removeprefix("/config/")).is_file() for name, path in flags.items() if name.endswith("_file")
    )
    backend = f":{flags['--rest_api_port']}"
    services = yaml.safe_load(read_file("compose.yaml"))["services"]
    assert services["page"]["command"] == [
        f"--backend=http://model{backend}",
        "--allowed_hosts=${FNF_ALLOWED_HOSTS:-${FNF_HOST:-localhost}}",
    ]
    # An entry point here, or a command in the pod, would replace the image's init process.
    assert "entrypoint" not in services["model"]
    assert all("127.0.0.1" in port for service in services.values() for port in service["ports"])
    deployment, service = yaml.safe_load_all(read_file("kubernetes.yaml"))
    pod = deployment["spec"]["template"]
    server, page = pod["spec"]["containers"]
    assert pod["metadata"]["annotations"]["prometheus.io/path"] == metrics.path and page["args"][0].endswith(backend)
    assert [str(port["containerPort"]) for port in server["ports"]] == [flags["--port"], flags["--rest_api_port"]]
    assert {port["targetPort"] for port in service["spec"]["ports"]} == {
        port["name"] for port in server["ports"] + page["ports"]
    }
    assert all({"readinessProbe", "livenessProbe"} <= container.keys() for container in (server, page))
    assert "command" not in server
    assert f"FROM python:{(ROOT / '.python-version').read_text().strip()}-slim" in read_file("page.Dockerfile")


def test_the_pinned_image_has_the_exports_ops_and_2_20_does_not():
    assert_servable(DIRECTORY / "fnf" / "1")
    with pytest.raises(AssertionError, match=r"2\.20\.0 cannot run \['NormalizeUTF8'\]"):
        assert_servable(DIRECTORY / "fnf" / "1", "2.20.0")


@pytest.mark.parametrize("signature", ["serving_default", "explain", "logits"])
def test_a_merged_batch_splits_back_into_its_requests(detector, signature):
    requests = [[TEXTS[0].encode()], [b"", b"\xff", " ".join(TEXTS[:6]).encode()], [b"a" * 200_001, TEXTS[1].encode()]]
    merged = detector.run(signature, sum(requests, []))
    separate = [detector.run(signature, request) for request in requests]
    for name, values in merged.items():
        expected = np.concatenate([outputs[name] for outputs in separate])
        assert np.array_equal(values, expected) if values.dtype == object else np.allclose(values, expected, atol=1e-3)


def test_the_documented_rest_call(server):
    command = find_code_block("curl").replace("http://localhost:8501", server)
    stdout = subprocess.run(["sh", "-ec", command], capture_output=True, text=True, check=True).stdout
    assert '"AVAILABLE"' in stdout and '"reason":"too_short"' in stdout


def test_the_documented_grpc_call(detector):
    class StubServicer(prediction_service_pb2_grpc.PredictionServiceServicer):
        def Predict(self, request, context):
            assert request.model_spec.name == MODEL_NAME
            outputs = detector.run(request.model_spec.signature_name, list(request.inputs["text"].string_val))
            return predict_pb2.PredictResponse(
                outputs={name: tf.make_tensor_proto(values) for name, values in outputs.items()}
            )

    server = grpc.server(concurrent.futures.ThreadPoolExecutor(1))
    prediction_service_pb2_grpc.add_PredictionServiceServicer_to_server(StubServicer(), server)
    port, namespace = server.add_insecure_port("127.0.0.1:0"), {}
    server.start()
    try:
        exec(find_code_block("grpc").replace("localhost:8500", f"127.0.0.1:{port}"), namespace)
    finally:
        server.stop(0)
    assert list(namespace["reply"].outputs["verdict"].string_val) == [b"uncertain"]


@pytest.mark.skipif(not os.environ.get("FNF_OLDER_PYTHON"), reason="FNF_OLDER_PYTHON names no Python")
def test_the_servers_tensorflow_runs_the_bundled_export():
    actual, expected = (
        serve_in_session(DIRECTORY / "fnf" / "1", TEXTS, python)
        for python in (os.environ["FNF_OLDER_PYTHON"], sys.executable)
    )
    assert actual["tensorflow"] == IMAGE_VERSION and actual["warmed_up"] == expected["warmed_up"] != []
    assert actual["serving_default"]["verdict"] == expected["serving_default"]["verdict"]
    assert actual["explain"]["start"] == expected["explain"]["start"]
    np.testing.assert_allclose(
        *(results["serving_default"]["probabilities"] for results in (actual, expected)), atol=1e-4
    )
