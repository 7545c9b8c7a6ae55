"""The page's tab for one article."""

import datetime
import re

import pytest
from playwright.sync_api import expect

from fnf_tf.data.io.errors import FILE_ERROR_PARAMETERS
from tests.data.office_files import create_docx, create_pdf
from tests.serving.pages import CAVEAT, FAKE, REAL, SCRIPT, check_article, click_button, download_file
from tests.support import ROOT

pytestmark = pytest.mark.xdist_group("detector")


def test_passages_are_highlighted_copied_saved_and_printed_in_full(page, detector, tmp_path):
    text = f"😀 {FAKE} Nagulat si Niño 👨\u200d👩\u200d👧 at si Pen\u0303a sa {SCRIPT} na ito.\n\n😀 {REAL} {FAKE}"
    (expected,) = detector.predict(text, explain=True)
    passages = [passage.text for passage in expected.passages]
    assert max(passage.start for passage in expected.passages) > text.rindex("😀")
    page.clock.set_fixed_time(datetime.datetime(2026, 3, 4, 12))
    check_article(page, text)
    expect(page.locator("#article-result")).to_be_focused()
    expect(page.locator(".card h2")).to_be_in_viewport()
    marks = page.locator("mark").evaluate_all("all => all.map(mark => [+mark.dataset.rank, mark.textContent])")
    assert sorted(marks) == list(map(list, enumerate(passages, 1)))
    assert page.locator(".article-text").text_content() == text
    verdict = page.locator(".card h2").text_content()[1:]
    required = [verdict, "% probability", *passages, CAVEAT, "version 1 of the model", "March 4, 2026"]

    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.evaluate("() => { window.clipboard = navigator.clipboard }")
    # The second pass is over plain HTTP, where navigator.clipboard is undefined.
    for script in ("", "delete Navigator.prototype.clipboard"):
        page.evaluate(f"clipboard.writeText('').then(() => {{ {script} }})")
        click_button(page, "Copy as text")
        expect(page.locator(".card")).to_contain_text("Copied.")
        copied = page.evaluate("clipboard.readText()")
        assert [part for part in required if part not in copied] == []

    report, requests = page.context.new_page(), []
    report.on("request", lambda request: requests.append(request.url))
    report.goto(download_file(page, "Save report", tmp_path).as_uri())
    assert len(requests) == 1 and not report.locator("script, img, button").count()
    is_clipped = "node => node.scrollHeight > node.clientHeight"
    assert page.locator(".article-text").evaluate(is_clipped)
    page.emulate_media(media="print")
    for view in (report, page):
        visible_text = view.locator("main").inner_text()
        assert [part for part in [*required, text] if part not in visible_text] == [] and "Copy" not in visible_text
        assert not view.locator(".article-text").evaluate(is_clipped)
    page.emulate_media(media="screen")
    page.get_by_label("Paste the whole article").press("a")
    expect(page.locator(".card")).to_have_count(0)


@pytest.mark.parametrize("page", [1280], indirect=True)
def test_examples_and_short_posts_are_explained_in_both_languages(page):
    check_article(page, "Libre na raw ang kuryente simula bukas.")
    expect(page.locator(".card")).to_contain_text(
        re.compile("cannot judge a single claim.*What to do next.*fact check")
    )
    expect(page.get_by_role("button", name="Real news")).to_have_count(0)
    for example, verdict in (("Flood", "mainstream news"), ("Viral", "flagged sites"), ("in English", "Uncertain")):
        click_button(page, example)
        expect(page.locator(".card h2")).to_contain_text(verdict)
    expect(page.locator(".card")).to_contain_text("another language")
    expect(page.locator(".probability")).to_have_count(0)
    click_button(page, "Filipino")
    expect(page.locator(".card h2")).to_contain_text("Hindi tiyak")
    assert page.locator("html").get_attribute("lang") == "fil"

    row = {"verdict": "uncertain", "reason": "unreliable_model", "label": "fake"}
    row |= {"classes": ["fake", "real"], "probabilities": [0.9, 0.1]}
    page.route("**/v1/**", lambda route: route.fulfill(json={"predictions": [row]}))
    click_button(page, "Ulat sa baha")
    expect(page.locator(".card")).to_contain_text("kaysa sa panghuhula")
    expect(page.locator(".probability")).to_have_count(0)
    row |= {"verdict": "fake", "reason": ""}
    check_article(page, " ".join(FAKE.split()[:45]))
    expect(page.locator(".card")).to_contain_text(re.compile("posibilidad.*Maikling post ito.*susunod na gagawin"))


def test_a_request_shows_progress_times_out_and_is_retried(page):
    page.clock.install()
    page.route("**/*:predict", lambda route: None)
    check_article(page, REAL)
    expect(page.get_by_role("progressbar", name="Checking the article")).to_be_in_viewport()
    page.clock.fast_forward(35_000)
    expect(page.get_by_role("alert")).to_contain_text("taking too long")
    expect(page.get_by_role("alert")).to_be_in_viewport(ratio=1)
    page.route("**/*:predict", lambda route: route.abort())
    click_button(page, "Try again")
    expect(page.get_by_role("alert")).to_contain_text("not answering")
    expect(page.locator("#article")).to_have_value(REAL)
    page.unroute("**/*:predict")
    click_button(page, "Try again")
    expect(page.locator(".probability")).to_be_visible()
    expect(page.get_by_role("alert")).to_have_count(0)


def test_a_document_is_one_article_and_the_typed_text_is_kept(page, tmp_path):
    create_docx([REAL]).save(tmp_path / "balita.docx")
    page.locator("#article").fill("Aking tala")
    page.get_by_label("Open a document").set_input_files(tmp_path / "balita.docx")
    expect(page.locator(".card .source")).to_have_text("balita.docx")
    expect(page.locator("#article")).to_have_value(REAL)
    click_button(page, "Bring back my text")
    expect(page.locator("#article")).to_have_value("Aking tala")
    (tmp_path / "kopya.pdf").write_bytes(create_pdf([None]))
    page.get_by_label("Open a document").set_input_files(tmp_path / "kopya.pdf")
    expect(page.get_by_role("alert")).to_contain_text("kopya.pdf: This is a scan")
    (tmp_path / "ulat.pdf").write_bytes(create_pdf([["Walang pasok bukas."], None]))
    page.get_by_label("Open a document").set_input_files(tmp_path / "ulat.pdf")
    expect(page.locator("#article")).to_have_value(re.compile("^Walang pasok bukas"))
    expect(page.locator("#article-warnings")).to_have_text(re.compile(r"ulat.pdf: These pages are pictures.*: 2\."))


def read_placeholders(name):
    source = (ROOT / "fnf_tf" / "serving" / "page" / name).read_text("utf-8")
    assert not re.search(r"--\w", source), "A message names a command-line flag."
    messages = re.findall(r'^  (\w+): "(.*)",$', source, re.MULTILINE)
    return {key: set(re.findall(r"\{(\w+)", message)) for key, message in messages}


def test_both_languages_have_every_message_and_every_file_error():
    for name in ("messages", "errors"):
        placeholders = read_placeholders(f"{name}.en.js")
        assert placeholders == read_placeholders(f"{name}.fil.js") and len(placeholders) > 30
    for code, parameters in FILE_ERROR_PARAMETERS.items():
        assert placeholders[code] <= set(parameters)
