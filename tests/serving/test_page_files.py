"""The page's tab for spreadsheets and archives, and its marks."""

import re

import openpyxl
import pytest
from playwright.sync_api import expect

from fnf_tf import Detector
from fnf_tf.config.tables import TableOptions
from fnf_tf.data.labelled.reading import read_labelled
from fnf_tf.utils.files import Path
from tests.data.office_files import create_zip
from tests.servers import read_metric, run_fnf_serve, run_tf_serving_stand_in, write_stub_detector
from tests.serving.pages import (
    CAVEAT,
    FAKE,
    REAL,
    SCRIPT,
    click_button,
    download_file,
    intercept_batches,
    open_page,
    read_csv,
    upload_file,
)
from tests.support import write_table

pytestmark = pytest.mark.xdist_group("detector")


def test_a_table_is_sorted_downloaded_and_left_by_opening_a_row(page, detector, tmp_path):
    rows = [("=cmd()", FAKE), ("-5", f"{REAL[:60]} <script>alert(1)</script> {REAL}"), ("walang laman", "")]
    path = write_table(tmp_path / "<img src=x onerror=alert(1)>.csv", rows, ["note", "Article"])
    page.locator("#article").fill("Aking tala")
    page.get_by_role("tab", name="One article").press("ArrowRight")
    page.get_by_label("Choose a file").set_input_files(path)
    expect(page.locator("#summary")).to_have_text("Checked 3 of 3 articles.")
    expect(page.locator("#file-name")).to_have_text(path.name)
    expect(page.locator("#rows tr").nth(1)).to_contain_text("<script>")
    for first_row in ("2", "4"):
        page.get_by_role("button", name="Style of flagged sites").press("Enter")
        expect(page.locator("#rows td").first).to_have_text(first_row)
    saved = read_csv(download_file(page, "Download .csv", tmp_path))
    assert [row["note"] for row in saved[:2]] == ["'=cmd()", "-5"]
    assert [row["fnf_verdict"] for row in saved] == [
        result.verdict for result in detector.predict(row[1] for row in rows)
    ]
    assert [saved[2][f"fnf_{name}"] for name in ("label", "probability_fake", "caveat")] == ["", "", CAVEAT]
    cell = openpyxl.load_workbook(download_file(page, "Download .xlsx", tmp_path)).active["A2"]
    assert (cell.value, cell.data_type) == ("=cmd()", "s")

    page.locator("#rows .excerpt button").nth(1).press("Enter")
    expect(page.locator(".card .source")).to_contain_text("row 3")
    click_button(page, "Next row")
    expect(page.locator(".card .source")).to_contain_text("row 2")
    click_button(page, "Filipino")
    page.go_back()
    expect(page.locator("#rows .excerpt button").last).to_be_focused()
    expect(page.locator("#rows .excerpt button").last).to_be_in_viewport()
    assert page.url.endswith("#fil")
    page.go_forward()
    click_button(page, "Sa talaan")
    expect(page.locator("#results")).to_be_visible()
    expect(page.locator("#article")).to_have_value("Aking tala")


def test_a_sheet_and_columns_are_picked_and_the_workbook_is_kept(page, detector, tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.title = "Lunes"
    workbook.active.append(["Claim", "Kuwento, buo", "Bilang"])
    workbook.active.append(["Libre ang kuryente", FAKE, "=1+1"])
    other_sheet = workbook.create_sheet("Martes <b>")
    for row in (["n", "kuwento"], [1, REAL], [2, REAL]):
        other_sheet.append(row)
    workbook.save(tmp_path / "linggo.xlsx")
    upload_file(page, tmp_path / "linggo.xlsx")
    expect(page.locator("#choice")).to_contain_text("“Claim”, in the sheet “Lunes”")
    expect(page.locator("#first-rows td.chosen")).to_have_text("Libre ang kuryente")
    page.get_by_label("Text column").focus()
    page.get_by_label("Text column").select_option("Kuwento, buo")
    expect(page.locator("#rows .excerpt")).to_contain_text(FAKE[:40])
    expect(page.get_by_label("Text column")).to_be_focused()
    page.get_by_label("Joined with").select_option("Claim")
    expect(page.locator("#choice")).to_contain_text("“Kuwento, buo” and “Claim”")
    expect(page.locator("#summary")).to_have_text("Checked 1 of 1 articles.")
    saved = openpyxl.load_workbook(download_file(page, "Download .xlsx", tmp_path))
    assert saved.sheetnames == workbook.sheetnames and saved["Lunes"]["C2"].value == "=1+1"
    (expected,) = detector.predict(f"{FAKE}\nLibre ang kuryente")
    assert [cell.value for cell in saved["Lunes"]["D"]] == ["fnf_verdict", expected.verdict]
    page.get_by_label("Sheet", exact=True).select_option("Martes <b>")
    expect(page.get_by_role("alert")).to_contain_text("Which column has the articles?")
    expect(page.get_by_role("alert")).to_be_in_viewport(ratio=1)
    page.get_by_label("Text column").select_option("kuwento")
    expect(page.locator("#summary")).to_have_text("Checked 2 of 2 articles.")


def test_unreadable_files_are_named_and_explained_in_both_languages(page, tmp_path):
    (tmp_path / "ipon.zip").write_bytes(create_zip({"a.txt": REAL, "b.docx": "?", "c.png": "", "d/e.txt": FAKE}))
    upload_file(page, tmp_path / "ipon.zip")
    expect(page.locator("#rows .excerpt small")).to_have_text(["ipon.zip/a.txt", "ipon.zip/d/e.txt"])
    expect(page.locator("#skipped li")).to_contain_text(["b.docx: This file is damaged", "c.png: This is a picture"])
    saved = read_csv(download_file(page, "Download .csv", tmp_path))
    assert [row["fnf_verdict"] == "skipped" for row in saved] == [False, False, True, True]
    (tmp_path / "a.xlsx").write_text("not a workbook")
    upload_file(page, tmp_path / "a.xlsx")
    expect(page.get_by_role("alert")).to_contain_text("a.xlsx: This file is damaged")
    expect(page.get_by_role("alert")).to_be_in_viewport(ratio=1)
    expect(page.locator("#skipped")).to_be_hidden()
    click_button(page, "Filipino")
    expect(page.get_by_role("alert")).to_contain_text("a.xlsx: Sira ang file")
    (tmp_path / "isa.txt").write_text(REAL, "utf-8")
    upload_file(page, tmp_path / "isa.txt")
    expect(page.locator(".card .source")).to_have_text("isa.txt")


def test_partial_results_download_even_with_no_server_and_the_job_resumes(page, tmp_path):
    intercept_batches(page, lambda route, index: route.abort() if index == 1 else route.continue_())
    upload_file(page, write_table(tmp_path / "a.csv", [(number, "Oo.") for number in range(40)], ["n", "text"]))
    expect(page.get_by_role("alert")).to_contain_text("not answering")
    expect(page.locator("#summary")).to_have_text("Checked 32 of 40 articles.")
    expected = ["too_short"] * 32 + [""] * 8
    saved = read_csv(path := download_file(page, "Download .csv", tmp_path))
    assert path.name == "a-partly-checked.csv" and [row["fnf_reason"] for row in saved] == expected
    page.route("**/spreadsheet/results", lambda route: route.abort())
    plain = read_csv(download_file(page, "Download .xlsx", tmp_path))
    assert [list(row.items())[1:] for row in plain] == [list(row.items())[1:] for row in saved]
    expect(page.locator("#download-error")).to_contain_text("plain .csv")
    click_button(page, "Try again")
    expect(page.locator("#summary")).to_have_text("Checked 40 of 40 articles.")


def test_marks_survive_a_reload_and_read_back_as_labelled_data(page, tmp_path):
    texts = [f"={REAL}", f'{FAKE}\n"Oo," aniya; {SCRIPT}', f"'- {REAL}", "Oo.", f"{REAL} Ñ"]
    outcomes = [("real", "", 0.01), ("fake", "", 0.9), ("uncertain", "low_confidence", 0.55)]
    outcomes += [("uncertain", "too_short", 0.5), ("real", "", 0.3)]
    predictions = [
        {"verdict": verdict, "reason": reason, "label": "fake" if fake > 0.5 else "real"}
        | {"classes": ["fake", "real"], "probabilities": [fake, 1 - fake]}
        for verdict, reason, fake in outcomes
    ]
    intercept_batches(page, lambda route, _: route.fulfill(json={"predictions": predictions}))
    upload_file(page, path := write_table(tmp_path / "a.csv", zip(texts), ["text"]))
    click_button(page, "Least certain first")
    expect(page.locator("#rows td:first-child")).to_have_text(["4", "6", "3", "2", "5"])
    rows = page.locator("#rows tr")
    # The second press of a button removes the mark.
    for index, name, status in (
        (0, "Real news", "Marked as real news."),
        (1, "Right", "Marked as real news."),
        (1, "Right", ""),
        (2, "Wrong", "Marked as real news."),
        (3, "Wrong", "Marked as fake news."),
    ):
        rows.nth(index).get_by_role("button", name=name, exact=True).press("Enter")
        expect(rows.nth(index).locator("[role=status]")).to_have_text(status)
    page.reload()
    click_button(page, "Viral rumour")
    click_button(page.locator(".card"), "Right")
    expect(page.locator("#mark-count")).to_have_text("Articles marked: 4.")
    example = page.locator("#article").input_value()
    upload_file(page, path)
    expect(page.locator("#rows [aria-pressed=true]")).to_have_text(["Wrong", "Wrong", "Real news"])
    marks = download_file(page, "Download marks", tmp_path)
    assert [row["text"][:2] for row in read_csv(marks)][::2] == ["''", "'="]
    actual = [(article.text, article.label) for article in read_labelled(Path(marks), TableOptions())]
    assert actual == [(texts[2], "real"), (texts[1], "real"), (texts[0], "fake"), (example, "fake")]
    click_button(page, "Delete all marks")
    click_button(page, "Yes, delete them")
    expect(page.locator("#rows [aria-pressed=true]")).to_have_count(0)
    page.reload()
    expect(page.locator("#mark-count")).to_contain_text("None yet")


def test_a_remote_backend_gives_its_metadata_classes_and_one_version_per_table(browser, tmp_path):
    metadata = {"language": "es", "data_end": "2021-06", "abstains_on_claims": False, "positive_class": "bulo"}
    old_detector = Detector.load(write_stub_detector(tmp_path / "1", ["fake", "real"]))
    new_detector = Detector.load(write_stub_detector(tmp_path / "2", ["bulo", "noticia", "sátira"], metadata))

    def replace_version(route, index):
        if index == 1:
            backend.detector, backend.version = new_detector, 7
        route.continue_()

    with (
        run_tf_serving_stand_in(old_detector) as backend,
        run_fnf_serve(f"--backend={backend.url}") as frontend,
        open_page(browser, frontend.url) as page,
    ):
        expect(page.locator("#model")).to_contain_text("does not say which language")
        intercept_batches(page, replace_version)
        upload_file(page, write_table(tmp_path / "a.csv", [("a" * size,) for size in range(3, 42)], ["text"]))
        expect(page.locator("#summary")).to_have_text("Checked 39 of 39 articles.")
        expect(page.locator("#rows [data-kind]")).to_contain_text(["bulo", "noticia", "sátira"] * 13)
        expect(page.locator("[data-sort=probability]")).to_have_text("Style of “bulo”")
        expect(page.locator("#model")).to_have_text(re.compile("reads Spanish only.*end in June 2021"))
        assert read_metric(frontend.url, "fnf_verdicts_total", verdict="bulo") >= 13
        page.locator("#rows .excerpt button").first.click()
        expect(page.locator(".card")).to_contain_text("version 7 of the model")
        expect(page.locator(".card")).not_to_contain_text("short post")
        click_button(page.locator(".card"), "Wrong")
        expect(page.locator(".card select")).to_be_focused()
        expect(page.locator("#mark-count")).to_contain_text("None yet")
        page.locator(".card select").select_option("sátira")
        (mark,) = read_csv(download_file(page, "Download marks", tmp_path))
        assert list(mark.values())[:5] == ["aaa", "sátira", "bulo", "wrong", "7"]
