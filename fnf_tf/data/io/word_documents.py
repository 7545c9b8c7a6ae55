"""Extracts the text of a .docx file."""

import io
from collections.abc import Iterator
from typing import Any

from fnf_tf.data.io import archives, office_xml, sources
from fnf_tf.data.io.errors import create_damage_error
from fnf_tf.utils.errors import UserError
from fnf_tf.utils.files import Path

_EXPECTED = "a Word document"
_WORD = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
# A text box is stored twice, the second time as a fallback. Tracked changes keep what was deleted or moved.
_IGNORED_TAGS = (
    "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback",
    f"{_WORD}del",
    f"{_WORD}moveFrom",
)


def read_docx(path: Path) -> str:
    """Returns a line for each paragraph, with tracked changes accepted, and without headers, notes or comments."""
    import docx

    content = sources.read_bytes(path)
    package = archives.open_package(path, content, _EXPECTED)
    try:
        office_xml.check_text_length(path, package, office_xml.find_main_part(package), "p")
        body = docx.Document(io.BytesIO(content)).element.body
        text = "\n".join(filter(None, map(str.strip, _iterate_paragraphs(body))))
    except (*office_xml.PARSE_ERRORS, AttributeError):
        raise create_damage_error(path, _EXPECTED) from None
    if not text and next(body.iter(f"{_WORD}drawing", f"{_WORD}pict"), None) is not None:
        raise UserError(f"{path} has pictures but no text, like a scan. Run OCR on it first.", "no_text_layer")
    return text


def _iterate_paragraphs(body: Any) -> Iterator[str]:
    # `Document.paragraphs` and `Paragraph.text` omit tables, text boxes, content controls and tracked insertions.
    for element in list(body.iter(*_IGNORED_TAGS)):
        element.clear()
    for paragraph in body.iter(f"{_WORD}p"):
        runs = (run for run in paragraph.iter(f"{_WORD}r") if next(run.iterancestors(f"{_WORD}p")) is paragraph)
        yield "".join(run.text for run in runs if not _is_hidden(run))


def _is_hidden(run: Any) -> bool:
    flag = run.find(f"{_WORD}rPr/{_WORD}vanish")
    return flag is not None and flag.val
