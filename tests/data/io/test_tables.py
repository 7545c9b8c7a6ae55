import csv
import gzip
import io
import zipfile

import openpyxl
import pandas as pd
import pyarrow
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fnf_tf import UserError
from fnf_tf.config.tables import TableOptions
from fnf_tf.data.io.articles import read_unlabelled
from fnf_tf.utils.files import Path
from tests.data.helpers import read_pairs, write_file

ROWS = [("real", "Sa Parañaque, “ligtas” ang lahat; walang nasaktan."), ("fake", 'Sabi niya, "totoo"\nito raw')]
FRAME = pd.DataFrame(ROWS, columns=["label", "text"])
CLEAN = FRAME.to_csv(index=False)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", CLEAN.encode("utf-8-sig")),
        ("a.csv", CLEAN.encode("utf-16")),
        ("a.csv", CLEAN.encode("cp1252")),
        ("a.csv", CLEAN.replace("\n", "\r\n")),
        ("a.csv", "sep=;\n" + FRAME.to_csv(index=False, sep=";")),
        ("a.CSV", "Mga balita, 2024\n\n" + CLEAN.replace("label,text", " LABEL , Text ") + ",\n\n"),
        ("a.csv", FRAME.to_csv()),
        ("a.tsv", FRAME.to_csv(index=False, sep="\t")),
        ("a.csv.gz", gzip.compress(CLEAN.encode())),
        ("a.jsonl", FRAME.to_json(orient="records", lines=True) + "\n"),
        ("a.json", FRAME.to_json(orient="records", indent=2)),
        ("a.parquet", FRAME.to_parquet()),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 10 else "",
)
def test_files_as_people_save_them_read_alike(tmp_path, name, content):
    assert read_pairs(write_file(tmp_path, content, name)) == ROWS


TEXTS = st.text('ab ,;|\t"\nñ—😀', min_size=1, max_size=30).map(str.strip).filter(bool)


@given(st.lists(st.tuples(st.sampled_from("01"), TEXTS), min_size=1, max_size=5), st.sampled_from(",;\t|"))
def test_any_table_that_csv_writes_reads_back(tmp_path_factory, rows, delimiter):
    content = io.StringIO()
    csv.writer(content, delimiter=delimiter).writerows([("label", "text"), *rows])
    try:
        actual = read_pairs(write_file(tmp_path_factory.mktemp("table"), content.getvalue()))
    except UserError as error:
        # Only a line break inside a TSV cell can be ambiguous.
        assert delimiter == "\t" and any("\n" in text for _, text in rows) and "one row or several" in str(error)
    else:
        assert actual == rows


def test_an_empty_file_is_refused_alone_and_gets_a_result_among_others(tmp_path):
    empty = Path(write_file(tmp_path, "", "a.txt"))
    with pytest.raises(UserError, match="holds no articles"):
        list(read_unlabelled([empty], TableOptions()))
    assert [article.text for article in read_unlabelled([empty, empty], TableOptions())] == ["", ""]


def test_quotes_in_an_unquoted_tsv_are_text(tmp_path):
    rows = [("a", '"Oo, sabi niya'), ("b", "wala"), ("a", '"Tapos na," aniya.')]
    assert read_pairs(write_file(tmp_path, "label\ttext\n" + "".join(f"{a}\t{b}\n" for a, b in rows), "a.tsv")) == rows


def test_a_workbook_is_read_from_its_one_sheet_of_articles(tmp_path):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as writer:
        pd.DataFrame({"notes": ["x"]}).to_excel(writer, sheet_name="About")
        FRAME.to_excel(writer, sheet_name="Data", startrow=2)
    assert read_pairs(tmp_path / "a.xlsx") == ROWS
    with pd.ExcelWriter(tmp_path / "a.xlsx", mode="a") as writer:
        FRAME[:1].to_excel(writer, sheet_name="More")
    with pytest.raises(UserError, match="--sheet"):
        read_pairs(tmp_path / "a.xlsx")
    assert read_pairs(tmp_path / "a.xlsx", sheet="more") == ROWS[:1]


def test_text_columns_are_joined(tmp_path):
    assert read_pairs(write_file(tmp_path, "Class,Headline,Body\n1,Ulo,Katawan\n"), text_column="headline,body") == [
        ("1", "Ulo\nKatawan")
    ]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "", "is empty"),
        ("a.csv", "label,kuwento\n1,a\n", r"no column for the text \(it has: label, kuwento\).*--text_column"),
        ("a.csv", "label,text,body\n1,a,b\n", "more than one column"),
        ("a.csv", "label,text\n1,a\n0,b, c\n", "a.csv:3 has 3 cells"),
        ("a.csv", 'label,text\n1,"a\n0,b\n', "broken quotation"),
        ("a.jsonl", '{"label": 1, "text": "a"}\n{"label": 1', "a.jsonl:2 is not valid JSON"),
        ("a.csv.gz", gzip.compress(CLEAN.encode())[:-12], "cannot be decompressed"),
        ("a.tsv", 'label\ttext\n1\t"a\n0\tb"\n', "one row or several"),
        ("a.csv", 'label,text\n1,"a\n0,"b" c\n1,d\n', "broken quotation at or before line 3"),
        ("a.xlsx", "label,text\n", "not an xlsx"),
        ("a.csv", bytes(range(256)) * 4, "does not read as text"),
    ],
    ids=range(11),
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, name, content, message):
    with pytest.raises(UserError, match=message):
        read_pairs(write_file(tmp_path, content, name))


@pytest.mark.parametrize("suffix", ["gz", "bz2", "zst"])
def test_a_compressed_file_is_read_to_its_end_or_refused(tmp_path, suffix):
    codec = {"gz": "gzip", "bz2": "bz2", "zst": "zstd"}[suffix]
    stream = pyarrow.BufferOutputStream()
    with pyarrow.CompressedOutputStream(stream, codec) as packed:
        packed.write(CLEAN.encode())
    twice = stream.getvalue().to_pybytes() * 2
    assert read_pairs(write_file(tmp_path, twice, f"a.csv.{suffix}")) == ROWS * 2
    with pytest.raises(UserError, match="cannot be decompressed"):
        read_pairs(write_file(tmp_path, twice[:-12], f"a.csv.{suffix}"))


@pytest.mark.parametrize("part", ["xl/workbook.xml", "xl/worksheets/sheet1.xml"])
def test_a_workbook_that_is_damaged_inside_is_refused(tmp_path, part):
    FRAME.to_excel(tmp_path / "intact.xlsx", index=False)
    with (
        zipfile.ZipFile(tmp_path / "intact.xlsx") as intact,
        zipfile.ZipFile(tmp_path / "truncated.xlsx", "w") as truncated,
    ):
        for name in intact.namelist():
            truncated.writestr(name, intact.read(name)[: -50 if name == part else None])
    with pytest.raises(UserError, match="is damaged"):
        read_pairs(tmp_path / "truncated.xlsx")


def test_a_row_with_no_text_keeps_its_number(tmp_path):
    path = Path(write_file(tmp_path, 'text\nisa, dalawa\n""\n\ntatlo\n'))
    articles = [(article.id.rpartition(":")[2], article.text) for article in read_unlabelled([path], TableOptions())]
    assert articles == [("2", "isa, dalawa"), ("3", ""), ("5", "tatlo")]


def test_a_workbook_keeps_its_row_numbers_and_cell_text(tmp_path):
    workbook = openpyxl.Workbook()
    for cell, value in {"B3": "text", "B4": "NA", "B6": 7, "B7": "007"}.items():
        workbook.active[cell] = value
    workbook.save(tmp_path / "a.xlsx")
    articles = read_unlabelled([Path(tmp_path / "a.xlsx")], TableOptions())
    assert [(article.id[-1], article.text) for article in articles] == [("4", "NA"), ("6", "7"), ("7", "007")]
    workbook.active["ZZ100000"] = "stray"
    workbook.save(tmp_path / "a.xlsx")
    with pytest.raises(UserError, match="spans over 20,000,000 cells.*stray cell"):
        list(read_unlabelled([Path(tmp_path / "a.xlsx")], TableOptions()))
