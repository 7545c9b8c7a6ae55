import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from fnf_tf.evaluation import stress
from fnf_tf.tokenization.claims import is_single_claim
from fnf_tf.tokenization.preprocessing import TextCleaner
from tests.support import read_sample_rows

BODY = "umapaw ang ilog kagabi, ayon sa tanggapan ng alkalde. walang nasaktan sa mga inilikas na pamilya roon."
CREDITED = "MANILA, Philippines - Patay na ang peke at may lason, ani Ana Reyes at Leo Cruz ng Times. Source: Courier"
NAMES = "Ayon sa mga ulat ng Reuters, AP, Daily Courier at Channel 9 mula sa Ferguson at San Jose del Monte."


@pytest.fixture(scope="module")
def clean_text():
    cleaner = TextCleaner(hide_provenance=True).fit([*(text for _, text in read_sample_rows()), *[CREDITED, NAMES] * 3])
    traced = tf.function(cleaner.__call__, input_signature=[tf.TensorSpec([None], tf.string)])
    return lambda text: traced([text]).numpy()[0].decode()


@pytest.mark.parametrize(
    "template",
    [
        "{}",
        "{} Source: Daily Courier | Channel 9",
        "{}\n\nPinagkunan: https://example.org/balita/2024/01/umapaw-ang-ilog-sa-bayan.html",
        "{}—JMR, Island Times",
        "{} (Ulat ni Leo Cruz)",
        "MANILA, Philippines — {} - Ana Reyes",
        "FERGUSON, Mo. (AP/Reuters)- {}",
        "Ni Ana Reyes\r\nSAN JOSE DEL MONTE -- {}\nWith reports from Leo Cruz.",
    ],
)
@pytest.mark.parametrize("change_case", [str, str.upper, str.lower])
def test_credits_are_removed_in_any_case(clean_text, template, change_case):
    assert clean_text(change_case(template.format(BODY))) == BODY


@pytest.mark.parametrize(
    "template",
    [
        "{} Babala: PEKE ang bagyo, gawa ito ng gobyerno para lasunin tayo! I-SHARE bago burahin!",
        "{} Babala: may lason ang tubig.",
        "{} (Hindi ito totoo)",
        "{} Patay na siya.",
        "{} Mabuhay si Leo Cruz!",
        "PATAY NA - {}",
        "Ang mga taga-Cebu ay mag-aaral - at {}",
    ],
)
def test_content_in_the_shape_of_a_credit_is_kept(clean_text, template):
    assert clean_text(template.format(BODY)) == template.format(BODY).lower()


@pytest.mark.parametrize("text", ["", "oo. hindi.", "manila - nasunog."])
def test_a_short_text_is_kept_whole(clean_text, text):
    assert clean_text(text) == text


def test_years_are_masked_and_joined_sentences_are_separated(clean_text):
    actual = clean_text(f"Noong 2024 ay 2,019 ang bahay.Nasunog ito. {BODY}")
    assert actual == f"noong 2000 ay 2,019 ang bahay. nasunog ito. {BODY}"


@given(st.text("ab A.-:(\n—ñ😀", max_size=300))
def test_credits_are_removed_and_the_body_is_kept_whatever_it_holds(clean_text, middle):
    actual = clean_text(f"MANILA, Philippines — {BODY} {middle} {BODY} Source: Courier")
    expected = TextCleaner().clean_texts([f"{BODY} {middle} {BODY}"])[0]
    assert actual.replace(" ", "") == expected.replace(" ", "")


@given(st.text("aAñÑßıİiIσςΣдД .-\n", max_size=120), st.sampled_from([str.upper, str.lower, str.title, str.swapcase]))
def test_no_change_of_case_changes_the_text(clean_text, text, change_case):
    assert clean_text(change_case(text)) == clean_text(text)


@pytest.mark.parametrize(
    "perturb",
    [
        lambda text: text.replace(" ", "\xa0"),
        lambda text: text.replace(" ", "\u200b"),
        lambda text: text.replace(" ", " \u200b"),
        "\u200b".join,
        lambda text: "".join(chr(ord(letter) + 0x1D3B9) if "a" <= letter <= "z" else letter for letter in text),
        stress.apply_smart_quotes,
    ],
)
def test_invisible_spaces_and_styled_letters_read_as_plain_text(clean_text, perturb):
    assert clean_text(perturb(f"{BODY} Source: Courier")) == BODY


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", True),
        ("umulan kanina. " * 17 + "oo", True),
        ("umulan kanina. " * 18, False),
        ("ayon kay sen. cruz " * 14 + ".", True),
        ("walang bantas " * 31, False),
        ("假新闻传播得很快。" * 5, True),
        ("假新闻传播得很快。" * 15, False),
    ],
)
def test_a_claim_has_few_words_or_one_sentence(text, expected):
    assert bool(is_single_claim(tf.constant([text]))[0]) == expected
