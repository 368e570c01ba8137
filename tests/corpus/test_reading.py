import json

import polars as pl
import pytest

from lexloom.corpus.files import find_files, group_files
from lexloom.corpus.readers import plain, stream
from lexloom.errors import InputError

from support.corpora import PACKERS, save, sentences
from support.servers import web_server

DOCUMENTS = ["The first text, café.", "A second text & more."]
TOKENS = ["the first text café", "a second text more"]
LAYOUTS = {
    "a.txt": "\n".join(DOCUMENTS) + "\n",
    "a.jsonl": "".join(json.dumps({"id": n, "text": text}) + "\n\n" for n, text in enumerate(DOCUMENTS)),
    "a.json": json.dumps([{"Body": text, "n": 1} for text in DOCUMENTS], indent=2),
    "a.csv": f'id,text\n1,"{DOCUMENTS[0]}"\n2,{DOCUMENTS[1]}\n',
    "a.tsv": f"label\tCONTENT\n1\t{DOCUMENTS[0]}\n2\t{DOCUMENTS[1]}\n",
    "a.html": "<!DOCTYPE html><title>No</title><style>p {}</style><nav>Home</nav>\n"
    "<p>The <b>fi</b>rst\n  text, caf&eacute;.<script>no()</script><div>A second text &amp; more.</div>",
    "wiki_00": "".join(f'<doc id="{n}" url="u" title="t">\n{text}\n\n</doc>\n' for n, text in enumerate(DOCUMENTS)),
    "a.xml": '<mediawiki xmlns="http://www.mediawiki.org/xml/export-0.10/">\n'
    "<page><ns>0</ns><revision><text>Old</text></revision>\n"
    "<revision><text>The '''first''' [[Writing|text]],{{cite|x}} café.&lt;ref&gt;no&lt;/ref&gt;"
    "</text></revision></page>\n"
    "<page><ns>0</ns><redirect/><revision><text>#REDIRECT [[A]]</text></revision></page>\n"
    "<page><ns>1</ns><revision><text>Talk</text></revision></page>\n"
    "<page><ns>0</ns><revision><text>A second text &amp;amp; more.</text></revision></page></mediawiki>\n",
}


@pytest.mark.parametrize("packing", PACKERS)
@pytest.mark.parametrize("name", LAYOUTS)
def test_every_layout_gives_the_same_tokens(tmp_path, tokenize, name, packing):
    assert tokenize(save(tmp_path / "in" / (name + packing), LAYOUTS[name]).parent) == TOKENS


@pytest.mark.parametrize("name", LAYOUTS)
def test_as_windows_saves_it(tmp_path, tokenize, name):
    content = "\ufeff" + LAYOUTS[name].replace("\n", "\r\n")
    assert tokenize(save(tmp_path / "in" / f"{name.upper()}.GZ", content).parent) == TOKENS


@pytest.mark.parametrize("packing", [packing for packing in PACKERS if packing])
def test_a_truncated_archive_is_refused(tmp_path, tokenize, packing):
    file = save(tmp_path / f"a.txt{packing}", "\n".join(sentences(300)))
    file.write_bytes(file.read_bytes()[:-20])
    with pytest.raises(InputError, match=rf"a\.txt{packing}: it is cut short"):
        tokenize(file)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", b"fine\nfine too\ncaf\xe9\n", "line 3: .*corpus.encoding"),
        ("a.jsonl", b'{"text": "fine"}\n{"text": "caf\xe9"}\n', "line 2: .*corpus.encoding"),
        ("a.txt", "plain words".encode("utf-16-le"), "corpus.encoding to utf-16"),
        ("a.jsonl", '{"text": "fine"}\n{"text": "cut', "line 2: this is not JSON"),
        ("wiki_00", '<doc id="1">\nfine\n</doc>\n<doc id="2">\ncut', "line 4: .*no </doc>"),
        ("a.xml", "<mediawiki>\n<page>", "line 2: the XML is broken"),
        ("a.json", '[{"text": "fine"},\n{"text": "fine"}', "line 2: the JSON is broken or cut short"),
        ("a.json", '[{"text": "fine"},\n{"text": nope},\n{"text": "fine"}]', "line 2: the JSON is broken"),
        ("a.json", b'[{"text": "fine"},\n{\n"text": "caf\xe9"}]', "line 3: .*corpus.encoding"),
        (
            "a.jsonl",
            '{"text": "a"}\n{"other": "eight words or more of text that would be lost"}',
            "line 2: .*no 'text'",
        ),
        ("a.csv", 'id,text\n1,fine\n2,"never closed\n3,fine\n', "line 3: a quote"),
        ("a.csv", "id,text\n1,fine\n2,not, quoted\n3,fine\n", "line 3: this row has 3 cells"),
        ("a.csv", b'id,text\n1,"two\ncaf\xe9"\n', "line 3: .*corpus.encoding"),
        ("a.html", b"<p>\ncaf\xe9", "line 2: .*corpus.encoding"),
        ("a.parquet", b"PAR1 and no more", "not Parquet"),
        ("a.xlsx", b"PK\x03\x04 a spreadsheet", "Office file"),
        pytest.param("a.txt", "fine\n" + "x" * 10_001, "line 2: a token is longer", id="token"),
        pytest.param("a.jsonl", '{"text": "' + "ab " * 7_000_000, "line 1: a record is longer", id="record"),
        ("a.xml", "<rss></rss>", "not a MediaWiki dump"),
    ],
)
def test_a_bad_file_is_named_with_its_line(tmp_path, tokenize, name, content, message):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        tokenize(save(tmp_path / name, content))


def test_a_line_longer_than_a_chunk_loses_nothing(tmp_path, tokenize, monkeypatch):
    monkeypatch.setattr(plain, "CHUNK", 500)
    text = "before it\n" + "over again " * 3000 + "\nafter it\n"
    lines = tokenize(save(tmp_path / "a.txt", text), {"corpus.filter_junk": False})
    assert (lines[0], lines[-1]) == ("before it", "after it")
    assert " ".join(lines).split() == text.split()


def test_what_counts_as_corpus(tmp_path, tokenize):
    for name in ("b.txt", "deep/a[1].txt", ".hidden.txt", ".git/c.txt", "store/d.txt", "photo.png"):
        save(tmp_path / name, f"Text of {name.split('/')[-1][0]}")
    (tmp_path / "loop").symlink_to(tmp_path)
    for corpus in (tmp_path, f"{tmp_path}/**/*", [tmp_path / "b.txt", tmp_path]):
        assert tokenize(corpus) == ["text of b", "text of a"]
        assert [path.rpartition("/")[2] for path in tokenize.summary.skipped_files] == ["photo.png"]
    assert tokenize(tmp_path / "deep/a[1].txt") == ["text of a"]


def test_appending_to_a_big_file_moves_no_shards_edge(tmp_path, tokenize):
    file = save(tmp_path / "a.txt", "\n".join(sentences(400)) + "\n")
    tokenize(file, {"corpus.shard_size": 5000})
    shards = tokenize.stages["tokenize"].tasks
    save(file, file.read_text() + "\n".join(sentences(100, seed=1)))
    tokenize(file, {"corpus.shard_size": 5000})
    assert tokenize.stages["tokenize"].cached == shards - 1 > 5


def test_an_added_small_file_changes_one_group(tmp_path):
    def groups():
        return {tuple(file.name for file in group) for group in group_files(find_files(tmp_path).files)}

    for number in range(1500):
        save(tmp_path / f"{number}.txt", "text")
    before = groups()
    save(tmp_path / "700-more.txt", "text")
    assert 2 < len(before) < 20 and len(before - groups()) == 1


@pytest.mark.parametrize("encoding", ["gb18030", "big5", "utf-16", "utf-16-be", "latin-1"])
@pytest.mark.parametrize(("name", "layout"), [("a.txt", "{}\r\n"), ("a.csv", "id,text\r\n1,{}\r\n")])
def test_other_encodings_work_when_named(tmp_path, tokenize, encoding, name, layout):
    text, tokens = ("Déjà vu", "déjà vu") if encoding == "latin-1" else ("蘋果很甜", "苹果 很甜")
    file = save(tmp_path / name, layout.format(text).encode(encoding))
    assert tokenize(file, {"corpus.encoding": encoding, "text.dictionary": ["很甜"]}) == [tokens]
    if encoding == "utf-16":  # Python writes it with a byte order mark
        assert tokenize(file, {"text.dictionary": ["很甜"]}) == [tokens]
        return
    with pytest.raises(InputError, match=r"corpus\.encoding"):
        tokenize(file)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", b"first one\ncaf\xe9\nlast one\n"),
        ("a.txt", "first one\n" + "x" * 20_000 + "\nlast one\n"),
        ("a.jsonl", '{"text": "first one"}\n{"text": \n{"text": "last one"}\n'),
        ("a.csv", 'id,text\n1,first one\n2,"never closed\n3,last one\n'),
    ],
    ids=["bytes", "token", "json", "quote"],
)
def test_bad_records_are_skipped_on_request_and_counted(tmp_path, tokenize, name, content):
    assert tokenize(save(tmp_path / name, content), {"corpus.skip_bad_records": True}) == ["first one", "last one"]
    assert vars(tokenize.summary.documents) == {"read": 3, "kept": 2, "removed": {"bad_record": 1}}


@pytest.mark.parametrize("filler", [b"\n", b"a b ", b"a"])
def test_an_archive_that_expands_without_end_is_refused(tmp_path, tokenize, filler, monkeypatch):
    monkeypatch.setattr(stream, "EXPANSION_GRACE", 2_000_000)
    member = save(tmp_path / "a.txt.gz", filler * 1_000_000).read_bytes()
    (tmp_path / "a.txt.gz").write_bytes(member * 1000)
    with pytest.raises(InputError, match="the limit of"):
        tokenize(tmp_path / "a.txt.gz")


@pytest.mark.parametrize("name", ["a.jsonl.gz", "a.parquet"])
def test_a_corpus_on_a_web_server(tmp_path, tokenize, name):
    save(tmp_path / "a.jsonl.gz", LAYOUTS["a.jsonl"])
    pl.DataFrame({"text": DOCUMENTS}).write_parquet(tmp_path / "a.parquet")
    with web_server(tmp_path) as address:
        assert tokenize(f"http://{address}/{name}?version=2") == TOKENS


@pytest.mark.parametrize("threads", [1, 2])
def test_the_first_fault_of_a_file_is_named_on_any_threads(tokenize, tmp_path, monkeypatch, threads):
    monkeypatch.setattr("lexloom.corpus.shards.BATCH_CHARACTERS", 100)
    corpus = save(tmp_path / "a.jsonl", f'"{"x" * 10_001}"\n"fine text"\n' + '"more"\n' * 3 + "{broken\n")
    monkeypatch.setattr("lexloom.corpus.readers.rows.SAMPLE_ROWS", 2)
    with pytest.raises(InputError, match="line 1: a token is longer"):
        tokenize(corpus, {"threads": threads})
