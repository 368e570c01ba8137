"""CSV, TSV, JSON and Parquet as people save them."""

import io
import json

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from lexloom.corpus.readers import json_values
from lexloom.corpus.readers.delimited import read_delimited
from lexloom.corpus.readers.parquet import read_parquet
from lexloom.corpus.readers.stream import BadRecord, ColumnsRead, Record, Skipped, Text, Unreadable
from lexloom.errors import InputError
from lexloom.settings.sections import CorpusSettings

from support.corpora import save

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


def read(kind, content, **settings):
    """All that a reader yields. `content` is a file's text, or else its records."""
    settings = CorpusSettings(**settings)
    if kind == "parquet":
        file = io.BytesIO()
        pq.write_table(
            content if isinstance(content, pa.Table) else pa.Table.from_struct_array(pa.array(content)), file
        )
        return list(read_parquet(file, file.tell(), settings))
    if not isinstance(content, str):
        content = json.dumps(content) if kind == "json" else "\n".join(map(json.dumps, content))
    reader = {"csv": read_delimited, "json": json_values.read_json, "jsonl": json_values.read_json_lines}[kind]
    return list(reader(Text(io.BytesIO(content.encode()), "utf-8"), settings))


def columns_and_texts(kind, content, **settings):
    columns, *records = read(kind, content, **settings)
    assert isinstance(columns, ColumnsRead) and all(isinstance(record, Record) for record in records)
    return list(columns.names), [record.text for record in records]


NESTED = pytest.mark.parametrize("kind", ["json", "jsonl", "parquet"])
ADDRESS = "Flat 2, 12 Long Acre Road, North Springfield, Illinois, United States"
CHINESE_ADDRESS = "北京市朝阳区建国门外大街一号国贸大厦三座"
CHAT = {"id": "c", "messages": [{"role": "user", "content": A}, {"role": "assistant", "content": B}]}


@NESTED
@pytest.mark.parametrize(
    ("record", "column", "text"),
    [
        ({"author": "Ann Lee", "review": {"text": "Nice"}}, "review.text", "Nice"),
        ({"who": "Ann Lee", "a": {"b": [{"c": {"said": A}}]}}, "a.b[].c.said", A),
        (CHAT, "messages[].content", f"{A}\n\n{B}"),
        ({"address": ADDRESS, "评论": "好吃"}, "评论", "好吃"),
        ({"地址": CHINESE_ADDRESS, "心声": "好吃"}, "心声", "好吃"),
        ({"id": "a b", "title": A, "text": "Short"}, "text", "Short"),
        ({"text": A, "summary": B, "tags": ["red wine"], "meta": {"title": B, "set": "Common Crawl"}}, "text", A),
        ({"text": "这个手机很好用", "meta": {"product": "小米手机"}}, "text", "这个手机很好用"),
        ({"text": A, "entities": [{"text": "Apple", "label": "ORG"}]}, "text", A),
        ({"text": A, "meta": {"title": "the one review", "source": "scraped from page one"}}, "text", A),
        ({"question": "Who wrote it?", "label": "human being"}, "question", "Who wrote it?"),
        ({"status": A, "reviewText": "Too small", "when": "2024年1月1日"}, "reviewText", "Too small"),
        ({"n": 1, "title": "Rain Stops Play", "link": "https://example.com/a"}, "title", "Rain Stops Play"),
    ],
)
def test_a_clear_choice(kind, record, column, text):
    assert columns_and_texts(kind, [record]) == ([column], [text])


@NESTED
@pytest.mark.parametrize(
    ("record", "candidates"),
    [
        ({"text": "苹果很好吃", "comments": [{"text": "nice"}]}, ["text", "comments[].text"]),
        ({"text": A, "thread": [{"said": "苹果真甜"}]}, ["text", "thread[].said"]),
        ({"text": A, "comments": ["nice one"]}, ["text", "comments"]),
        ({"said": "苹果很好吃", "items": [{"text": "nice"}]}, ["said", "items[].text"]),
        ({"text": A, "meta": {"about": B}}, ["text", "meta.about"]),
        ({"text": A, "posts": [{"body": "thanks it works now"}]}, ["text", "posts[].body"]),
        ({"text": "Post", "post": {"body": "Great phone"}}, ["text", "post.body"]),
        ({"shipping_to": A, "notes": ""}, ["shipping_to", "notes"]),
        ({"intro": A, "post": {"body": B}}, ["intro", "post.body"]),
        ({"n": 1, "author": "Ann Lee", "review": ""}, ["author", "review"]),
        ({"who": "Ann Lee", "said": ""}, ["who", "said"]),
        ({"text": "", "story": A}, ["text", "story"]),
        ({"body": "sedan", "story": A}, ["body", "story"]),
        ({"review": "", "note": A}, ["review", "note"]),
        ({"where": ADDRESS, "said": "好吃"}, ["where", "said"]),
        ({"送到": CHINESE_ADDRESS, "心声": "苹果很好吃"}, ["送到", "心声"]),
        ({"message": "Request completed", "said": "好吃"}, ["message", "said"]),
        ({"name": "Ann Lee", "url": "https://example.com"}, ["name", "url"]),
    ],
)
def test_an_unclear_choice_lists_paths_that_can_be_set(kind, record, candidates):
    with pytest.raises(Unreadable) as error:
        read(kind, [record])
    assert str(error.value).endswith("Set corpus.text_columns from: " + ", ".join(map(repr, candidates)))
    assert columns_and_texts(kind, [record], text_columns=candidates)[0] == candidates


def test_a_repeated_message_is_not_the_text():
    records = [{"message": A, "said": f"it was {word}"} for word in ("good", "bad")]
    assert columns_and_texts("jsonl", records)[0] == ["said"]


@NESTED
@pytest.mark.parametrize(
    ("entry", "column", "text"),
    [
        ("a.b", "a.b", "dot"),
        ("c[]", "c[]", "bracket"),
        ("d|e", "d|e", "bar"),
        ("none|E|d", "e", "second"),
        ("A.C", "a.c", "inner"),
        ("f[][].g.h", "f[][].g.h", "one\n\ntwo"),
        ("parts[]", "parts", "x y\n\nz"),
    ],
)
def test_paths_literal_names_and_alternatives(kind, entry, column, text):
    record = {"a": {"b": "nested", "c": "inner"}, "a.b": "dot", "c[]": "bracket", "d|e": "bar", "d": "first"}
    record |= {"e": "second", "f": [[{"g": {"h": "one"}}], [{"g": {"h": "two"}}]], "parts": ["x y", None, "z"]}
    assert read(kind, [record | {"meta": {"n": 7}}], text_columns=entry, id_column="meta.n") == [
        ColumnsRead((column,)),
        Record(text, 1, "7"),
    ]


def test_content_that_is_a_string_or_parts():
    chat = {"messages": [{"content": A}, {"content": [{"type": "text", "text": B}]}]}
    paths = ["messages[].content", "messages[].content[].text"]
    assert columns_and_texts("jsonl", [chat], text_columns=paths) == (paths, [f"{A}\n\n{B}"])


@pytest.mark.parametrize("kind", ["jsonl", "parquet"])
@pytest.mark.parametrize("usual_rows", [3, 1100])
@pytest.mark.parametrize("late", [{"other": "好吃"}, {"text": "", "other": B}, {"other": "too small"}])
def test_text_elsewhere_is_a_bad_record(kind, usual_rows, late):
    *_, last = read(kind, [{"text": f"{A} {number}"} for number in range(usual_rows)] + [late])
    assert isinstance(last, BadRecord) and last.line == usual_rows + 1 and "'other'" in last.problem


@pytest.mark.parametrize("kind", ["jsonl", "parquet"])
def test_nested_text_that_starts_late_is_reported_and_can_be_set(kind):
    records = [{"text": A, "comments": []}] * 1100 + [{"text": A, "comments": [{"said": "好吃"}]}]
    assert read(kind, records)[-1].problem.endswith("from: 'text', 'comments[].said'")
    assert read(kind, records, text_columns=["text", "comments[].said"])[-1].text == f"{A}\n\n好吃"
    with pytest.raises(Unreadable, match="no column 'coments'"):
        read(kind, records, text_columns=["text", "coments"])


@NESTED
def test_a_record_may_have_no_text(kind):
    records = [{"title": B, "text": A, "shop": "Corner Shop"}, {"title": B, "shop": "Other Shop"}]
    assert columns_and_texts(kind, records)[1] == [A, ""]
    records = [{"question": A, "answer": B}, {"question": B, "answer": None}]
    assert columns_and_texts(kind, records, text_columns="answer")[1] == [B, ""]


def test_a_path_inside_a_column_that_starts_null():
    records = [{"author": "Ann Lee", "review": None}] * 1100 + [{"author": "Ann Lee", "review": {"text": A}}]
    assert columns_and_texts("jsonl", records, text_columns="review.text") == (["review.text"], [""] * 1100 + [A])


RECORDS = [{"id": 1, "text": A}, {"id": 2, "text": B}]


@pytest.mark.parametrize(
    ("kind", "content"),
    [
        ("json", {"message": "Request completed", "data": RECORDS}),
        ("json", {"message": A, "errors": [], "data": {"total": 2, "items": RECORDS}}),
        ("jsonl", [{"message": "Request completed", "data": page} for page in (RECORDS, [])]),
    ],
)
@pytest.mark.parametrize("setting", [(), "text"])
def test_a_wrapper_gives_its_records(kind, content, setting):
    assert columns_and_texts(kind, content, text_columns=setting) == (["text"], [A, B])


def test_a_wrapper_with_text_of_its_own_needs_a_setting():
    export = {"about": A, "data": RECORDS}
    with pytest.raises(Unreadable, match=r"from: 'about', 'data\[\].text'"):
        read("json", export)
    assert columns_and_texts("json", export, text_columns="data[].text")[1] == [A, B]
    assert columns_and_texts("json", export, text_columns="text")[1] == [A, B]
    assert columns_and_texts("json", export, text_columns="about")[1] == [A]


@pytest.mark.parametrize("record", [CHAT, {"messages": RECORDS}, {"id": 7, "events": RECORDS}])
def test_a_file_of_one_conversation_is_one_record(record):
    assert columns_and_texts("json", record)[1] == [f"{A}\n\n{B}"]


@pytest.mark.parametrize("kind", ["json", "jsonl"])
@pytest.mark.parametrize(
    "record",
    [
        *[{key: 0, "items": RECORDS} for key in ["ticket_id", "ticketId", "uuid", "key", "number", "subject", "title"]],
        {"ticket": {"id": 0, "items": RECORDS}},
        {"ticket_id": 0, "status": "open", "thread": RECORDS},
        {"exported by": "Ann Lee", "reviews": RECORDS},
        {"items": [{"from": "customer", "body": A}, {"from": "agent", "body": B}]},
    ],
)
def test_an_object_that_may_be_one_record_stays_whole(kind, record):
    content = record if kind == "json" else [record]
    columns, texts = columns_and_texts(kind, content)
    assert texts == columns_and_texts(kind, content, text_columns=columns)[1] == [f"{A}\n\n{B}"]


@pytest.mark.parametrize("envelope", [{"exported by": "Ann Lee"}, {"export_id": 7, "title": "March"}])
@pytest.mark.parametrize("setting", [(), "text"])
def test_a_large_export_gives_its_records_under_any_name(envelope, setting):
    export = envelope | {"reviews": RECORDS * 1000}
    assert columns_and_texts("json", export, text_columns=setting) == (["text"], [A, B] * 1000)


def test_a_long_conversation_is_one_record():
    assert len(columns_and_texts("json", {"id": 7, "thread": RECORDS * 1000})[1]) == 1


def test_an_empty_column_under_an_unknown_name_may_be_the_text():
    rows = "flat 2 at the back of 12 main street near the park,\nthe blue house on elm road next to the school,\n"
    with pytest.raises(Unreadable, match=r"from: 'shipping_to', 'notes'$"):
        read("csv", f"shipping_to,notes\n{rows}")
    assert columns_and_texts("csv", rows)[0] == ["1"]


@pytest.mark.parametrize("content", [[A, B], {"message": "Request completed", "data": [A, B]}])
def test_bare_strings_have_no_columns(content):
    assert read("json", content) == [Record(A, 1), Record(B, 1)]


@pytest.mark.parametrize(
    ("content", "column", "texts"),
    [
        (f"Great phone\n{TOKENS[1]}\n", "1", ["Great phone", TOKENS[1]]),
        ("好吃\n苹果很好吃\n", "1", ["好吃", "苹果很好吃"]),
        (f"pos,wrong address\nneg,{B}\nneg,{B} f g h\n", "2", ["wrong address", B, f"{B} f g h"]),
        (f"question,Why\nquestion,{B} f g h i j k\n", "2", ["Why", f"{B} f g h i j k"]),
        (f"Great phone,\n{B} f g h i j,5\n", "1", ["Great phone", f"{B} f g h i j"]),
        (f"pos,{B}\nneg,content\npos,{B} f g h\n", "2", [B, "content", f"{B} f g h"]),
        (f"stars,said\n5,{B}\n", "said", [B]),
        ("address,评论\n12 Long Road,好吃\n", "评论", ["好吃"]),
        ("label,review\n1,很快\n0,太慢了\n", "review", ["很快", "太慢了"]),
    ],
)
def test_the_first_row_is_a_header_only_on_evidence(content, column, texts):
    assert columns_and_texts("csv", content) == ([column], texts)


def test_a_setting_tells_whether_there_is_a_header():
    assert columns_and_texts("csv", "foo,bar\nx,y\n", text_columns="text|bar") == (["bar"], ["y"])
    assert columns_and_texts("csv", "foo,bar\nx,y\n", text_columns="2") == (["2"], ["bar", "y"])


def test_a_short_first_row_is_not_taken_for_a_title():
    _, first, *_ = read(
        "csv", "Great phone\ngood, cheap to run\nbad, slow and heavy in the hand\n", skip_bad_records=True
    )
    assert isinstance(first, BadRecord) and first.line == 1


def test_rows_above_the_header_are_counted():
    assert read("csv", f"March\nid,text\n1,{B}\n")[1:] == [Record(B, 3, "1"), Skipped("above_header")]


def test_binary_columns_of_parquet():
    record = {"author": "Ann Lee", "photo": b"\xff\xd8\xff", "post": {"said": [A.encode(), B.encode()]}}
    assert columns_and_texts("parquet", [record]) == (["post.said"], [f"{A}\n\n{B}"])
    chinese = [{"author": "Ann Lee", "text": "苹果很好吃".encode("gb18030")}]
    assert "corpus.encoding" in read("parquet", chinese)[1].problem
    assert columns_and_texts("parquet", chinese, encoding="gb18030")[1] == ["苹果很好吃"]


def test_only_the_named_columns_of_parquet_are_read(monkeypatch):
    asked, iter_batches = [], pq.ParquetFile.iter_batches

    def spy(file, size, columns, **options):
        asked.extend(columns)
        return iter_batches(file, size, columns=columns, **options)

    monkeypatch.setattr(pq.ParquetFile, "iter_batches", spy)
    read("parquet", [CHAT | {"photo": b"\xff"}], text_columns="messages[].content")
    assert asked == ["id", "messages.list.element.content"]


def test_a_map_in_parquet():
    table = pa.table({"parts": pa.array([[("en", A)]], pa.map_(pa.string(), pa.string()))})
    assert columns_and_texts("parquet", table) == (["parts[].value"], [A])


@pytest.mark.parametrize(
    "nested",
    ['{"a":' * 400 + "1" + "}" * 400, "[" * 400 + "]" * 400, json.dumps({"k" * 10_000: {"a": 1}})],
    ids=["objects", "lists", "long key"],
)
def test_nesting_past_the_limit_is_a_bad_record(nested):
    *_, good, bad = read("jsonl", f'{{"text": "{A}"}}\n{{"text": "{B}", "x": {nested}}}')
    assert good.text == A and bad.line == 2 and "nested past the limit" in bad.problem


def test_a_long_list_of_candidates_is_cut():
    with pytest.raises(Unreadable, match=r"'said\.49' and 950 more$"):
        read("json", {"said": {str(number): A for number in range(1000)}})
