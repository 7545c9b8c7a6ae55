"""Reads the text layer of a PDF."""

import json
import logging
import subprocess
import sys
import threading

from fnf_tf.data.io import pdf_text, sources
from fnf_tf.data.io.errors import create_damage_error, create_password_error
from fnf_tf.data.io.virtual_paths import get_limits, get_warnings, log_about_file
from fnf_tf.utils.errors import UserError
from fnf_tf.utils.files import Path

_TIMEOUT_SECONDS = 30
_MAX_MEMORY_BYTES = 1_000_000_000
_PDFIUM_LOCK = threading.Lock()


def read_pdf(path: Path, max_characters: int) -> str:
    """Returns a line for each paragraph of `path`. Pages past `max_characters` may be left unread."""
    content = sources.read_bytes(path)
    if get_limits(path).is_upload:
        extraction = _extract_in_subprocess(path, content, max_characters)
    else:
        with _PDFIUM_LOCK:
            extraction = pdf_text.extract_text(content, max_characters)
    if extraction.error:
        raise create_password_error(path) if extraction.error == "password" else create_damage_error(path, "a PDF")
    if not extraction.text or len(extraction.scanned_pages) > extraction.page_count / 2:
        extent = " on most of its pages" if 0 < len(extraction.scanned_pages) < extraction.page_count else ""
        raise UserError(
            f"{path} has no text layer{extent}, like a scan. Run OCR on it first, or type its text.", "no_text_layer"
        )
    if extraction.scanned_pages:
        pages = ", ".join(map(str, extraction.scanned_pages))
        warning = UserError(f"these pages are pictures, whose text is not read: {pages}.", "scanned_pages", pages=pages)
        log_about_file(path, "%s: %s", warning, level=logging.WARNING)
        get_warnings(path).append((str(path), warning))
    return extraction.text


def _extract_in_subprocess(path: Path, content: bytes, max_characters: int) -> pdf_text.Extraction:
    """PDFium has no limit on what a stream inflates to, and a crash in it would end the server."""
    # -P keeps this directory's modules from shadowing the standard library's.
    command = [sys.executable, "-P", pdf_text.__file__, str(max_characters), str(_MAX_MEMORY_BYTES)]
    try:
        result = subprocess.run(command, input=content, capture_output=True, timeout=_TIMEOUT_SECONDS, check=True)
    except (subprocess.TimeoutExpired, subprocess.CalledProcessError):
        raise UserError(
            f"{path} takes over {_TIMEOUT_SECONDS} seconds or {_MAX_MEMORY_BYTES:,} bytes to read. Paste its text.",
            "too_complex",
        ) from None
    return pdf_text.Extraction(*json.loads(result.stdout))
