"""Turns a MediaWiki page's markup into its prose, in any language."""

import html
from collections.abc import Iterator

import mwparserfromhell
import regex
from mwparserfromhell import nodes
from mwparserfromhell.wikicode import Wikicode

_INLINE_TAG = regex.compile(
    "b|i|u|s|em|strong|small|big|sub|sup|span|font|abbr|cite|q|var|tt|code|nowiki|p|div|center|blockquote|poem"
)
_LIST_TAGS = frozenset(("li", "dt", "dd"))
# The parser fails on these if they contain unbalanced markup, so they are removed first.
_COMMENTS_AND_NOTES = regex.compile(r"<!--.*?-->|<ref\b[^>]*/\s*>|<ref\b[^>]*>.*?</ref\s*>", regex.S | regex.I)
_TABLE_BOUNDARY = regex.compile(r"[\s:]*(?:(\{\|)|\|\}(?!\}))")
_LANGUAGE_CODE = regex.compile(r"[a-z]{2,3}(-[a-z]+)*|simple")
# Every wiki accepts the English names as well as its own.
_ENGLISH_NAMESPACES = frozenset(("file", "image", "media", "category"))
_RESIDUAL_MARKUP = regex.compile(
    r"\{\{|\}\}|\[\[|\]\]|\{\||\|\}|\|\||</?[a-zA-Z][^>]*>|^[|!*#:;=]|==|https?://|\w+ *= *\""
)
# What remains where a template held a pronunciation or a date.
_CLEANUP_RULES = (
    (regex.compile(r"'{2,}|__[\p{Lu}_]+__"), ""),
    (regex.compile(r"(?<=\()[\s,;:]+|[\s,;:]+(?=\))"), ""),
    (regex.compile(r" *\(\)| +(?=[,.](?: |$))"), ""),
    (regex.compile(r"\s+"), " "),
)
_ENDS_SENTENCE = regex.compile(r"\p{Sentence_Terminal}")
# Thai marks no sentence ends, so a long line is prose without one.
_MIN_UNPUNCTUATED_LENGTH = 100


def extract_prose(markup: str, namespaces: frozenset[str] = frozenset()) -> str:
    """Returns a page's paragraphs, one in each line.

    Args:
        markup: The page's wikitext.
        namespaces: The lower-case names of the namespaces whose links are removed, such as files and categories.
    """
    markup = _remove_tables(_COMMENTS_AND_NOTES.sub("", markup))
    text = "".join(
        _iterate_text(mwparserfromhell.parse(markup, skip_style_tags=True), namespaces | _ENGLISH_NAMESPACES)
    )
    paragraphs = []
    for line in text.splitlines():
        for pattern, replacement in _CLEANUP_RULES:
            line = pattern.sub(replacement, line).strip()
        if (_ENDS_SENTENCE.search(line) or len(line) >= _MIN_UNPUNCTUATED_LENGTH) and not _RESIDUAL_MARKUP.search(line):
            paragraphs.append(line)
    return "\n".join(paragraphs)


def _remove_tables(markup: str) -> str:
    kept, depth = [], 0
    for line in markup.splitlines():
        if boundary := _TABLE_BOUNDARY.match(line):
            depth = depth + 1 if boundary[1] else max(depth - 1, 0)
        elif line.startswith("=="):
            # A table that a template closes has no end of its own, and ends with its section at the latest.
            depth = 0
        elif not depth:
            kept.append(line)
    return "\n".join(kept)


def _iterate_text(code: Wikicode, namespaces: frozenset[str]) -> Iterator[str]:
    """Templates, headings and other node types yield nothing."""
    for node in code.nodes:
        if isinstance(node, nodes.Text):
            yield node.value
        elif isinstance(node, nodes.HTMLEntity):
            yield html.unescape(str(node))
        elif isinstance(node, nodes.Wikilink):
            prefix, colon, _ = str(node.title).strip().partition(":")
            if not (
                colon and (prefix.strip().lower() in namespaces or (not node.text and _LANGUAGE_CODE.fullmatch(prefix)))
            ):
                yield from _iterate_text(node.text or node.title, namespaces)
        elif isinstance(node, nodes.ExternalLink) and node.title:
            yield from _iterate_text(node.title, namespaces)
        elif isinstance(node, nodes.Tag):
            tag = str(node.tag).lower()
            if _INLINE_TAG.fullmatch(tag) and node.contents:
                yield from _iterate_text(node.contents, namespaces)
            else:
                # The asterisk marks the line as a list item, which is not prose.
                yield "*" if tag in _LIST_TAGS else " "
