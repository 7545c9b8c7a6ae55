"""Extracts a PDF's paragraphs with PDFium.

This file is also run as a script, from standard input to standard output, so it imports nothing from the package.
"""

import collections
import contextlib
import functools
import itertools
import json
import re
import resource
import statistics
import sys
import unicodedata
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

# A scanner's stamp or a page number is all the text that a scanned page may have.
_MAX_SCAN_CHARACTERS = 80
_MIN_SCAN_AREA_FRACTION = 0.25
# PDFium joins a word that is broken over two lines, and puts one of these in place of its hyphen.
_BREAK_HYPHENS = "\x02\ufffe"
_BROKEN_WORD = re.compile(r"(\w*)\x02(\w*)")
# Hebrew and Arabic, without their digits.
_RIGHT_TO_LEFT_WORD = re.compile("[\u0590-\u05ff\u0620-\u065f\u066e-\u06ef\u06fa-\u06ff\ufb1d-\ufdff\ufe70-\ufefc]{2,}")
_LIGATURES = {code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFB00, 0xFB07)}
# Headers and footers are in this fraction of the page's height at each end.
_MARGIN_FRACTION = 0.09
_PAGE_NUMBER = re.compile(r"\W*(?:\w+ )?\d{1,4}(?: ?(?:/|\w{2,4}) ?\d{1,4})?\W*")
# Browsers print the URL and "1/3" below a page, and the date and the title above it.
_BROWSER_FOOTER = re.compile(r"(?:https?|file)://\S+ +\d+/\d+")
_NEIGHBOUR_LINES = 3


class Extraction(NamedTuple):
    """The result of `extract_text`.

    Attributes:
        text: A line for each paragraph.
        page_count: The number of pages that were read.
        scanned_pages: The 1-based numbers of those that are a picture with little or no text.
        error: "password" or "damage" if the file cannot be read; otherwise empty.
    """

    text: str = ""
    page_count: int = 0
    scanned_pages: Sequence[int] = ()
    error: str = ""


class _Line(NamedTuple):
    text: str
    left: float
    right: float
    bottom: float
    height: float
    is_right_to_left: bool
    is_in_margin: bool


def extract_text(content: bytes, max_characters: int) -> Extraction:
    """Reads the pages of the PDF `content`, until they hold well over `max_characters`. It is not thread-safe."""
    import pypdfium2 as pdfium

    pages, scanned_pages, character_count = [], [], 0
    try:
        with contextlib.closing(pdfium.PdfDocument(content)) as document:
            for number, page in enumerate(document, 1):
                pages.append(list(_read_lines(page)))
                page_characters = sum(len(line.text) for line in pages[-1])
                if page_characters <= _MAX_SCAN_CHARACTERS and _is_picture(page):
                    scanned_pages.append(number)
                page.close()
                # The headers and footers have yet to be removed.
                if (character_count := character_count + page_characters) > 2 * max_characters:
                    break
    except pdfium.PdfiumError as error:
        return Extraction(error="password" if error.err_code == pdfium.raw.FPDF_ERR_PASSWORD else "damage")
    return Extraction(_join_lines(_remove_headers(pages)), len(pages), scanned_pages)


def _read_lines(page: Any) -> Iterator[_Line]:
    import pypdfium2 as pdfium

    text_page, (_, page_bottom, _, page_top) = page.get_textpage(), page.get_bbox()
    margin = _MARGIN_FRACTION * (page_top - page_bottom)
    # The offsets in `get_text_range` are not always the indexes that the boxes have.
    codes = (pdfium.raw.FPDFText_GetUnicode(text_page.raw, index) for index in range(text_page.count_chars()))
    characters = "".join(chr(code) if 0 < code <= sys.maxunicode else " " for code in codes)
    characters = _RIGHT_TO_LEFT_WORD.sub(functools.partial(_restore_order, text_page), characters)
    for match in re.finditer(rf"\S[^\r\n{_BREAK_HYPHENS}]*[{_BREAK_HYPHENS}]?", characters):
        text = match[0].rstrip()
        first, last = (
            text_page.get_charbox(index, loose=True) for index in (match.start(), match.start() + len(text) - 1)
        )
        # A character beyond the BMP may come as two surrogates.
        text = text.encode("utf_16", "surrogatepass").decode("utf_16", "replace")
        yield _Line(
            text.translate(_LIGATURES).replace("\ufffe", "\x02"),
            left=min(first[0], last[0]),
            right=max(first[2], last[2]),
            bottom=first[1],
            height=first[3] - first[1],
            is_right_to_left=last[0] < first[0],
            is_in_margin=not page_bottom + margin < (first[1] + first[3]) / 2 < page_top - margin,
        )


def _restore_order(text_page: Any, word: re.Match[str]) -> str:
    """PDFium reverses some right-to-left words of Chromium's, and in other files the letters of a ligature."""
    lefts = [text_page.get_charbox(index, loose=True)[0] for index in range(*word.span())]
    if lefts[0] < lefts[-1]:
        return word[0][::-1]
    groups = itertools.groupby(zip(lefts, word[0], strict=True), key=lambda pair: pair[0])
    glyphs = ("".join(character for _, character in group) for _, group in groups)
    return "".join(glyph[::-1] if glyph.isalpha() else glyph for glyph in glyphs)


def _is_picture(page: Any) -> bool:
    import pypdfium2 as pdfium

    boxes = (image.get_bounds() for image in page.get_objects([pdfium.raw.FPDF_PAGEOBJ_IMAGE]))
    area = sum((right - left) * (top - bottom) for left, bottom, right, top in boxes)
    return area >= _MIN_SCAN_AREA_FRACTION * page.get_width() * page.get_height()


def _remove_headers(pages: Sequence[Sequence[_Line]]) -> list[_Line]:
    """Drops the lines in the margins that recur on most pages, number the page, or are a browser's."""

    def get_key(line: _Line) -> tuple[str, int]:
        return re.sub(r"\d+", "0", line.text), round(line.bottom)

    counts = collections.Counter(key for page in pages for key in {get_key(line) for line in page if line.is_in_margin})
    kept = []
    for page in pages:
        footers = [line for line in page if line.is_in_margin and _BROWSER_FOOTER.fullmatch(line.text)]
        header = max(page, key=lambda line: line.bottom) if footers else None
        for line in page:
            is_recurring = counts[get_key(line)] > max(1, len(pages) / 3)
            if not (
                line.is_in_margin and (is_recurring or line in (header, *footers) or _PAGE_NUMBER.fullmatch(line.text))
            ):
                kept.append(line)
    return kept


def _join_lines(lines: Sequence[_Line]) -> str:
    """A PDF has no paragraphs, and a line break inside a sentence would end it."""
    pitches = [pitch for above, below in itertools.pairwise(lines) if (pitch := above.bottom - below.bottom) > 1]
    line_pitch = statistics.quantiles(pitches, method="inclusive")[0] if len(pitches) > 1 else sum(pitches)
    parts = []
    for index, line in enumerate(lines):
        neighbours = lines[max(index - _NEIGHBOUR_LINES, 0) : index + _NEIGHBOUR_LINES + 1]
        is_wrapped = index + 1 < len(lines) and _is_wrapped(line, lines[index + 1], neighbours, line_pitch)
        is_glued = line.text.endswith("\x02") or (is_wrapped and re.search(r"\w[-–—]$", line.text))
        parts += [line.text, "" if is_glued else " " if is_wrapped else "\n"]
    text = "".join(parts).strip()
    words = set(re.findall(r"\w+", text))
    # A typesetter's hyphen cannot be told from that of "mag-aral", unless the word also occurs whole.
    return _BROKEN_WORD.sub(lambda match: ("" if match[1] + match[2] in words else "-").join(match.groups()), text)


def _is_wrapped(line: _Line, following: _Line, neighbours: Sequence[_Line], line_pitch: float) -> bool:
    if following.text[0].islower():
        return True
    if line.bottom - following.bottom > 1.25 * line_pitch or abs(line.height - following.height) > 0.2 * line.height:
        return False
    column = [other for other in neighbours if other.left <= line.right and other.right >= line.left]
    if line.is_right_to_left:
        free_width = line.left - min(other.left for other in column)
    else:
        free_width = max(other.right for other in column) - line.right
    # A line was wrapped if the next word would not have fitted. Its width is estimated, with room for capitals.
    character_width = (following.right - following.left) / len(following.text)
    return free_width < (1.2 * len(following.text.split()[0]) + 2) * character_width


if __name__ == "__main__":
    character_limit, memory_limit = map(int, sys.argv[1:])
    # macOS refuses this limit.
    with contextlib.suppress(ValueError):
        resource.setrlimit(resource.RLIMIT_DATA, (memory_limit, memory_limit))
    json.dump(extract_text(sys.stdin.buffer.read(), character_limit), sys.stdout)
