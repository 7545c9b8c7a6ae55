"""`predict` on web pages, and into a user's own table."""

import csv
import datetime
import email.message
import functools
import gzip
import http.server
import io
import json
import os
import subprocess
import sys
import threading

import openpyxl
import pytest

from fnf_tf import Detector, UserError, __version__, workflows
from fnf_tf.config import options
from fnf_tf.config.prediction import PredictConfig
from fnf_tf.utils.display import CAVEAT
from tests.data.helpers import read_texts, write_file
from tests.data.office_files import SAVED_WORKBOOKS, create_docx, create_pdf, create_zip, save_to_bytes
from tests.servers import run_http_server
from tests.support import ROOT, read_sample_rows, write_table

pytestmark = pytest.mark.xdist_group("detector")
PARAGRAPHS = [f"{text} Ani Niño Peña." for _, text in read_sample_rows()[:3]]
PAGE = f"""<!doctype html><html><head><meta charset="windows-1252"><script>var menu = "lihim";</script></head><body>
<nav><a href="/">Home</a> <a href="/a">Showbiz</a></nav><article><p>{"</p><p>".join(PARAGRAPHS)}</p></article>
<div id="comments"><p>Unang komento: ang ganda po nito.</p></div><footer>Copyright</footer></body></html>"""


@pytest.fixture(autouse=True)
def reuse_detector(detector, monkeypatch):
    monkeypatch.setattr(Detector, "load", lambda _: detector)


def predict(*files, **settings):
    output = io.StringIO()
    workflows.predict(options.build_options(PredictConfig, {"files": files, "format": "jsonl", **settings}), output)
    return [json.loads(line) for line in output.getvalue().splitlines()]


def test_a_saved_page_and_its_url_give_the_article_alone(tmp_path):
    (tmp_path / "balità.HTML").write_bytes(PAGE.encode("cp1252", "xmlcharrefreplace"))
    (tmp_path / "empty.html").write_text("<html></html>")
    (tmp_path / "empty_files").mkdir()
    (tmp_path / "empty_files" / "logo.png").write_bytes(b"\x89PNG\0\xff")
    assert read_texts(tmp_path) == ["\n".join(PARAGRAPHS), ""]
    with run_http_server(functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)) as url:
        fetched, saved = predict(f"{url}/balità.HTML", tmp_path / "balità.HTML")
        assert fetched == {**saved, "id": f"{url}/balità.HTML"}
        for name, message in (("absent.html", "could not be fetched.*404"), ("empty_files/logo.png", "not a web page")):
            with pytest.raises(UserError, match=message):
                predict(f"{url}/{name}")


def test_a_workbooks_rows_keep_their_cells_and_gain_results(tmp_path):
    workbook, day = openpyxl.Workbook(), datetime.datetime(2024, 3, 1)
    for row in (
        ["Mga balita"],
        ["day", "label", "Text"],
        [day, -2.5, PARAGRAPHS[0], "past the header"],
        [],
        [day, "@x"],
    ):
        workbook.active.append(row)
    workbook.save(tmp_path / "in.xlsx")
    predict(tmp_path / "in.xlsx", output=tmp_path / "out.xlsx", explain=True)
    title, header, first, _, second = openpyxl.load_workbook(tmp_path / "out.xlsx").active.values
    assert title[0] == "Mga balita" and header[:6] == ("day", "label", "Text", None, "fnf_verdict", "fnf_reason")
    assert first[:5] == (day, -2.5, PARAGRAPHS[0], "past the header", predict(tmp_path / "in.xlsx")[0]["verdict"])
    assert header[-2:] == ("fnf_passages", "fnf_caveat") and first[-1] == CAVEAT
    assert second == (day, "@x", None, None, "uncertain", "too_short", None, None, None, None, CAVEAT)
    predict(tmp_path / "out.xlsx", output=tmp_path / "again.csv")
    with (tmp_path / "again.csv").open(encoding="utf-8-sig", newline="") as stream:
        again = list(csv.DictReader(stream))
    assert again[1]["label"] == "'@x" and again[0]["fnf2_verdict"] == again[0]["fnf_verdict"]


def test_nothing_is_lost_to_the_output(tmp_path):
    data = write_table(tmp_path / "a.csv", [("oo " * 20_000,)], ["text"])
    (tmp_path / "out.xlsx").write_text("earlier")
    for source, output, message in (
        (data, data, "would replace the table"),
        (data, tmp_path / "out.xlsx", "Row 2 has over 32,767 characters"),
    ):
        with pytest.raises(UserError, match=message):
            predict(source, output=output, overwrite=True)
    assert (tmp_path / "out.xlsx").read_text() == "earlier" and len(list(tmp_path.iterdir())) == 2


def test_an_existing_output_is_replaced_only_with_overwrite(tmp_path):
    data, output = write_table(tmp_path / "a.csv", [("Oo.",)], ["text"]), tmp_path / "out.csv"
    output.write_text("earlier")
    with pytest.raises(UserError, match="--overwrite"):
        predict(data, output=output)
    assert output.read_text() == "earlier"
    predict(data, output=output, overwrite=True)
    assert output.read_text("utf-8-sig").startswith("text,fnf_verdict")


def test_no_partial_file_exists_during_scoring(tmp_path, detector, monkeypatch):
    data, listings, run = write_table(tmp_path / "a.csv", [("Oo.",)], ["text"]), [], detector.run

    def list_and_run(*arguments):
        listings.append(os.listdir(tmp_path))
        return run(*arguments)

    monkeypatch.setattr(detector, "run", list_and_run)
    predict(data, output=tmp_path / "out.csv")
    assert listings == [["a.csv"]]


def test_the_output_has_the_union_of_json_keys(tmp_path):
    content = '{"text": "Oo.", "id": 12345678901234567}\n{"by": "Ana", "text": "Hindi."}\n'
    (tmp_path / "a.jsonl").write_text(content)
    predict(tmp_path / "a.jsonl", output=tmp_path / "out.csv")
    rows = list(csv.reader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines()))
    assert [row[:4] for row in rows] == [
        ["text", "id", "by", "fnf_verdict"],
        ["Oo.", "12345678901234567", "", "uncertain"],
        ["Hindi.", "", "Ana", "uncertain"],
    ]


def test_lines_are_flushed_while_the_pipe_is_paused(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    flushed, flushed_in_time = threading.Event(), []

    class Output(io.StringIO):
        def flush(self):
            flushed.set()

    def write_lines():
        with open(tmp_path / "pipe", "wb", buffering=0) as pipe:
            pipe.write(b"Unang linya.\n")
            flushed_in_time.append(flushed.wait(30))
            pipe.write(b"Ikalawang linya.\n")

    threading.Thread(target=write_lines, daemon=True).start()
    output, settings = Output(), {"files": tmp_path / "pipe", "format": "jsonl", "lines": True}
    workflows.predict(options.build_options(PredictConfig, settings), output)
    assert flushed_in_time == [True]
    assert [json.loads(line)["id"][-6:] for line in output.getvalue().splitlines()] == ["pipe:1", "pipe:2"]


@pytest.mark.parametrize("transfer_encoding", ["quoted-printable", "base64"])
def test_an_mhtml_archive_gives_its_article(tmp_path, transfer_encoding):
    message = email.message.EmailMessage()
    message.set_content(PAGE, subtype="html", cte=transfer_encoding)
    message.add_related(b"\x89PNG", "image", "png")
    (tmp_path / "page.mhtml").write_bytes(message.as_bytes())
    assert read_texts(tmp_path / "page.mhtml") == ["\n".join(PARAGRAPHS)]


def test_a_request_names_the_project():
    user_agents = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            user_agents.append(self.headers["User-Agent"])
            self.send_error(404)

    with run_http_server(Handler) as url, pytest.raises(UserError, match="404"):
        predict(url)
    assert [user_agent.split()[0] for user_agent in user_agents] == [f"fnf_tf/{__version__}"]


def test_a_directory_is_scored_past_its_unreadable_files(tmp_path, caplog):
    members = {"b.docx": save_to_bytes(create_docx(PARAGRAPHS)), "logo.png": b"\x89PNG", "scan.pdf": create_pdf([None])}
    write_file(tmp_path / "in", create_zip(members), "more.zip")
    text_file = write_file(tmp_path / "in", "\n".join(PARAGRAPHS), "a.txt")
    from_text, from_docx = predict(tmp_path / "in")
    assert from_docx == {**from_text, "id": f"{tmp_path}/in/more.zip/b.docx"}
    assert "logo.png is an image" in caplog.text and "scan.pdf has no text layer" in caplog.text
    assert "2 of the files could not be read" in caplog.text

    predict(tmp_path / "in", output=tmp_path / "out.csv")
    rows = list(csv.DictReader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines()))
    assert [(os.path.basename(row["id"]), row["fnf_verdict"], row["fnf_caveat"]) for row in rows] == [
        (text_file.name, from_text["verdict"], CAVEAT),
        ("b.docx", from_text["verdict"], CAVEAT),
        ("logo.png", "skipped", ""),
        ("scan.pdf", "skipped", ""),
    ]


def test_predict_says_what_it_scored_and_what_a_conversion_loses(tmp_path, caplog):
    caplog.set_level("INFO", "fnf_tf")
    predict(SAVED_WORKBOOKS / "claims.ods", output=tmp_path / "out.ods")
    assert 'the text is in column "Claim" of sheet "Week 1"' in caplog.text and "converted" not in caplog.text
    predict(SAVED_WORKBOOKS / "claims.ods", output=tmp_path / "out.xlsx")
    assert "loses its formulas" in caplog.text and "name a .ods file" in caplog.text
    with pytest.raises(UserError, match="needs one .ods workbook"):
        predict(SAVED_WORKBOOKS / "claims.xlsx", output=tmp_path / "other.ods")


def test_a_huge_cell_is_refused_without_tensorflow_and_in_little_memory(tmp_path):
    with gzip.open(tmp_path / "a.csv.gz", "wb", compresslevel=1) as stream:
        stream.writelines([b"text\n", b"oo\n" * 1000, *[b"oo " * 1_000_000] * 65])
    # Unlike ru_maxrss, tracemalloc's peak does not include the memory of the process that forked.
    script = f"""import sys, tracemalloc
from fnf_tf import UserError, workflows
from fnf_tf.config.prediction import PredictConfig
predict, config = workflows.predict, PredictConfig(files=({str(tmp_path / "a.csv.gz")!r},))
tracemalloc.start()
try:
    predict(config, sys.stdout)
except UserError as error:
    print(error.code, "tensorflow" in sys.modules, tracemalloc.get_traced_memory()[1] < 100_000_000)
"""
    result = subprocess.run([sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True, check=True)
    assert result.stdout.split() == ["cell_too_large", "False", "True"]
