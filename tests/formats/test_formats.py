"""Export, checked by the tool that each format is for, and import."""

import gzip
import io
import struct
from urllib.parse import unquote

import numpy as np
import polars as pl
import pytest
from gensim.models import FastText, KeyedVectors
from gensim.models.fasttext import save_facebook_model
from tensorboard.plugins.base_plugin import TBContext
from tensorboard.plugins.projector.projector_plugin import ProjectorPlugin
from werkzeug.test import Client

import lexloom
from lexloom._utils.arrays import unit_rows
from lexloom.corpus.files import find_files
from lexloom.errors import InputError
from lexloom.formats import text, writing
from lexloom.formats.reading import read_vectors
from lexloom.formats.rows import Wanted
from lexloom.operations.importing import import_vectors

from support.corpora import TOPIC_OF, WORDS, archive, save, sentences
from support.projects import small_options

ODD = ["Apple", "apple", "new_york", "at home", "a\u00a0b", "\u3000", "2000", "1.5", "web 2.0", "nan", '"', "#", "苹果"]
VALUES = np.random.default_rng(0).normal(0, 3, (len(ODD), 4)).round(5).astype(np.float32)
ROWS = "".join(f"{word} {' '.join(f'{value:.5f}' for value in row)}\n" for word, row in zip(ODD, VALUES, strict=True))
HEADER = f"{len(ODD)} 4\n"


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.setattr(text, "BLOCK_BYTES", 37)

    def vectors(content, name="vectors.txt", encoding="utf-8", listed=None, top=None, trust=False):
        path = save(tmp_path / name, content) if content is not None else tmp_path / name
        vectors.wanted = Wanted(listed, top, encoding, skip_undecodable=False)
        return read_vectors(find_files(path).files[0], tmp_path / "out.npy", vectors.wanted, trust)[1:3]

    return vectors


def binary(words, values, end=b"\n"):
    rows = (word.encode() + b" " + row.tobytes() + end for word, row in zip(words, values, strict=True))
    return b"%d %d\n" % values.shape + b"".join(rows)


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (ROWS, {}),
        (HEADER + ROWS, {"name": "wiki.vec.gz"}),
        ("\ufeff" + (HEADER + ROWS).replace("\n", " \r\n") + "\r\n", {"name": "model.bin.xz"}),
        ("\ufeff" + ROWS[:-1], {}),
        (ROWS.replace(" -", "\t-").replace("Apple ", "Apple   "), {}),
        ((HEADER + ROWS).encode("gb18030"), {"encoding": "gb18030"}),
        ((HEADER + ROWS).encode("utf-16"), {"encoding": "utf-16"}),
        ((HEADER + ROWS).encode("utf-16"), {}),
        (("\ufeff" + HEADER + ROWS).encode("utf-32-be"), {"name": "model.bin"}),
        ("\ufeff" + ROWS, {"encoding": "gb18030"}),
    ],
)
def test_ordinary_text_files(read, content, options):
    words, vectors = read(content, **options)
    assert words == ODD and np.array_equal(vectors, VALUES)


@pytest.mark.parametrize("name", ["glove.tar.gz", "glove.tgz", "glove.tar", "glove.zip"])
def test_an_archive_of_vectors_is_named(read, name):
    kind = "zip" if name.endswith("zip") else "tar"
    content = archive(kind, ROWS)
    with pytest.raises(InputError, match=f"{name}: it is a {kind} archive. Unpack"):
        read(gzip.compress(content) if name.endswith("tgz") else content, name)


def test_a_phrase_may_end_in_a_whole_number(read):
    assert read(f"{ROWS}apollo 11 0.25 0 -1 0.5\n")[0][-1] == "apollo 11"


def test_the_first_of_a_repeated_word_wins_and_a_list_keeps_only_its_rows(read):
    words, vectors = read(f"{len(ODD) + 1} 4\n{ROWS}apple 1 2 3 4\n")
    assert (words, read.wanted.left_out) == (ODD, {"repeated": 1}) and np.array_equal(vectors, VALUES)
    words, vectors = read(ROWS, listed={"2000", "at home", "absent"})
    assert words == ["at home", "2000"] and np.array_equal(vectors, VALUES[[3, 6]])
    assert read(ROWS, top=2)[0] == ODD[:2]


@pytest.mark.parametrize("end", [b"\n", b""])
def test_word2vec_binary(read, end):
    words, vectors = read(binary(ODD[4:8], VALUES[4:8], end), "vectors.gz")
    assert words == ODD[4:8] and np.array_equal(vectors, VALUES[4:8])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (f"14 4\n{ROWS}", "line 14: it ends after 13 words"),
        (f"12 4\n{ROWS}", "line 14: the header on line 1 says 12"),
        (f"13 5\n{ROWS}", "line 1: the header says 5 dimensions"),
        (f"{ROWS}x 1 2 3\n{ROWS}", "line 14: this row has 3 numbers, not 4"),
        (f"x 0.1 0.2 0.3\n{ROWS}", "line 1: this row has 3 numbers"),
        (f"{ROWS}x 0.1 0.2 0.3 0.4 0.5\n", "line 14: this row has 5 numbers"),
        (f"{ROWS}x 1 2  3\n", "line 14: "),
        (f"{ROWS}x 1 2,5 3 4\n", "line 14: .* not a number"),
        (f"{ROWS}x y 1 2 3\n", "line 14: .* not a number"),
        (f"{HEADER}\nx 1 NaN 3 4\n{ROWS}", "line 3: this row has NaN"),
        (f"14 4\n\nx 1 NaN 3 4\n{ROWS}", "line 3: this row has NaN"),
        (f"15 4\n\nx 1 NaN 3 4\n{ROWS}", "line 3: this row has NaN"),
        (f"{ROWS}x 1 NaN 3 4\ny 1 2 3\n", "line 14: this row has NaN"),
        (f"{ROWS}x 1 2 1e99 4\n", "line 14: .* infinity"),
        ((HEADER + ROWS)[:-3], "line 14: the file is cut short"),
        (ROWS[:-18], "line 13: "),
        ("a 0.25 0.1234567 1.0801634\nb 0.7654321 0.12345678 1.0", "line 2: the file is cut short"),
        (ROWS.replace("\napple", " apple"), "line 1: several rows"),
        (ROWS.replace("\n", "\r"), "line 1: several rows"),
        (ROWS.encode("gb18030"), "line 5: this word does not decode"),
        (binary(ODD[:3], VALUES[:3])[:-6], "line 4: the file is cut short"),
        (b"2" + binary(ODD[:3], VALUES[:3])[1:], "line 4: the header on line 1 says 2"),
        (binary("ab", np.array([[1, 2], [3, np.nan]], "<f4")), "line 3: this row has NaN"),
        ("", "no rows"),
        ("Some prose, of a kind.\nAnd more.\n", "not a vector file"),
        (struct.pack("<2i", 793712314, 12), "cut short"),
    ],
)
def test_a_broken_file_is_refused_with_its_line(read, content, message):
    with pytest.raises(lexloom.InputError, match=message):
        read(content)


def test_fasttext_and_gensims_pickles(read, tmp_path):
    model = FastText([line.split() for line in [*sentences(50), "苹果 naïve"]], vector_size=5, bucket=99, min_count=1)
    save_facebook_model(model, saved := io.BytesIO())
    words, vectors = read(saved.getvalue(), "cc.bin.gz")
    assert words == model.wv.index_to_key
    np.testing.assert_allclose(vectors, model.wv.vectors, atol=1e-6)
    with pytest.raises(lexloom.InputError, match="cut short"):
        read(saved.getvalue()[:-100], "cc.bin")
    model.save(str(tmp_path / "own.model"))
    with pytest.raises(lexloom.InputError, match="--trust-pickle"):
        read(None, "own.model")
    assert np.array_equal(read(None, "own.model", trust=True)[1], model.wv.vectors)


def projected(folder):
    plugin = ProjectorPlugin(TBContext(logdir=str(folder)))
    tensor, metadata = (
        Client(plugin.get_plugin_apps()[route]).get("/?run=.&name=words").data for route in ("/tensor", "/metadata")
    )
    words = metadata.decode().split("\n")[:-1]
    return words, np.frombuffer(tensor, np.float32).reshape(len(words), -1)


def as_loaded(kind, path):
    if kind == "projector":
        return projected(path)
    if kind == "parquet":
        table = pl.read_parquet(path)
        return table["word"].to_list(), table["vector"].to_numpy()
    options = {"binary": kind == "word2vec-binary", "no_header": kind == "glove"}
    keyed = KeyedVectors.load(str(path)) if kind == "gensim" else KeyedVectors.load_word2vec_format(path, **options)
    return keyed.index_to_key, keyed.vectors


@pytest.mark.parametrize("kind", [*writing.WRITERS, "projector"])
@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_each_format_loads_in_its_tool_whatever_the_words(tmp_path, kind, dtype):
    words, values, path = [*ODD[:-2], "a\tb", "c\rd"], VALUES.astype(dtype), tmp_path / "out"
    if kind == "projector":
        writing.write_projector(path := tmp_path, words, values)
    elif (kind, dtype) == ("word2vec-binary", np.float16):
        with pytest.raises(lexloom.InputError, match="only float32"):
            writing.WRITERS[kind](io.BytesIO(), words, values)
        return
    else:
        with path.open("wb") as file:
            writing.WRITERS[kind](file, words, values)
    found, vectors = as_loaded(kind, path)
    assert list(map(unquote, found)) == words and np.array_equal(vectors.astype(dtype), values)
    assert found == words or kind not in ("gensim", "parquet")


def test_words_that_would_collide_are_refused():
    with pytest.raises(lexloom.InputError, match="both be written"):
        writing.WRITERS["glove"](io.BytesIO(), ["a b", "a%20b"], VALUES[:2])


def test_export_options_and_a_projection_that_outlasts_retraining(trained):
    trained.train({"seed": 2, "export.formats": ["glove", "projector"]})
    old, new, listed = (
        trained.load("model@1"),
        trained.load("model@2"),
        save(trained.root / "w", "\ufeffFruit\r\nriver\r\nqqq"),
    )
    for model in old, new:
        found = trained.json("export", model.label, "--words", listed, "--dim", 5, "-o", f"{model.version}.txt.gz")
        assert (found["words"], found["missing"]) == (2, ["qqq"])
    before, after = (KeyedVectors.load_word2vec_format(trained.root / f"{number}.txt.gz") for number in (1, 2))
    assert np.array_equal(old.projection(5), new.projection(5)) and after.vector_size == 5
    np.testing.assert_allclose(after["fruit"], new.embed("fruit") @ old.projection(5), atol=1e-6)
    assert before.cosine_similarities(before["fruit"], [after["fruit"]])[0] > 0.9
    assert as_loaded("glove", new.folder / "glove.txt")[0] == projected(new.folder)[0] == new.words
    assert (
        writing.select(new, top=3).words == new.words[:3]
        and writing.select(new, ["fruitful"], infer=True).vectors.any()
    )
    assert new.to_gensim().most_similar("fruit", topn=1)[0][0] == new.neighbors("fruit", 1)[0][0]


@pytest.fixture
def foreign(trained):
    """The trained vectors in another space, with other lengths and some cased keys."""
    model, random = trained.load(), np.random.default_rng(0)
    vectors = model.vectors @ np.linalg.qr(random.normal(size=(12, 12)))[0] * random.uniform(3, 5, (len(model), 1))
    words = [
        {"fruit": "Fruit", "rivers": "new_york", "metal": "Metal", "cloud": "CLOUD"}.get(w, w) for w in model.words
    ]
    with (trained.root / "theirs.bin").open("wb") as file:
        writing.WRITERS["word2vec-binary"](file, words, vectors)
    return words, vectors.astype(np.float32)


def test_an_import_keeps_keys_and_lengths_and_says_what_needs_a_corpus(trained, foreign):
    first, again = (trained.json("import", "theirs.bin", "--name", "theirs") for _ in range(2))
    model = trained.load("theirs")
    assert (first["promoted"], again["published"], model.words) == (True, False, foreign[0])
    assert np.array_equal(model.vectors, foreign[1]) and trained.cli("show", "theirs").returncode == 0
    rows = [model.words.index(word) for word in ("Fruit", "Fruit", "new_york", "new_york")]
    assert np.array_equal(model.embed(["Fruit", "fruit", "new_york", "New York"]), foreign[1][rows])
    assert 3 < np.linalg.norm(model.embed("sportish")) < 5 and TOPIC_OF[model.neighbors("sportish", 1)[0][0]] == "sport"
    with pytest.raises(lexloom.InputError, match="--corpus"):
        model.in_context("the Fruit")
    with pytest.warns(UserWarning, match="--corpus"):
        assert model.encode("the Fruit").any()
    assert "imported from theirs.bin" in (model.folder / "README.md").read_text()


def test_an_import_with_a_corpus_knows_contexts_and_a_run_can_take_its_space(trained, foreign):
    source, wanted = str(trained.root / "theirs.bin"), Wanted(None, None, "utf-8", False)
    import_vectors(source, "theirs", trained.store, trained.work, {}, [trained.corpus], wanted, False)
    theirs = trained.load("theirs")
    assert TOPIC_OF[theirs.nearest(theirs.induce(" ".join(WORDS["music"][:8]) + " ___"), 1)[0][0]] == "music"
    run = trained.json("run", trained.corpus, "--name", "ours", "--align-to", "theirs", *small_options(seed=4)[2:])
    ours, words = trained.load("ours"), WORDS["music"] + WORDS["sport"]
    assert (run["promoted"], ours.space) == (True, theirs.space)
    assert (unit_rows(ours.embed(words)) * unit_rows(theirs.embed(words))).sum(axis=1).mean() > 0.8
    assert np.linalg.norm(ours.embed(["fruit", "fruitful"]), axis=1) == pytest.approx(4, abs=0.2)
    assert ours.neighbors("fruit")[0][1] <= 1 and theirs.tokenize("jo@example.com") == ["<email>"]
    assert theirs.manifest.metrics["held_out"].value > 75
    refused = trained.cli("export", "ours", "-o", theirs.folder / "vectors.npy")
    assert refused.returncode == 2 and "never changes" in refused.stderr
    moved = trained.train(align_to="theirs")
    assert moved.held_back and moved.space == theirs.space
    with pytest.raises(lexloom.InputError, match="12 dimensions"):
        trained.train({"dim": 8}, align_to="theirs")
