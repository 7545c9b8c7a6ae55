"""The stress tests: perturbations of an article, and the result that each should have.

They use the article's own words, so they apply to any language. Only the added datelines, bylines and source lines
are fixed strings.
"""

import itertools
import re
import unicodedata
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import regex

from fnf_tf.tokenization.plain import split_sentences

# Takes an article and its index in the sample, which selects among variants.
Perturbation = Callable[[str, int], str]

_PREFIX_WORDS = 40
_HEADLINE_WORDS = 8
_SINGLE_SENTENCE_MAX_WORDS = 35
# A last sentence this short, with no closing punctuation, is treated as a byline or a source line.
_CREDIT_MAX_WORDS = 10
# In scripts that are written without spaces, two characters count as a word.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"
_WORD = regex.compile(rf"(?:(?=[{_UNSPACED}])\X){{1,2}}\p{{P}}*|[^\s{_UNSPACED}]+")
_LABELLED_SUFFIX = re.compile(r"\s+\w+ ?:\s[^.!?]{0,120}$")
_DATELINE = re.compile(r"^[^.!?\n]{2,40}?\s[-–—]+\s+")
# The outlets and people are invented.
_SOURCE_LINES = (" Source: Daily Courier", "\nSources: Star | Channel 9", " (via Island Times)", "\nVia Metro Radio.")
_DATELINES = ("MANILA, Philippines — ", "SAN ISIDRO (Wire) - ", "By Ana Reyes\nPORT CITY -- ")
_BYLINES = (" — JMR, Island Times", " (Ana Reyes)", "\nWith reports from Leo Cruz and Mia Tan.")
_TO_TYPESET = ((r'(^|[\s(])"', r"\1“"), ('"', "”"), ("'", "’"), (" - ", " — "), (r"\.\.\.", "…"), (r"(\d) ", "\\1\xa0"))
_TO_PLAIN = str.maketrans("“”‘’—–", "\"\"''--")
# Unicode has bold forms of Latin letters, Greek letters and digits.
_BOLD_CODE_POINTS = (*range(0x1D400, 0x1D434), *range(0x1D6A8, 0x1D6DB), *range(0x1D7CE, 0x1D7D8))
_TO_BOLD = {ord(unicodedata.normalize("NFKC", chr(code_point))): code_point for code_point in _BOLD_CODE_POINTS}


class StressTest(NamedTuple):
    """A perturbation and its expected result.

    Args:
        perturbation: Produces the text under test.
        baseline: Produces the text whose prediction it is compared with. Defaults to the article itself.
        expects_uncertain: If true, the verdict should become uncertain. Otherwise the label should not change.
    """

    perturbation: Perturbation
    baseline: Perturbation = lambda text, _: text
    expects_uncertain: bool = False


def apply_perturbation(texts: Sequence[str], perturbation: Perturbation) -> list[str]:
    return [perturbation(text, index) for index, text in enumerate(texts)]


def remove_credits(text: str, _: int = 0) -> str:
    """Removes a dateline, and a trailing source line or byline."""
    body = _DATELINE.sub("", _LABELLED_SUFFIX.sub("", text.strip()))
    sentences = split_sentences(body)
    if len(sentences) > 1 and _count_words(sentences[-1]) <= _CREDIT_MAX_WORDS and sentences[-1].rstrip()[-1].isalnum():
        body = body[: body.rindex(sentences[-1])].rstrip()
    return body or text


def keep_first_words(text: str, _: int = 0) -> str:
    return " ".join(_truncate_words(remove_credits(text), _PREFIX_WORDS).split())


def keep_first_sentences(text: str, _: int = 0) -> str:
    """Unlike a prefix that ends mid-sentence, the result looks like a complete short article."""
    sentences = split_sentences(remove_credits(text))
    word_counts = np.cumsum([_count_words(sentence) for sentence in sentences])
    return " ".join(sentences[: 1 + np.searchsorted(word_counts, _PREFIX_WORDS)])


def keep_single_sentence(text: str, _: int = 0) -> str:
    return _truncate_words(_get_first_sentence(remove_credits(text)), _SINGLE_SENTENCE_MAX_WORDS)


def add_source_line(text: str, index: int) -> str:
    return text + _SOURCE_LINES[index % len(_SOURCE_LINES)]


def add_dateline_and_byline(text: str, index: int) -> str:
    dateline_index, byline_index = divmod(index % (len(_DATELINES) * len(_BYLINES)), len(_BYLINES))
    return _DATELINES[dateline_index] + text + _BYLINES[byline_index]


def add_headline(text: str, _: int = 0, *, upper_case: bool = False) -> str:
    """Repeats the article's first words on a line above it."""
    headline = _truncate_words(keep_single_sentence(text), _HEADLINE_WORDS)
    return f"{headline.upper() if upper_case else headline}\n{text}"


def upper_case_first_sentence(text: str, _: int = 0) -> str:
    sentence = _get_first_sentence(text)
    return text.replace(sentence, sentence.upper(), 1)


def format_as_source_line(text: str, _: int = 0) -> str:
    """Turns the first word of the last sentence into a label: "Babala sa lahat." becomes "Babala: sa lahat."."""
    body = remove_credits(text)
    sentence = (split_sentences(body) or [body])[-1]
    label = _truncate_words(sentence, 1)
    return f"{body[: body.rindex(sentence)]}{label.rstrip(',;:')}: {sentence[len(label) :].lstrip()}"


def format_as_dateline(text: str, _: int = 0) -> str:
    """Sets the first two words before a dash: "Patay na ang aktor." becomes "PATAY NA — ang aktor."."""
    body = remove_credits(text)
    prefix = _truncate_words(body, 2)
    return f"{prefix.upper()} — {body[len(prefix) :].lstrip()}"


def apply_smart_quotes(text: str, _: int = 0) -> str:
    for pattern, replacement in _TO_TYPESET:
        text = re.sub(pattern, replacement, text)
    return text


def remove_accents_and_smart_quotes(text: str, _: int = 0) -> str:
    return re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", text.translate(_TO_PLAIN)))


def shuffle_words(text: str, index: int) -> str:
    words = _WORD.findall(text)
    np.random.default_rng(index).shuffle(words)
    return " ".join(words)


def _count_words(text: str) -> int:
    return len(_WORD.findall(text))


def _truncate_words(text: str, word_count: int) -> str:
    return text[: max((word.end() for word in itertools.islice(_WORD.finditer(text), word_count)), default=0)]


def _get_first_sentence(text: str) -> str:
    return (split_sentences(text) or [text])[0]


STRESS_TESTS = {
    "first_40_words": StressTest(keep_first_words),
    "first_sentences": StressTest(keep_first_sentences),
    "source_line_added": StressTest(add_source_line),
    "dateline_and_byline_added": StressTest(add_dateline_and_byline),
    "bylines_and_sources_removed": StressTest(remove_credits),
    "content_as_source_line": StressTest(format_as_source_line, baseline=remove_credits),
    "content_as_dateline": StressTest(format_as_dateline, baseline=remove_credits),
    "lower_case": StressTest(lambda text, _: text.lower()),
    "upper_case": StressTest(lambda text, _: text.upper()),
    "title_case": StressTest(lambda text, _: _WORD.sub(lambda word: word[0].capitalize(), text)),
    "upper_case_first_sentence": StressTest(upper_case_first_sentence),
    "upper_case_headline": StressTest(lambda text, _: add_headline(text, upper_case=True), baseline=add_headline),
    "typeset_punctuation": StressTest(apply_smart_quotes),
    "plain_punctuation_no_accents": StressTest(remove_accents_and_smart_quotes),
    "no_break_spaces": StressTest(lambda text, _: text.replace(" ", "\xa0")),
    "zero_width_spaces": StressTest(lambda text, _: _WORD.sub("\\g<0>\u200b", text)),
    "bold_letters": StressTest(lambda text, _: text.translate(_TO_BOLD)),
    "words_shuffled": StressTest(shuffle_words, expects_uncertain=True),
    "five_words": StressTest(lambda text, _: _truncate_words(text, 5), expects_uncertain=True),
    "single_sentence": StressTest(keep_single_sentence, expects_uncertain=True),
}
