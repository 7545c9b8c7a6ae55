import os
import sys
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fnf_tf import UserError
from fnf_tf.data.io import sources
from fnf_tf.data.io.pipes import batch_with_timeout
from fnf_tf.utils.files import Path
from tests.data.helpers import write_file


def read_text(path, encoding=""):
    with sources.open_text(Path(path), encoding, newline="") as stream:
        return stream.read()


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1252", "Niña"),
        ("cp1252", "Ani Žižek kay Peña"),
        ("cp1252", "Sa Parañaque, “ligtas” ang lahat – 30°C…"),
        ("cp1252", "El niño comió y bebió café. ¿Qué pasó?"),
        ("cp1252", "Në Shqipëri çdo gjë është mirë."),
        ("cp1254", "Cumhurbaşkanı bugün açıklama yaptı."),
        ("cp1254", "İstanbul'da yağış başladı, çocuklar dışarı çıkamadı."),
        ("utf_16", "ข่าวปลอม 🚀"),
        ("utf_16_le", "label\ttext\r\nreal\tSi Peña\r\n"),
        ("utf_16_be", "label,text\n1,walang nasaktan\n"),
        ("utf_32", "Peña"),
        ("utf_8_sig", "Peña"),
        ("utf_8", "Nuë Mésî-Neçtögô"),
        ("utf_8", "Dagdag\u200b pa ang mga ka\xadibigan sa May\xadnila"),
    ],
)
def test_the_encoding_is_detected(tmp_path, encoding, text):
    assert read_text(write_file(tmp_path, text.encode(encoding))) == text


@given(st.text(st.characters(codec="utf-8", exclude_characters="\0\ufeff")))
def test_any_utf8_text_reads_back(tmp_path_factory, text):
    assert read_text(write_file(tmp_path_factory.mktemp("text"), text)) == text


def test_another_code_page_needs_its_name(tmp_path):
    text = "Сегодня в городе прошёл сильный дождь"
    path = write_file(tmp_path, text.encode("cp1251"))
    with pytest.raises(UserError, match="--encoding"):
        read_text(path)
    assert read_text(path, "cp1251") == text


@pytest.mark.parametrize("prefix", ["", "x", "xx"])
def test_the_sample_may_end_inside_a_character(tmp_path, monkeypatch, prefix):
    monkeypatch.setattr(sources, "_SAMPLE_BYTES", 4096)
    assert read_text(write_file(tmp_path, prefix + "ข่าว" * 1000)) == prefix + "ข่าว" * 1000


@pytest.mark.parametrize("chunk_size", range(5, 12))
def test_a_chunk_of_standard_input_may_end_inside_a_character(monkeypatch, chunk_size):
    content = "oo\nPñ😀ข\n".encode()
    reader, writer = os.pipe()
    with open(reader) as standard_input, open(writer, "wb", buffering=0) as pipe:
        monkeypatch.setattr(sys, "stdin", standard_input)
        pipe.write(content[:chunk_size])
        with sources.open_text(sources.STANDARD_INPUT) as stream:
            assert stream.readline() == "oo\n"
            pipe.write(content[chunk_size:])
            assert stream.readline() == "Pñ😀ข\n"


def test_a_paused_source_yields_a_short_batch_and_its_error_comes_last():
    resumed = threading.Event()

    def generate_items():
        yield from range(5)
        assert resumed.wait(10)
        yield 5
        raise UserError("bad line")

    batches = batch_with_timeout(generate_items(), batch_size=3, timeout=0.2)
    assert [next(batches), next(batches)] == [[0, 1, 2], [3, 4]]
    resumed.set()
    assert next(batches) == [5]
    with pytest.raises(UserError, match="bad line"):
        next(batches)
