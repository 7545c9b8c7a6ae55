import pandas as pd
import pytest

from fnf_tf import UserError
from tests.data.helpers import read_pairs, read_texts, write_file

TEXTS = [f"Ayon sa ulat bilang {index}, walang nasaktan sa sunog; ligtas ang lahat." for index in range(6)]
LABELS = ["true", "false"] * 3


def write_grid(directory, grid, suffix):
    path, frame = directory / f"a.{suffix}", pd.DataFrame(grid, dtype=object)
    if suffix == "xlsx":
        frame.to_excel(path, header=False, index=False)
    else:
        frame.to_csv(path, header=False, index=False, sep="\t" if suffix == "tsv" else ";")
    return path


@pytest.mark.parametrize("suffix", ["csv", "tsv", "xlsx"])
@pytest.mark.parametrize("texts", [TEXTS, ["Oo nga raw po"] * 6])
@pytest.mark.parametrize("article_row", [0, 3, 5])
def test_a_data_row_is_not_taken_for_the_header(tmp_path, suffix, texts, article_row):
    rows = [["article" if index == article_row else "post", text] for index, text in enumerate(texts)]
    path = write_grid(tmp_path, [["Uri", "Sinabi"], *rows], suffix)
    for read in (read_texts, read_pairs):
        with pytest.raises(UserError, match=r"it has: Uri, Sinabi\)"):
            read(path)
    assert read_texts(path, text_column="sinabi") == texts


def test_a_preamble_may_be_as_wide_as_the_table(tmp_path):
    grid = [["Exported by", "Ana"], ["Date", "2024-03-01"], ["label", "text"], *zip(LABELS, TEXTS, strict=True)]
    assert read_pairs(write_grid(tmp_path, grid, "csv")) == grid[3:]


@pytest.mark.parametrize("suffix", ["csv", "tsv", "xlsx"])
@pytest.mark.parametrize("header", [[], [["id", "label", "text", "n"]], [["Bilang", "Hatol", "Sinabi", "Ilan"]]])
def test_integers_are_positions_with_or_without_a_header(tmp_path, suffix, header):
    # The first row has the cells 3 and 2, which must not be taken for column names.
    rows = [[3 + index, label, text, 2] for index, (label, text) in enumerate(zip(LABELS, TEXTS, strict=True))]
    path = write_grid(tmp_path, header + rows, suffix)
    assert read_pairs(path, text_column="3", label_column="2") == list(zip(LABELS, TEXTS, strict=True))
    assert read_texts(path, text_column="3") == TEXTS


def test_a_table_without_a_header_needs_positions(tmp_path):
    path = write_grid(tmp_path, [["article", text] for text in TEXTS], "tsv")
    with pytest.raises(UserError, match="by position"):
        read_texts(path)
    with pytest.raises(UserError, match="count from 1"):
        read_texts(path, text_column="0")
    with pytest.raises(UserError, match="no column 3"):
        read_texts(path, text_column="3")


def test_numeric_names_take_precedence_over_positions(tmp_path):
    path = write_file(tmp_path, pd.DataFrame([["a", "isa", "x"]]).to_csv(index=False))
    assert read_pairs(path, text_column="1", label_column="0") == [("a", "isa")]
    assert read_pairs(write_file(tmp_path, "text,2,2024\nisa,a,b\n"), label_column="2024") == [("b", "isa")]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ('label\ttext\r\nreal\tisa\r\nfake\t"dalawa\ntatlo"\r\n'.encode("utf-16"), ["isa", "dalawa\ntatlo"]),
        ("text\r\nisa, dalawa\r\ntatlo\r\n".encode("utf-16"), ["isa, dalawa", "tatlo"]),
        ("id,text\n1,isa\n2,dalawa\n", ["isa", "dalawa"]),
        ("__label__a isa\n__label__b , dalawa\n", ["isa", "dalawa"]),
        ("Text, larawan\nAyon sa ulat, wala.\nWakas.", None),
        ("\tUnang talata.\n\tIkalawang talata.", None),
        ("Balita\nAyon sa ulat.", None),
    ],
)
def test_a_txt_file_is_a_table_only_if_it_has_that_structure(tmp_path, content, expected):
    assert read_texts(write_file(tmp_path, content, "a.txt")) == (expected or [content.strip()])
