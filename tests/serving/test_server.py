"""`fnf serve`, over real sockets."""

import base64
import concurrent.futures
import contextlib
import http.client
import http.server
import io
import json
import socket
import socketserver
import threading
import time
import urllib.parse

import numpy as np
import pandas as pd
import pytest
from google.protobuf import json_format
from tensorflow_serving.apis import get_model_metadata_pb2, get_model_status_pb2

from fnf_tf import workflows
from fnf_tf.config import options
from fnf_tf.config.prediction import PredictConfig
from tests.servers import PREDICT_PATH, read_metric, run_fnf_serve, run_http_server, send_request
from tests.serving_checks import serve_in_session
from tests.support import ROOT, read_sample_rows, run_fnf, write_table

pytestmark = pytest.mark.xdist_group("detector")
TEXTS = [text for _, text in read_sample_rows()]


def parse_address(url):
    parts = urllib.parse.urlsplit(url)
    return parts.hostname, parts.port


def wait_until_port_closes(url):
    with contextlib.suppress(ConnectionError):
        while True:
            socket.create_connection(parse_address(url)).close()
            time.sleep(0.01)


def sample_articles(real_data, count):
    years = [pd.read_csv(real_data / name).article for name in ("fnf2020/full.csv", "fnf2024/part.csv")]
    return [text.strip() for articles in years for text in articles.sample(count // 2, random_state=0)]


def assert_same_predictions(results, expected):
    verdicts, probabilities = zip(*results, strict=True)
    assert list(verdicts) == [prediction.verdict for prediction in expected] and set(verdicts) >= {"real", "fake"}
    np.testing.assert_allclose(
        probabilities, [list(prediction.probabilities.values()) for prediction in expected], atol=1e-4
    )


@pytest.mark.parametrize("count", [40, pytest.param(200, marks=pytest.mark.slow)])
def test_predict_and_rest_agree_with_the_detector(server, detector, real_data, tmp_path, monkeypatch, count):
    texts = sample_articles(real_data, count)
    expected = detector.predict(texts)
    monkeypatch.setattr(type(detector), "load", lambda _: detector)
    settings = {"files": write_table(tmp_path / "a.csv", zip(texts), ["text"]), "format": "jsonl"}
    workflows.predict(options.build_options(PredictConfig, settings), output := io.StringIO())
    printed = map(json.loads, output.getvalue().splitlines())
    assert_same_predictions([(row["verdict"], list(row["probabilities"].values())) for row in printed], expected)
    rows = send_request(server + PREDICT_PATH, {"instances": texts})[1]["predictions"]
    assert_same_predictions([(row["verdict"], row["probabilities"]) for row in rows], expected)


# The default tests run a new export of each family in a Session.
@pytest.mark.slow
def test_the_bundled_export_in_a_session_agrees_with_the_detector(detector, real_data):
    texts = sample_articles(real_data, 200)
    session = serve_in_session(ROOT / "saved_models" / "fnf" / "1", texts)
    outputs = session["serving_default"]
    assert_same_predictions(zip(outputs["verdict"], outputs["probabilities"], strict=True), detector.predict(texts))
    assert "explain" in session["warmed_up"]


def test_row_and_column_requests_get_matching_responses(server):
    text, encoded = TEXTS[0], {"b64": base64.b64encode(TEXTS[0].encode()).decode()}
    (row,) = send_request(server + PREDICT_PATH, {"instances": [text]})[1]["predictions"]
    assert row.keys() == {"verdict", "reason", "label", "probabilities", "classes"}
    for instance in ({"text": text}, encoded, {"text": encoded}):
        assert send_request(f"{server}/v1/models/fnf/versions/1:predict", {"instances": [instance]}) == (
            200,
            {"predictions": [row]},
        )
    for inputs in ([text], {"text": [encoded]}):
        assert send_request(server + PREDICT_PATH, {"inputs": inputs})[1] == {
            "outputs": {name: [value] for name, value in row.items()}
        }
    (logits_row,) = send_request(server + PREDICT_PATH, {"signature_name": "logits", "instances": [text]})[1][
        "predictions"
    ]
    assert len(logits_row["lm_logits"]) == len(logits_row["token_ids"]) and len(logits_row["class_logits"]) == 2


def test_status_and_metadata_parse_as_tf_servings(server):
    status = json_format.ParseDict(
        send_request(f"{server}/v1/models/fnf")[1], get_model_status_pb2.GetModelStatusResponse()
    )
    assert [(entry.version, entry.state) for entry in status.model_version_status] == [
        (1, status.model_version_status[0].AVAILABLE)
    ]
    metadata = send_request(f"{server}/v1/models/fnf/versions/1/metadata")[1]["metadata"]["signature_def"]
    signatures = json_format.ParseDict(metadata, get_model_metadata_pb2.SignatureDefMap()).signature_def
    assert {"serving_default", "explain", "logits"} <= signatures.keys() and "text" in signatures["explain"].inputs
    assert send_request(f"{server}/healthz") == (200, {"status": "ok"})


@pytest.mark.parametrize(
    ("path", "body", "status", "message"),
    [
        (PREDICT_PATH, b"", 400, "JSON Parse error"),
        (PREDICT_PATH, b'{"instances": ["lihim"', 400, "JSON Parse error"),
        (PREDICT_PATH, b'{"instances": ["lihim \xff"]}', 400, "UTF-8"),
        (PREDICT_PATH, b"[" * 100_000, 400, "JSON Parse error"),
        (PREDICT_PATH, ["lihim"], 400, "one of the keys"),
        (PREDICT_PATH, {"instances": ["lihim"], "inputs": ["lihim"]}, 400, "one of the keys"),
        (PREDICT_PATH, {"instances": []}, 400, "at least one"),
        (PREDICT_PATH, {"inputs": {"text": "lihim"}}, 400, "to be a list"),
        (PREDICT_PATH, {"instances": ["lihim", 7]}, 400, "element: 1"),
        (PREDICT_PATH, {"instances": [["lihim"]]}, 400, "element: 0"),
        (PREDICT_PATH, {"instances": [{"b64": "?"}]}, 400, "element: 0"),
        (PREDICT_PATH, {"instances": [{"body": "lihim"}]}, 400, "one input, 'text'"),
        (PREDICT_PATH, {"instances": [{"text": "lihim"}, "lihim"]}, 400, "all 'instances'"),
        (PREDICT_PATH, {"instances": ["lihim"], "signature_name": "absent"}, 400, "not found in signature def"),
        (PREDICT_PATH, {"instances": ["lihim"] * 257}, 400, "limit is 256"),
        (PREDICT_PATH, {"instances": ["lihim"] * 17, "signature_name": "logits"}, 400, "limit is 16"),
        (PREDICT_PATH, {"instances": ["lihim" * 500_000]}, 400, "limit of 2,000,000 bytes"),
        ("/v1/models/other:predict", {"instances": ["lihim"]}, 404, "Servable not found"),
        ("/v1/models/fnf/versions/2:predict", {"instances": ["lihim"]}, 404, "Servable not found"),
        ("/v1/models/fnf:classify", {"examples": []}, 400, "Malformed request"),
        ("/spreadsheet/articles", b"lihim", 400, "a form with a file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_request_gets_its_cause_and_the_next_one_works(server, path, body, status, message):
    actual_status, response = send_request(server + path, body)
    assert (
        (actual_status, list(response)) == (status, ["error"])
        and message in response["error"]
        and "lihim" not in response["error"]
    )
    assert send_request(server + PREDICT_PATH, {"instances": ["Oo."]})[0] == 200


def test_invalid_utf8_and_a_long_article_do_not_fail_the_batch(server):
    instances = [{"b64": base64.b64encode(b"\xff\xfe").decode()}, "a" * 200_001, TEXTS[0]]
    for signature in ("serving_default", "explain"):
        rows = send_request(server + PREDICT_PATH, {"instances": instances, "signature_name": signature})[1][
            "predictions"
        ]
        assert [row["reason"] for row in rows[:2]] == ["too_short", "too_long"] and rows[2]["reason"] in (
            "",
            "low_confidence",
        )


def test_concurrent_clients_get_their_own_predictions(server, detector):
    def request_probabilities(start):
        body = {"instances": TEXTS[start : start + 1 + start % 3], "signature_name": "" if start % 8 else "explain"}
        return [row["probabilities"][0] for row in send_request(server + PREDICT_PATH, body)[1]["predictions"]]

    expected = [prediction.probabilities["real"] for prediction in detector.predict(TEXTS)]
    with concurrent.futures.ThreadPoolExecutor(32) as pool:
        for start, probabilities in enumerate(pool.map(request_probabilities, range(64))):
            np.testing.assert_allclose(probabilities, expected[start : start + 1 + start % 3], atol=1e-4)


def test_metrics_count_requests_and_verdicts(server, detector):
    def read_counts():
        return np.array(
            [
                *(read_metric(server, "fnf_verdicts_total", verdict=name) for name in ("fake", "real", "uncertain")),
                read_metric(server, "fnf_verdicts_total", reason="too_short", signature="explain"),
                read_metric(server, "fnf_request_duration_seconds_count", signature="explain", code="200"),
                read_metric(server, "fnf_request_duration_seconds_count", route="predict", code="400"),
            ]
        )

    texts, before = TEXTS[::10], read_counts()
    send_request(server + PREDICT_PATH, {"instances": texts})
    send_request(server + PREDICT_PATH, {"inputs": ["Oo."], "signature_name": "explain"})
    send_request(server + PREDICT_PATH, {"instances": texts, "signature_name": "absent"})
    verdicts = [*(prediction.verdict for prediction in detector.predict(texts)), "uncertain"]
    assert list(read_counts() - before) == [*map(verdicts.count, ("fake", "real", "uncertain")), 1, 1, 1]
    assert read_metric(server, "fnf_request_duration_seconds_sum", route="predict") > 0
    assert read_metric(server, "fnf_queued_articles") == 0


def test_foreign_host_and_origin_are_rejected_on_loopback(server):
    for headers in ({"Host": "rebound.example"}, {"Origin": "https://other.example"}):
        for path, body in ((PREDICT_PATH, {"instances": ["Oo."]}), ("/", None), ("/page/main.js", None)):
            status, response = send_request(server + path, body, headers)
            assert status == 403 and "--allowed_hosts" in response["error"]
    assert send_request(server + PREDICT_PATH, {"instances": ["Oo."]}, {"Origin": server})[0] == 200


def test_sigterm_finishes_the_request_in_flight_and_no_article_is_logged():
    request_received, release_response = threading.Event(), threading.Event()

    class BlockingBackend(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            request_received.set()
            release_response.wait(60)
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(b'{"predictions": [1]}')

    with (
        run_http_server(BlockingBackend) as backend,
        run_fnf_serve(f"--backend={backend}", "--max_queued=1") as process,
        concurrent.futures.ThreadPoolExecutor(1) as pool,
    ):
        truncated_body = f"POST {PREDICT_PATH} HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99\r\n\r\nlihim"
        for malformed_request in (truncated_body, "lihim \0 lihim\r\n\r\n"):
            with socket.create_connection(parse_address(process.url)) as connection:
                connection.sendall(malformed_request.encode())
        in_flight = pool.submit(send_request, process.url + PREDICT_PATH, {"instances": ["lihim"]})
        assert request_received.wait(60)
        assert send_request(process.url + PREDICT_PATH, {"instances": ["lihim"]})[0] == 429
        assert read_metric(process.url, "fnf_queued_articles") == 1
        assert read_metric(process.url, "fnf_request_duration_seconds_count", code="429") == 1
        process.terminate()
        wait_until_port_closes(process.url)
        release_response.set()
        assert in_flight.result() == (200, {"predictions": [1]})
        assert (process.wait(60), process.stderr.read()) == (0, "")


def test_a_client_disconnect_cancels_its_handler():
    class BlockingBackend(socketserver.StreamRequestHandler):
        def handle(self):
            self.rfile.readline()
            request_received.set()
            self.rfile.read()
            request_dropped.set()

    request_received, request_dropped = threading.Event(), threading.Event()
    with run_http_server(BlockingBackend) as backend, run_fnf_serve(f"--backend={backend}") as process:
        with contextlib.closing(http.client.HTTPConnection(*parse_address(process.url))) as client:
            client.request("POST", PREDICT_PATH, b'{"instances": ["Oo."]}')
            assert request_received.wait(60)
        assert request_dropped.wait(60)
        assert read_metric(process.url, "fnf_queued_articles") == 0
        assert read_metric(process.url, "fnf_request_duration_seconds_count", code="499") == 1


def test_requests_are_forwarded_and_an_unreachable_backend_gives_503(server):
    body = {"instances": TEXTS[:2]}
    with (
        run_fnf_serve(f"--backend={server}") as backend,
        run_fnf_serve(f"--backend={backend.url}/", "--allowed_hosts=news.example") as frontend,
    ):
        for path, request_body in (
            (PREDICT_PATH, body),
            ("/v1/models/fnf/metadata", None),
            ("/v1/models/fnf/versions/9", None),
        ):
            assert send_request(frontend.url + path, request_body) == send_request(server + path, request_body)
        assert send_request(f"{frontend.url}/healthz", headers={"Host": "news.example"})[0] == 200
        assert send_request(f"{frontend.url}/healthz", headers={"Host": "other.example"})[0] == 403
        backend.terminate()
        backend.wait()
        assert send_request(frontend.url + PREDICT_PATH, body) == (
            503,
            {"error": "The model server is not answering. Try again shortly."},
        )
        assert send_request(f"{frontend.url}/healthz")[0] == 503
        with run_fnf_serve(f"--backend={server}", f"--port={parse_address(backend.url)[1]}"):
            assert send_request(frontend.url + PREDICT_PATH, body)[0] == 200


def test_a_port_in_use_is_one_line(server):
    result = run_fnf("serve", f"--backend={server}", f"--port={parse_address(server)[1]}")
    assert result.returncode == 1 and result.stderr.count("\n") == 1 and "Pass another --port" in result.stderr
