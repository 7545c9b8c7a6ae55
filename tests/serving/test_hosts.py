import pytest

from fnf_tf import UserError
from fnf_tf.config.serving import ServeConfig
from fnf_tf.serving.hosts import validate_headers
from fnf_tf.serving.rest import ApiError
from fnf_tf.workflows.serve import _resolve_allowed_hosts


@pytest.mark.parametrize(
    ("options", "host", "origin", "rejected_header"),
    [
        ({}, "127.0.0.1:8080", None, None),
        ({}, "LOCALHOST:9000", None, None),
        ({}, "[::1]:8080", "http://[::1]:8080", None),
        ({}, None, None, None),
        ({}, "rebound.example:8080", "http://rebound.example:8080", "Host"),
        ({}, "localhost.example", None, "Host"),
        ({}, "127.0.0.1.example", None, "Host"),
        ({}, "0.0.0.0:8080", None, "Host"),
        ({}, "[", None, "Host"),
        ({}, "127.0.0.1:8080", "https://other.example", "Origin"),
        ({}, "127.0.0.1:8080", "http://127.0.0.1:3000", "Origin"),
        ({}, "127.0.0.1:8080", "null", "Origin"),
        # A reverse proxy that preserves Host, and one that replaces it.
        ({"allowed_hosts": "News.example:443"}, "news.example", "https://news.example", None),
        ({"allowed_hosts": "news.example"}, "127.0.0.1:8080", "https://news.example", None),
        ({"allowed_hosts": "news.example,"}, "news.example", "null", "Origin"),
        ({"allowed_hosts": "*"}, "other.example", "null", None),
        ({"host": "0.0.0.0"}, "newsroom-pc:8080", "http://newsroom-pc:8080", None),
        # Compose, with its port published on loopback and on every interface.
        ({"host": "0.0.0.0", "allowed_hosts": "localhost"}, "rebound.example", None, "Host"),
        ({"host": "0.0.0.0", "allowed_hosts": "0.0.0.0"}, "newsroom-pc:8080", None, None),
    ],
)
def test_header_validation(options, host, origin, rejected_header):
    try:
        validate_headers(host, origin, _resolve_allowed_hosts(ServeConfig(**options)))
        actual = None
    except ApiError as error:
        actual = str(error).split()[0]
    assert actual == rejected_header


@pytest.mark.parametrize("name", ["https://news.example", "*.example"])
def test_an_allowed_host_must_be_a_name(name):
    with pytest.raises(UserError, match="is not a host name"):
        ServeConfig(allowed_hosts=name)
