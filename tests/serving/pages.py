"""Helpers for the tests that drive the page in headless Chromium."""

import contextlib
import csv

from tests.support import read_sample_rows

SCRIPT = "<script>document.title='run'</script><img src=x onerror=alert(1)>"
FAKE, REAL = (next(text for label, text in read_sample_rows() if label == name) for name in ("fake", "real"))
CAVEAT = "This tool recognises the writing style of flagged sites. It does not check facts."


@contextlib.contextmanager
def open_page(browser, url, width=360):
    """Yields the page. It fails on a script error, a dialog, a request to another origin, or horizontal overflow."""
    with browser.new_context(
        viewport={"width": width, "height": 640}, locale="en-PH", reduced_motion="reduce"
    ) as context:
        page, violations = context.new_page(), []
        page.on("pageerror", lambda error: violations.append(error))
        page.on("dialog", lambda dialog: violations.append(dialog.message))
        page.on("request", lambda fetch: fetch.url.startswith((url, "blob:")) or violations.append(fetch.url))
        page.goto(url)
        yield page
        assert not violations and page.title() != "run", violations
        assert page.evaluate("document.documentElement.scrollWidth") <= width


def click_button(scope, name):
    scope.get_by_role("button", name=name).click()


def check_article(page, text):
    page.locator("#article").fill(text)
    page.keyboard.press("Control+Enter")


def upload_file(page, path):
    page.locator("#sheet-tab").click()
    page.locator("#file").set_input_files(path)


def download_file(page, button_name, directory):
    with page.expect_download() as download:
        click_button(page, button_name)
    download.value.save_as(path := directory / download.value.suggested_filename)
    return path


def read_csv(path):
    with path.open(encoding="utf-8-sig", newline="") as stream:
        return list(csv.DictReader(stream))


def intercept_batches(page, handle_batch):
    """Calls `handle_batch(route, index)` for each `serving_default` request."""
    batches = []

    def handle(route):
        if route.request.post_data_json["signature_name"] != "serving_default":
            return route.continue_()
        batches.append(route)
        handle_batch(route, len(batches) - 1)

    page.route("**/*:predict", handle)
