import json

import numpy as np
import pytest

from fnf_tf import UserError, workflows
from fnf_tf.config import options
from fnf_tf.config.evaluation import AuditConfig
from fnf_tf.data.labelled.examples import Examples
from fnf_tf.evaluation.audit_tables import build_audit_tables
from fnf_tf.evaluation.shortcuts import is_length_shortcut
from fnf_tf.evaluation.tables import format_tables
from tests.support import SAMPLE, read_sample_rows, run_fnf, write_table


def run_audit(data, **settings):
    return workflows.audit(options.build_options(AuditConfig, {"data": data, **settings}))


def generate_noise(rng, word_count):
    return " ".join(f"w{word_id}" for word_id in rng.integers(400, size=word_count))


@pytest.mark.parametrize(
    ("kind", "value", "add_shortcut"),
    [
        ("token", "tatak", lambda text, rng: f"{text[:60]} tatak {text[60:]}"),
        ("opening", "Grabe", lambda text, rng: f"Grabe {text}"),
        ("ending", "Salamat", lambda text, rng: f"{text} Salamat"),
        ("length", None, lambda text, rng: f"{text} {generate_noise(rng, 40)}"),
    ],
)
def test_an_added_shortcut_is_found(kind, value, add_shortcut, tmp_path):
    rng = np.random.default_rng(0)
    texts = [generate_noise(rng, rng.integers(30, 60)) for _ in range(200)]
    rows = [("b", add_shortcut(text, rng)) if index % 2 else ("a", text) for index, text in enumerate(texts)]
    result = run_audit(write_table(tmp_path / "a.csv", rows))
    best = next(shortcut for shortcut in result["shortcuts"] if shortcut["kind"] == kind)
    assert best["accuracy"] > 0.95 and value in (None, best["value"]) and result["findings"]
    assert is_length_shortcut(Examples([text for _, text in rows], np.arange(200) % 2)) == (kind == "length")


def test_noise_has_no_findings(tmp_path):
    rng = np.random.default_rng(0)
    assert (
        run_audit(write_table(tmp_path / "a.csv", [(index % 2, generate_noise(rng, 50)) for index in range(200)]))[
            "findings"
        ]
        == []
    )


def test_duplicates_and_conflicts_are_counted_and_named(tmp_path):
    rows = read_sample_rows()
    opposite = {"real": "fake", "fake": "real"}
    data = write_table(tmp_path / "a.csv", [*rows, rows[0], (opposite[rows[1][0]], f"{rows[1][1]} Salamat.")])
    result = run_audit(data)
    assert (result["duplicates"]["rows"], result["near_duplicates"]) == (1, {"rows": 2, "test_rows_in_train": 0})
    assert [list(conflict["labels"]) for conflict in result["conflicting_labels"]] == [[f"{data}:3", f"{data}:103"]]
    assert f"{data}:103" in format_tables(build_audit_tables(result))


def test_control_characters_in_the_data_do_not_reach_the_terminal(tmp_path):
    # The rule on the last character quotes it.
    rows = [(label, f"{text}\x1b" if label == "fake" else text) for label, text in read_sample_rows()]
    result = run_audit(write_table(tmp_path / "a.csv", rows))
    assert any("\x1b" in shortcut["rule"] for shortcut in result["shortcuts"])
    assert "\x1b" not in format_tables(build_audit_tables(result))


def test_unlabelled_text_is_a_corpus(corpus, tmp_path):
    texts = [text for _, text in read_sample_rows()]
    (tmp_path / "a.txt").write_text("\n\n".join([*texts, texts[0].upper()]), encoding="utf-8")
    table = write_table(tmp_path / "a.csv", [[text] for text in texts], ["text"])
    for data, document_count, duplicate_count in ((tmp_path / "a.txt", 101, 1), (table, 100, 0), (corpus, 100, 0)):
        result = run_audit(data)
        assert sum(counts["documents"] for counts in result["splits"].values()) == document_count
        assert result["duplicates"]["rows"] == duplicate_count and "Moses" in format_tables(build_audit_tables(result))
    with pytest.raises(UserError, match="no column"):
        run_audit(SAMPLE, label_column="absent")


def test_the_papers_table_1_and_its_findings(real_data):
    process = run_fnf(
        "audit", f"--data={real_data / 'fnf2020' / 'full.csv'}", "--split=paper", "--format=json", check=True
    )
    result = json.loads(process.stdout)
    counts = [
        (part["tokens"], part["distinct_tokens"]) for part in (*result["splits"].values(), *result["classes"].values())
    ]
    assert counts == [(468_056, 41_570), (200_472, 24_978), (221_127, 27_371), (447_401, 35_959)]
    assert result["duplicates"] == {"rows": 201, "test_rows_in_train": 71}
    assert "Source" in {shortcut["value"] for shortcut in result["shortcuts"] if shortcut["accuracy"] > 0.8}
    assert any("longer than" in finding for finding in result["findings"])
