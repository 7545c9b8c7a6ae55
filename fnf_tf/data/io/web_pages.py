"""Extracts the body of an article from a saved web page or a URL."""

import email
import email.policy
import http.client
import io
import logging
import time
from typing import IO

from fnf_tf.config.constants import MAX_PAGE_BYTES
from fnf_tf.data.io import sources
from fnf_tf.data.io.urls import open_url
from fnf_tf.data.io.virtual_paths import log_about_file
from fnf_tf.utils.errors import UserError
from fnf_tf.utils.files import HTML_SUFFIXES, Path

_MHTML_SUFFIXES = (".mhtml", ".mht")
PAGE_SUFFIXES = HTML_SUFFIXES + _MHTML_SUFFIXES
_TIMEOUT_SECONDS = 30


def read_article(path: Path) -> str:
    """Returns the article in the saved page `path`, or "" if it has none."""
    with sources.open_bytes(path) as stream:
        is_archive = sources.get_file_format(path) in _MHTML_SUFFIXES
        return _extract_body(_read_mhtml(path, stream) if is_archive else stream.read(MAX_PAGE_BYTES + 1), path)


def fetch_article(url: str) -> str:
    """Downloads the page at `url`, and returns its article, or "" if it has none."""
    content, deadline = io.BytesIO(), time.monotonic() + _TIMEOUT_SECONDS
    try:
        with open_url(url, _TIMEOUT_SECONDS) as response:
            if "html" not in response.headers.get("Content-Type", "text/html"):
                raise UserError(f"{url} is not a web page. Download it, and pass the file.")
            while content.tell() <= MAX_PAGE_BYTES and content.write(response.read1(2**16)):
                if time.monotonic() > deadline:
                    raise TimeoutError("timed out")
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise UserError(f"{url} could not be fetched ({error}). Save the page in a browser, and pass it.") from None
    return _extract_body(content.getvalue(), url)


def _read_mhtml(path: Path, stream: IO[bytes]) -> bytes | str:
    # The page comes first. The rest of a large archive is images.
    message = email.message_from_bytes(stream.read(4 * MAX_PAGE_BYTES), policy=email.policy.default)
    part = next((part for part in message.walk() if part.get_content_type() == "text/html"), None)
    if part is None:
        raise UserError(f"{path} is not an MHTML archive with an HTML part. Save the page again.", "damaged_file")
    try:
        # Chrome names no charset in the MIME header, and leaves it to the markup.
        page: bytes | str = part.get_content() if part.get_content_charset() else part.get_payload(decode=True)  # type: ignore[assignment]
    except LookupError as error:
        raise UserError(f"{path} cannot be decoded ({error}). Save the page again as HTML.", "damaged_file") from None
    return page


def _extract_body(page: bytes | str, name: object) -> str:
    # trafilatura is slow to import, and few commands need it.
    import trafilatura

    if len(page) > MAX_PAGE_BYTES:
        raise UserError(
            f"{name} is over {MAX_PAGE_BYTES:,} bytes. Paste its article into a text file.",
            "file_too_large",
            limit=MAX_PAGE_BYTES,
        )
    body: str = trafilatura.extract(page, include_comments=False, include_tables=False) or ""
    if not body:
        log_about_file(name, "No article was found in %s.", level=logging.WARNING)
    return body
