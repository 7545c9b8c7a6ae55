import json

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fnf_tf import UserError
from tests.data.helpers import read_pairs, read_texts, write_file

RECORDS = [{"label": "a", "text": "isa"}, {"label": "b", "text": "dalawa"}]


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize(
    "document",
    [
        RECORDS,
        ["isa", "dalawa"],
        {"texts": ["isa", "dalawa"]},
        {"status": "ok", "errors": [{"code": 1}], "articles": RECORDS},
        {"response": {"docs": RECORDS}},
        *(
            json.loads(pd.DataFrame(RECORDS).to_json(orient=orient))
            for orient in ("columns", "index", "split", "table")
        ),
        pd.DataFrame(RECORDS).to_dict("list"),
    ],
)
def test_json_layouts_give_the_same_articles(tmp_path, document, indent):
    assert read_texts(write_file(tmp_path, json.dumps(document, indent=indent), "a.json")) == ["isa", "dalawa"]


@given(
    st.lists(st.text('a {}[]"\\ñ,', min_size=1).map(lambda text: f"x{text}x"), min_size=1), st.sampled_from([None, 1])
)
def test_consecutive_objects_are_articles_and_their_comments_are_not(tmp_path_factory, texts, indent):
    content = "\n".join(json.dumps({"text": text, "comments": RECORDS}, indent=indent) for text in texts)
    assert read_texts(write_file(tmp_path_factory.mktemp("json"), content, "a.json")) == texts


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (json.dumps({"train": RECORDS, "test": RECORDS}), "each of: train, test"),
        (json.dumps({"claim": "oo", "evidence": RECORDS}), "each of: claim, evidence"),
        (json.dumps({"items": [{"kuwento": "oo"}]}), "it has: kuwento"),
        (json.dumps({"title": "oo", "text": ["isa", "dalawa"]}), "nested value"),
        ('[\n{"text": "a"},\n{"text" "b"}\n]', "a.json:3 is not valid JSON"),
        ('{"text": "a"}\n\n{"text": "b"\n', "a.json:3 is not valid JSON"),
        ("[1, 2]", "a.json:1 is not a JSON object"),
    ],
)
def test_ambiguous_or_invalid_json_is_refused(tmp_path, content, message):
    with pytest.raises(UserError, match=message):
        read_texts(write_file(tmp_path, content, "a.json"))


def test_a_record_may_omit_a_key(tmp_path):
    path = write_file(tmp_path, '{"label": 0}\n{"label": 1, "Text": "isa"}\n{"text": "dalawa"}\n', "a.jsonl")
    assert read_pairs(path) == [("0", ""), ("1", "isa"), ("", "dalawa")]
    with pytest.raises(UserError, match="no column for the text .it has: label, txt"):
        read_pairs(write_file(tmp_path, '{"label": 0, "txt": "isa"}\n', "a.jsonl"))
