"""Selects the reader for a file that holds one text among its markup: a Word document, a PDF or a saved web page."""

import sys

from fnf_tf.data.io import archives, pdfs, sources, web_pages, word_documents
from fnf_tf.utils.errors import UserError
from fnf_tf.utils.files import Path

DOCUMENT_SUFFIXES = (".docx", ".pdf", *web_pages.PAGE_SUFFIXES)

_IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".jfif", ".gif", ".webp", ".avif", ".heic", ".bmp", ".tif", ".tiff", ".svg")
# Some of these would decode as text.
_UNSUPPORTED_SUFFIXES = (
    *(".doc", ".docm", ".odt", ".rtf", ".pages", ".epub", ".webarchive", ".ppt", ".pptx", ".odp", ".numbers"),
    *(".tar", ".tgz", ".7z", ".rar", ".arrow", ".feather", ".mp3", ".m4a", ".wav", ".mp4", ".mov", ".webm"),
    *(".css", ".js", ".url", ".lnk", ".webloc", ".gdoc", ".gsheet"),
)


def is_document(path: Path) -> bool:
    """Returns whether `path` is named like a file that `read_document` reads."""
    return sources.get_file_format(path) in DOCUMENT_SUFFIXES


def read_document(path: Path, max_characters: int = sys.maxsize) -> str:
    """Returns the text of `path`, or "" if it has none. A text of over `max_characters` may be incomplete."""
    file_format = sources.get_file_format(path)
    if file_format == ".pdf":
        return pdfs.read_pdf(path, max_characters)
    return word_documents.read_docx(path) if file_format == ".docx" else web_pages.read_article(path)


def check_supported(path: Path) -> None:
    """Raises if `path` is named like a file that no reader takes."""
    archives.check_not_nested(path)
    file_format = sources.get_file_format(path)
    if file_format in _IMAGE_SUFFIXES:
        raise UserError(f"{path} is an image, not text. Run OCR on it first, or type its text.", "image_file")
    if file_format in _UNSUPPORTED_SUFFIXES:
        raise UserError(
            f"{path} is in a format that fnf does not read. Save it as .docx, .pdf, .xlsx, .csv, .txt or .zip.",
            "unsupported_format",
            suffix=file_format,
        )
