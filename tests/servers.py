"""Servers on loopback, for tests."""

import contextlib
import http.server
import json
import subprocess
import threading
import time
import types
import urllib.error
import urllib.request

from prometheus_client.parser import text_string_to_metric_families

from tests.support import FNF, ROOT

PREDICT_PATH = "/v1/models/fnf:predict"
_PROXYLESS_OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


@contextlib.contextmanager
def run_fnf_serve(*flags):
    """Runs `fnf serve` on a free port, and yields the process with its address as `url`."""
    with subprocess.Popen([*FNF, "serve", "--port=0", *flags], cwd=ROOT, stderr=subprocess.PIPE, text=True) as process:
        try:
            log = ""
            while not (line := process.stderr.readline()).startswith("Serving on http://127.0.0.1:"):
                assert line, f"The server exited: {log}"
                log += line
            process.url = line.split()[-1].rstrip("/")
            yield process
        finally:
            process.terminate()


@contextlib.contextmanager
def run_http_server(handler):
    """Yields the address of a server that uses this `http.server` handler."""
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@contextlib.contextmanager
def run_tf_serving_stand_in(detector, version=1):
    """Answers TensorFlow Serving's metadata and predict calls as its REST docs describe, with none of serving/'s code.

    Yields its state: the `url`, and the `detector` and `version`, which a test may replace.
    """
    state = types.SimpleNamespace(detector=detector, version=version)

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            if self.path != "/v1/models/fnf/metadata":
                return self.send_json({"error": f"Malformed request: GET {self.path}"}, 400)
            spec = {"name": "fnf", "signature_name": "", "version": str(state.version)}
            signatures = {name: {"method_name": "tensorflow/serving/predict"} for name in state.detector.signatures}
            self.send_json({"model_spec": spec, "metadata": {"signature_def": {"signature_def": signatures}}})

        def do_POST(self):
            request, detector = json.loads(self.rfile.read(int(self.headers["Content-Length"]))), state.detector
            if (name := request["signature_name"]) not in detector.signatures:
                return self.send_json({"error": f'Serving signature name: "{name}" not found in signature def'}, 400)
            outputs = detector.run(name, [text.encode() for text in request["instances"]])
            rows = zip(*(values.tolist() for values in outputs.values()), strict=True)
            self.send_json(
                {"predictions": [dict(zip(outputs, row, strict=True)) if len(row) > 1 else row[0] for row in rows]}
            )

        def send_json(self, content, status=200):
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(content, default=bytes.decode, indent=4).encode())

        def log_message(self, *_):
            pass

    with run_http_server(Handler) as state.url:
        yield state


def send_request(url, body=None, headers=None):
    """Returns the response's status and JSON. With a body, the method is POST."""
    data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
    try:
        with _PROXYLESS_OPENER.open(urllib.request.Request(url, data, headers or {}), timeout=60) as response:
            return response.status, json.load(response)
    except urllib.error.HTTPError as error:
        return error.code, json.load(error)


def read_metric(url, name, **labels):
    """Returns the sum of the samples of `name` at `url`/metrics that have these labels."""
    with _PROXYLESS_OPENER.open(f"{url}/metrics", timeout=60) as response:
        families = text_string_to_metric_families(response.read().decode())
    samples = [sample for family in families for sample in family.samples if sample.name == name]
    return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())


def wait_until(condition, timeout_seconds=120):
    deadline = time.monotonic() + timeout_seconds
    while not condition():
        assert time.monotonic() < deadline, "The condition did not hold before the timeout."
        time.sleep(0.05)


def write_stub_detector(directory, classes, metadata=None):
    """Writes a SavedModel with a detector's `serving_default`, which predicts class `len(text) % len(classes)`."""
    import tensorflow as tf

    root = tf.Module()
    root.scale = tf.Variable(4.0)

    def predict(text):
        index = tf.strings.length(text) % len(classes)
        label = tf.gather(classes, index)
        return {
            "verdict": label,
            "reason": tf.fill(tf.shape(text), ""),
            "label": label,
            "probabilities": tf.nn.softmax(root.scale * tf.one_hot(index, len(classes))),
            "classes": tf.tile([classes], [tf.size(text), 1]),
        }

    functions = {"serving_default": predict}
    if metadata:
        functions["metadata"] = lambda text: {"metadata": tf.fill(tf.shape(text), json.dumps(metadata))}
    spec = tf.TensorSpec([None], tf.string, name="text")
    signatures = {
        name: tf.function(function, autograph=False).get_concrete_function(spec) for name, function in functions.items()
    }
    tf.saved_model.save(root, str(directory), signatures)
    return directory
