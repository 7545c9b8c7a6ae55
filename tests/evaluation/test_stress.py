import unicodedata

import hypothesis
import pytest
from hypothesis import strategies

from fnf_tf.evaluation import stress

TAGALOG = "Patay na ang aktor. Babala sa lahat."
RUSSIAN = "Актёр умер вчера. Внимание всем жителям."
CHINESE = "演员昨天在北京的家中去世。警告所有居民。"


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("upper_case", RUSSIAN, "АКТЁР УМЕР ВЧЕРА. ВНИМАНИЕ ВСЕМ ЖИТЕЛЯМ."),
        ("title_case", "ito'y DOH na", "Ito'y Doh Na"),
        ("upper_case_first_sentence", TAGALOG, "PATAY NA ANG AKTOR. Babala sa lahat."),
        ("upper_case_headline", RUSSIAN, f"АКТЁР УМЕР ВЧЕРА.\n{RUSSIAN}"),
        ("no_break_spaces", "Oo nga", "Oo\xa0nga"),
        ("zero_width_spaces", "Oo nga", "Oo\u200b nga\u200b"),
        ("zero_width_spaces", "演员昨天", "演员\u200b昨天\u200b"),
        ("bold_letters", "Oo 1 α", "𝐎𝐨 𝟏 𝛂"),
        ("single_sentence", f"CEBU — {TAGALOG}", "Patay na ang aktor."),
        ("single_sentence", CHINESE, "演员昨天在北京的家中去世。"),
        ("five_words", CHINESE, "演员昨天在北京的家中"),
        ("content_as_source_line", f"{TAGALOG} Source: X", "Patay na ang aktor. Babala: sa lahat."),
        ("content_as_source_line", CHINESE, "演员昨天在北京的家中去世。警告: 所有居民。"),
        ("content_as_dateline", TAGALOG, "PATAY NA — ang aktor. Babala sa lahat."),
        ("typeset_punctuation", 'Sabi niya, "wala na" - \'yan.', "Sabi niya, “wala na” — ’yan."),
        ("plain_punctuation_no_accents", "“Niño” — ’yan", '"Nino" - \'yan'),
    ],
)
def test_perturbation_gives_the_expected_text(name, text, expected):
    assert stress.STRESS_TESTS[name].perturbation(text, 0) == expected


@hypothesis.given(strategies.text(strategies.characters() | strategies.sampled_from(" \n.:—演"), min_size=1))
@hypothesis.example(" \n")
def test_perturbations_accept_any_text_and_bold_letters_normalise_back(text):
    perturbed = {name: test.perturbation(text, 0) for name, test in stress.STRESS_TESTS.items()}
    assert unicodedata.normalize("NFKC", perturbed["bold_letters"]) == unicodedata.normalize("NFKC", text)
