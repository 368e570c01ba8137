"""CSV, TSV, JSON and Parquet as people save them."""

import json

import polars as pl
import pytest
from corpora import save

from lexloom.corpus.readers import json_values
from lexloom.errors import InputError

A, B = "one two three, four five six seven eight nine", "ten eleven twelve; thirteen a b c d e"
TOKENS = [A.replace(",", ""), B.replace(";", "")]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", f'id;Text\n1;{A}\n2;"{B}"\n'),
        ("a.csv", f'sep=;\nid;review\n1;{A}\n2;"{B}"\n'),
        ("a.csv", f'Reviews of March\n\nid,review\n1,"{A}"\n\n,\n2,{B}\n3,\n'),
        ("a.csv", f'Reviews,,\nid,review,stars\n1,"{A}",5\n2,{B},4\n'),
        ("a.csv", f'Text export, March\nid,url,text\n1,u,"{A}"\n2,u,{B}\n'),
        ("a.csv", f'Order,,Details,\nid,day,stars,review\n1,2,3,"{A}"\n2,2,3,{B}\n'),
        ("a.csv", f',review\n0,"{A}"\n1,{B}\n'),
        ("a.csv", f'1,"{A}"\n0,{B}\n'),
        ("a.csv", f"text\n{A}\n{B}\n"),
        ("a.csv", f'id,text\n1,"{A}\n\n{B}"\n'),
        ("a.csv", f'id, text\n1, "{A}"\nid, text\n2, {B},,\n'),
        ("a.csv", f'title,story,link\nA short title,"{A}",https://example.com/a/long/address/1\nAnother,{B},x\n'),
        ("a.tsv", f'id\ttext\n1\t"{A}\n2\t{B}"\n'),
        ("a.tsv", f'id\ttext\n1\t"{A}\n\n{B}"\n'),
        ("a.tsv", f'id\ttext\n1\t"one" {A[4:]}\n2\t{B}\n'),
        ("a.jsonl", f'{{"text": null}}\n{{"id": 1}}\n{{"TEXT": "{A}\\ud83d"}}\n{{"text": NaN}}\n{{"text": "{B}"}}'),
        ("a.jsonl", json.dumps({"text": [A, B]})),
        ("a.json", json.dumps([A, None, B])),
        ("a.json", json.dumps({"count": 2, "items": [{"body": A}, {"body": B}]}, indent=1)),
        ("a.json", f'{{"text": "{A}"}}\n{{"text": "{B}"}}\n'),
        ("a.jsonl", json.dumps({"text": A}, indent=1) + "\n" + json.dumps({"text": B}, indent=1)),
    ],
)
def test_the_same_tokens(tmp_path, tokenize, name, content):
    assert tokenize(save(tmp_path / name, content)) == TOKENS


def test_a_json_array_is_read_across_buffers(tmp_path, tokenize, monkeypatch):
    monkeypatch.setattr(json_values, "CHUNK", 7)
    rows = [{"text": f"café {number} " * (number % 9 + 1), "n": [1.5e-3, True, None]} for number in range(300)]
    assert tokenize(save(tmp_path / "a.json", json.dumps(rows))) == [row["text"].strip() for row in rows]


@pytest.mark.parametrize("name", ["a.parquet", "a.parquet.gz"])
def test_parquet(tmp_path, tokenize, name):
    table = pl.DataFrame({"n": [1, 2, 3], "when": ["2024-01-01 10:00"] * 3, "story": [A, None, B]})
    table.write_parquet(tmp_path / name)
    assert tokenize(tmp_path / name) == TOKENS
    assert tokenize.summary.documents.removed == {"empty": 1}
    assert tokenize(save(tmp_path / f"packed-{name}", (tmp_path / name).read_bytes())) == TOKENS


def test_ambiguous_columns_are_listed_and_a_setting_chooses(tmp_path, tokenize):
    file = save(tmp_path / "a.csv", f'Key,Question,Answer\nk1,"{A}",{B}\nk2,"{A}",{B}\n')
    with pytest.raises(InputError, match=r"corpus\.text_columns from: 'Key', 'Question', 'Answer'"):
        tokenize(file)
    with pytest.raises(InputError, match="no column 'reply'"):
        tokenize(file, {"corpus.text_columns": "reply"})
    assert tokenize(file, {"corpus.text_columns": ["answer", "question"], "corpus.id_column": "key"}) == TOKENS[::-1]
    assert pl.read_parquet(tokenize.summary.removed_path)["id", "line", "kept_id"].rows() == [("k2", 3, "k1")]
