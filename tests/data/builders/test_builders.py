import functools
import http.server
import threading
import zipfile

import pytest
import tensorflow_datasets as tfds

from fnf_tf import UserError, __version__
from fnf_tf.config.tables import TableOptions
from fnf_tf.data import builders
from fnf_tf.data.loading import load_training_set
from tests.support import pretrain, read_sample_rows, write_dump, write_table


class Handler(http.server.SimpleHTTPRequestHandler):
    def do_GET(self):
        # Wikimedia refuses generic User-Agents.
        if not self.headers["User-Agent"].startswith(f"fnf_tf/{__version__} "):
            return self.send_error(403)
        if "truncated" not in self.path:
            return super().do_GET()
        self.send_response(200)
        self.send_header("Content-Length", "100000")
        self.end_headers()
        self.wfile.write(b"only the beginning")

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    """Serves `tmp_path` on loopback, and points both builders and TFDS's own directory there."""
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=tmp_path)) as httpd:
        threading.Thread(target=httpd.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{httpd.server_port}"
        monkeypatch.setattr(tfds.core.constants, "DATA_DIR", str(tmp_path / "tfds"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(builders.FakeNewsFilipino, "URL", f"{url}/fakenews.zip")
        monkeypatch.setattr(builders.FakeNewsFilipino, "ROWS_IN_CLASS", 50)
        monkeypatch.setattr(builders.WikitextTl39, "URL", f"{url}/tlwiki.xml.bz2")
        yield url
        httpd.shutdown()


def write_published(path):
    return write_table(path, [(int(label == "fake"), text) for label, text in read_sample_rows()], ("label", "article"))


def test_fake_news_filipino_downloads_and_keeps_its_order(server, tmp_path):
    with zipfile.ZipFile(tmp_path / "fakenews.zip", "w") as archive:
        archive.write(write_published(tmp_path / "full.csv"), "fakenews/full.csv")
    data = load_training_set("fake_news_filipino", TableOptions())
    assert [(article.label, article.text) for article in data.articles] == read_sample_rows()
    assert {name: len(split) for name, split in tfds.load("fake_news_filipino").items()} == {"train": 70, "test": 30}


@pytest.mark.parametrize("name", ["absent.zip", "truncated.zip"])
def test_a_failed_download_leaves_nothing_and_names_the_manual_path(server, tmp_path, monkeypatch, name):
    monkeypatch.setattr(builders.FakeNewsFilipino, "URL", f"{server}/{name}")
    manual = tmp_path / "tfds" / "downloads" / "manual"
    with pytest.raises(UserError, match=f"put it at {manual}/fakenews.zip"):
        load_training_set("fake_news_filipino", TableOptions())
    assert not [path for path in (tmp_path / "tfds").rglob("*") if path.is_file()]
    manual.mkdir(parents=True, exist_ok=True)
    write_published(manual / "full.csv")
    assert len(load_training_set("fake_news_filipino", TableOptions()).articles) == 100


def test_other_rows_are_not_taken_for_the_data_set(server, tmp_path):
    with pytest.raises(UserError, match="rows in each class"):
        tfds.load(
            "fake_news_filipino", builder_kwargs={"source": write_table(tmp_path / "a.csv", [(0, "a"), (1, "b")])}
        )


def test_pretraining_by_name_rebuilds_wikitext_from_the_dump(server, tmp_path):
    texts = [text for _, text in read_sample_rows()]
    write_dump(tmp_path / "tlwiki.xml.bz2", [" ".join(texts[n : n + 5]) for n in range(0, 100, 5)])
    assert pretrain("bert_tiny", "wikitext_tl39", tmp_path / "run", train_steps=1)["test"]["perplexity"] > 1
    sizes = {name: len(split) for name, split in tfds.load("wikitext_tl39").items()}
    assert sizes == {"train": 14, "validation": 3, "test": 3}


def test_the_original_wikitext_files_are_read_and_deduplicated(server, tmp_path):
    with zipfile.ZipFile(tmp_path / "original.zip", "w") as archive:
        for name, numbers in (("train", range(10)), ("valid", range(8, 12)), ("test", range(12, 14))):
            pages = (f" \n = Pamagat {n} = \n \n Mag @-@ aral {n} .\n = = Bahagi = = \n Wakas .\n" for n in numbers)
            archive.writestr(f"wikitext-tl-39/{name}.txt", "".join(pages))
    texts = tfds.load("wikitext_tl39", split="all", builder_kwargs={"source": tmp_path / "original.zip"})
    assert {example["text"].decode() for example in texts.as_numpy_iterator()} == {
        f"Mag-aral {n} .\nWakas ." for n in range(14)
    }
    assert len(texts) == 14
