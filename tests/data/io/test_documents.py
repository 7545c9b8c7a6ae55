"""Word documents and PDFs."""

import docx.oxml
import pytest

from fnf_tf import UserError
from fnf_tf.config.tables import TableOptions
from fnf_tf.data.io import pdf_text, pdfs
from fnf_tf.data.io.articles import read_unlabelled
from fnf_tf.data.io.virtual_paths import create_memory_file
from tests.data.helpers import read_texts, write_file
from tests.data.office_files import PARAGRAPHS, create_docx, create_pdf, create_zip, save_to_bytes, wrap_paragraphs

TEXT = "\n".join(PARAGRAPHS)
LINES = wrap_paragraphs(PARAGRAPHS)
COMPOUND_FILE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(600)


def read_upload(name, content):
    return [article.text for article in read_unlabelled([create_memory_file(name, content)], TableOptions())]


def test_a_word_document_reads_as_its_author_sees_it(tmp_path):
    document = create_docx([PARAGRAPHS[0], ""])
    document.sections[0].header.paragraphs[0].text = "Draft"
    document.add_table(1, 1).cell(0, 0).text = "Sa talaan"
    text_box = "<w:txbxContent><w:p><w:r><w:t>Sa kahon</w:t></w:r></w:p></w:txbxContent>"
    paragraph = f"""<w:p {docx.oxml.ns.nsdecls("w")} xmlns:mc="http://schemas.openxmlformats.org/markup-compatibility/2006">
        <w:r><w:t>mag</w:t><w:noBreakHyphen/><w:t xml:space="preserve">aral </w:t></w:r>
        <w:del><w:r><w:tab/><w:delText>binura</w:delText></w:r></w:del>
        <w:moveFrom><w:r><w:t>inilipat</w:t></w:r></w:moveFrom>
        <w:r><w:rPr><w:vanish/></w:rPr><w:t>nakatago</w:t></w:r>
        <w:ins><w:r><w:t>idinagdag</w:t><w:br/></w:r></w:ins>
        <w:hyperlink><w:r><w:t>kawing</w:t></w:r></w:hyperlink>
        <w:r><mc:AlternateContent><mc:Choice>{text_box}</mc:Choice><mc:Fallback>{text_box}</mc:Fallback>
        </mc:AlternateContent></w:r></w:p>"""
    document.element.body.append(docx.oxml.parse_xml(paragraph))
    actual = read_texts(write_file(tmp_path, save_to_bytes(document), "a.DOCX"))
    assert actual == [f"{PARAGRAPHS[0]}\nSa talaan\nmag-aral idinagdag\nkawing\nSa kahon"]


@pytest.mark.parametrize("pages", [[LINES], [LINES[:2], LINES[2:]]])
def test_a_pdf_gives_its_paragraphs_without_line_wraps_or_headers(tmp_path, pages):
    content = create_pdf(pages, header="Ang Pahayagan" if len(pages) > 1 else "")
    assert read_texts(write_file(tmp_path, content, "a.pdf")) == read_upload("a.pdf", content) == [TEXT]


def test_a_hyphen_at_a_lines_end_stays_unless_the_word_occurs_whole(tmp_path):
    content = create_pdf([["Ang pamahalaan ay dapat mag-", "aral, sabi ng isa pang pama-", "halaan."]])
    expected = "Ang pamahalaan ay dapat mag-aral, sabi ng isa pang pamahalaan."
    assert read_texts(write_file(tmp_path, content, "a.pdf")) == [expected]


@pytest.mark.parametrize(("extracted", "lefts"), [("رالود", [1, 2, 3, 4, 5]), ("دوالر", [5, 4, 3, 3, 1])])
def test_a_right_to_left_word_is_put_in_reading_order(extracted, lefts):
    class TextPage:
        def get_charbox(self, index, loose):
            return (lefts[index],)

    assert pdf_text._restore_order(TextPage(), pdf_text._RIGHT_TO_LEFT_WORD.match(extracted)) == "دولار"


def test_a_picture_among_pages_of_text_is_reported(tmp_path, caplog):
    (text,) = read_texts(write_file(tmp_path, create_pdf([LINES, None]), "a.pdf"))
    assert text.startswith(TEXT) and "pictures, whose text is not read: 2." in caplog.text


@pytest.mark.parametrize(
    ("name", "content", "code"),
    [
        ("scan.pdf", create_pdf([None]), "no_text_layer"),
        ("mostly_scanned.pdf", create_pdf([LINES, None, None]), "no_text_layer"),
        ("cut.pdf", create_pdf([LINES])[:40], "damaged_file"),
        ("text.docx", b"Ayon sa ulat", "damaged_file"),
        ("archive.docx", create_zip({"a.txt": "oo"}), "damaged_file"),
        ("locked.docx", COMPOUND_FILE + "EncryptedPackage".encode("utf_16_le"), "password_protected"),
        ("empty.docx", save_to_bytes(create_docx([])), "no_articles"),
        ("old.doc", COMPOUND_FILE, "unsupported_format"),
        ("photo.JPG", b"\xff\xd8", "image_file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unreadable_document_is_refused_with_its_cause(name, content, code):
    with pytest.raises(UserError, match=f"^{name} ") as raised:
        read_upload(name, content)
    assert raised.value.code == code


def test_an_uploaded_pdf_has_a_time_limit(monkeypatch):
    monkeypatch.setattr(pdfs, "_TIMEOUT_SECONDS", 0.001)
    with pytest.raises(UserError) as raised:
        read_upload("a.pdf", create_pdf([LINES]))
    assert raised.value.code == "too_complex"
