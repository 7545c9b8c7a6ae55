"""Opens URLs, with a User-Agent that names the project."""

import importlib
import urllib.parse
import urllib.request
from typing import Any


def is_url(name: str) -> bool:
    """Returns whether `name` is an HTTP or HTTPS URL."""
    return name.lower().startswith(("http://", "https://"))


def open_url(url: str, timeout: float) -> Any:
    """Sends a GET request, and returns the response.

    Args:
        url: The URL, which may contain spaces and non-ASCII characters.
        timeout: The maximum wait for the connection and for each read, in seconds.
    """
    # Wikimedia blocks generic User-Agents. The root package imports higher layers, so it is looked up at run time.
    user_agent = f"fnf_tf/{importlib.import_module('fnf_tf').__version__} (fake-news detection toolkit)"
    request = urllib.request.Request(
        urllib.parse.quote(url, safe="%/:?#[]@!$&'()*+,;="), headers={"User-Agent": user_agent}
    )
    return urllib.request.urlopen(request, timeout=timeout)
