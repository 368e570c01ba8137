import bz2
import gzip
import json
import lzma

import pytest
from corpora import sentences
from fsspec.compression import compr

from lexloom.corpus.files import find_files, group_files
from lexloom.corpus.readers import plain
from lexloom.errors import InputError

DOCUMENTS = ["The first text, café.", "A second text & more."]
TOKENS = ["the first text café", "a second text more"]
LAYOUTS = {
    "a.txt": "\n".join(DOCUMENTS) + "\n",
    "a.jsonl": "".join(json.dumps({"id": n, "text": text}) + "\n\n" for n, text in enumerate(DOCUMENTS)),
    "wiki_00": "".join(f'<doc id="{n}" url="u" title="t">\n{text}\n\n</doc>\n' for n, text in enumerate(DOCUMENTS)),
    "a.xml": '<mediawiki xmlns="http://www.mediawiki.org/xml/export-0.10/">\n'
    "<page><ns>0</ns><revision><text>Old</text></revision>\n"
    "<revision><text>The '''first''' [[Writing|text]],{{cite|x}} café.&lt;ref&gt;no&lt;/ref&gt;"
    "</text></revision></page>\n"
    "<page><ns>0</ns><redirect/><revision><text>#REDIRECT [[A]]</text></revision></page>\n"
    "<page><ns>1</ns><revision><text>Talk</text></revision></page>\n"
    "<page><ns>0</ns><revision><text>A second text &amp;amp; more.</text></revision></page></mediawiki>\n",
}


def zstd(data, path):
    with compr["zstd"](path, mode="wb") as file:
        file.write(data)
    return path.read_bytes()


PACKERS = {
    "": lambda data, path: data,
    ".gz": lambda data, path: gzip.compress(data),
    ".bz2": lambda data, path: bz2.compress(data),
    ".xz": lambda data, path: lzma.compress(data),
    ".zst": zstd,
}


def save(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    data = content.encode() if isinstance(content, str) else content
    path.write_bytes(PACKERS.get(path.suffix.lower(), PACKERS[""])(data, path))
    return path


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
        ("a.xml", "<rss></rss>", "not a MediaWiki dump"),
    ],
)
def test_a_bad_file_is_named_with_its_line(tmp_path, tokenize, name, content, message):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        tokenize(save(tmp_path / name, content))


def test_a_line_longer_than_a_chunk_loses_nothing(tmp_path, tokenize, monkeypatch):
    monkeypatch.setattr(plain, "CHUNK", 500)
    text = "before it\n" + "over again " * 3000 + "\nafter it\n"
    lines = tokenize(save(tmp_path / "a.txt", text))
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
