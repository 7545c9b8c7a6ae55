"""Validates the Host and Origin headers, so that a web page cannot use the server through a visitor's browser.

A cross-site request has a foreign Origin. After DNS rebinding it is same-origin, but has a foreign Host.
"""

import ipaddress
from collections.abc import Collection
from urllib.parse import urlsplit

from fnf_tf.serving.rest import ApiError

# 0.0.0.0 is a wildcard too, so that Compose can pass the address on which it publishes the port.
_WILDCARDS = {"*", "0.0.0.0"}


def validate_headers(host: str | None, origin: str | None, allowed_hosts: Collection[str]) -> None:
    """Accepts a request whose Host is loopback or allowed, and whose Origin is that Host or allowed.

    Args:
        host: The Host header. Browsers always send one.
        origin: The Origin header. Only browsers send one.
        allowed_hosts: Host names or IP addresses, on any port. `*` accepts every request.

    Raises:
        ApiError: With status 403, if either header is foreign.
    """
    if not _WILDCARDS.isdisjoint(allowed_hosts):
        return
    allowed_names = {_parse_hostname(f"//{name}") or name for name in allowed_hosts if name}
    if host is not None:
        hostname = _parse_hostname(f"//{host}")
        if hostname not in allowed_names and not is_loopback(hostname):
            raise ApiError(f"Host {host[:80]} is not allowed. Add its name to --allowed_hosts.", 403)
    if origin is not None and origin.partition("://")[2] != host and _parse_hostname(origin) not in allowed_names:
        raise ApiError(f"Origin {origin[:80]} is not allowed. Add its host name to --allowed_hosts.", 403)


def _parse_hostname(url: str) -> str:
    try:
        return urlsplit(url).hostname or ""
    except ValueError:
        return ""


def is_loopback(hostname: str) -> bool:
    """Returns whether `hostname` is `localhost` or a loopback address, without a DNS lookup."""
    try:
        return hostname == "localhost" or ipaddress.ip_address(hostname).is_loopback
    except ValueError:
        return False
