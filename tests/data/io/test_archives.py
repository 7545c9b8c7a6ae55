"""Directories and zip archives: what is skipped, what is refused, and the limits."""

import collections
import os

import pytest

from fnf_tf import UserError
from fnf_tf.config.corpus import WikiOptions
from fnf_tf.config.tables import TableOptions
from fnf_tf.data.io.articles import read_unlabelled
from fnf_tf.data.io.limits import UPLOAD_LIMITS
from fnf_tf.data.io.virtual_paths import create_memory_file
from fnf_tf.data.loading import read_raw_text
from fnf_tf.utils.files import Path
from tests.data.helpers import read_pairs, write_file
from tests.data.office_files import create_docx, create_pdf, create_zip, read_parts, save_to_bytes

DOCX = save_to_bytes(create_docx(["dalawa"]))
MEMBERS = {
    "a.txt": "isa",
    "b/Peña.docx": DOCX,
    "b/cut.pdf": "%PDF-1.4",
    "b/header_only.csv": "text\n",
    "b/logo.png": b"\x89PNG",
    "c.csv": "id,text\n1,tatlo\n2,apat, lima\n",
    "d.pdf": create_pdf([["anim"]]),
    "__MACOSX/._a.txt": b"\0\5",
    ".DS_Store": b"\0",
}


def read_with_skips(path):
    skipped = []
    found = list(read_unlabelled([path], TableOptions(), on_skip=skipped.append))
    return (
        [(article.id.removeprefix(f"{path}/"), article.text) for article in found],
        [(file.name.removeprefix(f"{path}/"), file.error.code, file.article_count) for file in skipped],
    )


def read_corpus(path):
    return list(read_raw_text(str(path), TableOptions(), "auto", WikiOptions(), 0, collections.Counter()))


def test_a_directory_an_archive_and_an_upload_skip_the_same_files(tmp_path, caplog):
    for name, content in MEMBERS.items():
        write_file(tmp_path / "news", content, name)
    archive = write_file(tmp_path, create_zip(MEMBERS), "news.zip")
    caplog.set_level("INFO", "fnf_tf")
    for path in (create_memory_file("news.zip", archive.read_bytes()), Path(tmp_path / "news"), Path(archive)):
        found, skipped = read_with_skips(path)
        assert found == [("a.txt", "isa"), ("b/Peña.docx", "dalawa"), ("c.csv:2", "tatlo"), ("d.pdf", "anim")]
        assert skipped == [
            ("b/cut.pdf", "damaged_file", 0),
            ("b/header_only.csv", "no_articles", 0),
            ("b/logo.png", "image_file", 0),
            ("c.csv", "ragged_row", 1),
        ]
        # A server logs nothing about an upload.
        assert bool(caplog.text) == (str(path) != "news.zip")


def test_a_broken_link_in_a_directory_is_skipped(tmp_path):
    write_file(tmp_path, "isa", "b.txt")
    os.symlink("absent", tmp_path / "a.txt")
    assert read_with_skips(Path(tmp_path)) == ([("b.txt", "isa")], [("a.txt", "damaged_file", 0)])


@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_no_member_is_lost_to_its_name():
    members = [("a.txt", "isa"), ("a.txt", "dalawa"), ("../b.txt", "tatlo"), ("/c.txt", "apat"), ("d\\e.txt", "lima")]
    found, skipped = read_with_skips(create_memory_file("a.zip", create_zip(members)))
    assert [text for _, text in found] == [text for _, text in members] and not skipped


def test_a_member_that_is_locked_corrupt_or_packed_is_skipped():
    content = bytearray(create_zip({"a.txt": "isa", "b.txt": "dalawa", "c.zip": "", "d.csv.gz": "", "e.txt": "tatlo"}))
    first_entry = content.index(b"PK\1\2")
    # The offsets of the flags and of the checksum in an entry of the central directory.
    content[first_entry + 8] |= 1
    content[content.index(b"PK\1\2", first_entry + 1) + 16] ^= 1
    found, skipped = read_with_skips(create_memory_file("a.zip", bytes(content)))
    assert found == [("e.txt", "tatlo")]
    assert [code for _, code, _ in skipped] == ["password_protected", "damaged_file", *["nested_archive"] * 2]


@pytest.mark.parametrize(
    ("content", "code", "parameters"),
    [
        (create_zip({f"{index}.txt": "oo" for index in range(4)}), "too_many_files", {"limit": 3}),
        (create_zip({"a.txt": "o" * 600, "b.txt": "o" * 401}), "unpacked_too_large", {"limit": 1000}),
        (create_zip({"a.txt": "oo"})[:-10], "damaged_file", {}),
        (create_zip({"a.png": "oo"}), "no_articles", {}),
    ],
    ids=range(4),
)
def test_an_archive_past_a_limit_or_with_nothing_to_read_is_refused(content, code, parameters):
    limits = UPLOAD_LIMITS._replace(max_file_count=3, max_unpacked_bytes=1000)
    with pytest.raises(UserError) as raised:
        read_with_skips(create_memory_file("a.zip", content, limits))
    assert (raised.value.code, raised.value.parameters) == (code, parameters)


def test_the_packages_in_an_archive_share_its_limit():
    limits = UPLOAD_LIMITS._replace(max_unpacked_bytes=2 * len(DOCX) + sum(map(len, read_parts(DOCX).values())))
    path = create_memory_file("a.zip", create_zip({"a.docx": DOCX, "b.docx": DOCX}), limits)
    assert read_with_skips(path) == ([("a.docx", "dalawa")], [("b.docx", "unpacked_too_large", 0)])


@pytest.mark.parametrize("unreadable", ["scan.pdf", "more.zip"])
def test_training_data_has_the_new_formats_and_stops_at_an_unreadable_file(tmp_path, unreadable):
    write_file(tmp_path, DOCX, "fake/a.docx")
    write_file(tmp_path, create_pdf([["anim"]]), "real/b.pdf")
    write_file(tmp_path, create_zip({"c.txt": "pito\n\nwalo"}), "real/c.zip")
    assert read_pairs(tmp_path) == [("fake", "dalawa"), ("real", "anim"), ("real", "pito\n\nwalo")]
    assert read_corpus(tmp_path) == ["dalawa", "anim", "pito\nwalo"]
    scan = create_pdf([None])
    write_file(tmp_path, create_zip({"scan.pdf": scan}) if unreadable == "more.zip" else scan, f"real/{unreadable}")
    for read in (read_pairs, read_corpus):
        with pytest.raises(UserError, match="scan.pdf has no text layer"):
            read(tmp_path)
