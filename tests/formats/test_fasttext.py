"""An imported fastText model gives any word the vector that fastText gives. gensim stands in for it."""

import json
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from gensim.models import FastText, KeyedVectors
from gensim.models.fasttext import ft_ngram_hashes, load_facebook_vectors, save_facebook_model
from gensim.test.utils import datapath
from hypothesis import given
from hypothesis import strategies as st

import lexloom
from lexloom.formats.rows import Wanted
from lexloom.model.buckets import Buckets
from lexloom.operations.extending import extend
from lexloom.operations.importing import import_vectors
from lexloom.versions.manifest import Subwords

from support.corpora import TOPIC_OF, WORDS, save, save_records, sentences
from support.servers import web_server

UNSEEN = ["fruitful", "Fruit", "fruit,", "well-known", "jo@example.com", "苹果手机", "蘋果", "naïveté", "👍", "q"]


@pytest.fixture(scope="module")
def theirs():
    lines = [line.split() for line in [*sentences(400), *["苹果 手机 new_york zyxwv"] * 5]]
    return FastText(lines, vector_size=8, bucket=5003, min_count=1, sample=0, sg=1, workers=1)


@pytest.fixture
def imported(project, theirs):
    save_facebook_model(theirs, str(project.root / "theirs.bin"))

    def model(source=None, settings=None, corpus=None, top=None, encoding="utf-8", **options):
        source, wanted = str(source or project.root / "theirs.bin"), Wanted(None, top, encoding, False)
        arguments = project.store, project.work, settings or {}, corpus, wanted, True
        model.summary, _ = import_vectors(source, "theirs", *arguments, **options)
        return project.load(f"theirs@{model.summary.version}")

    return model


def assert_same(model, keyed, words=UNSEEN):
    np.testing.assert_allclose(model.embed(words), keyed[words], atol=1e-6)


@given(st.lists(st.text("aZ<>é苹👍", min_size=1), max_size=5), st.integers(1, 4), st.integers(0, 3))
def test_ngrams_hash_as_in_gensim(words, shortest, more):
    buckets = Buckets(Subwords(shortest, shortest + more, "utf-8"), np.zeros((1009, 1)))
    rows, counts = buckets.rows_of([word.encode() for word in words])
    found = [sorted(each) for each in np.split(rows, np.cumsum(counts))[:-1]]
    assert found == [sorted(ft_ngram_hashes(word, shortest, shortest + more, 1009)) for word in words]


def test_a_word_is_taken_as_written_and_only_a_string_with_spaces_is_tokenised(imported, theirs):
    model = imported()
    assert_same(model, theirs.wv, [*UNSEEN, *model.words])
    assert model.origins(["fruit", "Fruit", "New York", ""]) == ["known", "inferred", "known", "none"]
    assert model.index(" fruit ") == model.index("fruit") and not model.embed("</s>").any()
    expected = theirs.wv[["Fruitful", "metal"]].mean(axis=0)
    np.testing.assert_allclose(model.encode("Fruitful, metal!", "mean"), expected, atol=1e-6)


def test_unseen_words_need_no_trainer(imported, theirs):
    code = (
        "import json, sys; sys.modules.update(gensim=None, numba=None, scipy=None); import lexloom; "
        "print(json.dumps(lexloom.load(sys.argv[1]).embed(sys.argv[2:]).tolist()))"
    )
    found = subprocess.check_output([sys.executable, "-c", code, imported().folder, *UNSEEN])
    np.testing.assert_allclose(json.loads(found), theirs.wv[UNSEEN], atol=1e-6)


def test_a_stored_version_still_gives_what_fasttext_itself_gave():
    model = lexloom.load("model", Path(__file__).with_name("fasttext-store"))
    np.testing.assert_allclose(model.embed("Metalish,")[:3], [-0.0836846, -0.5806815, -0.1580404], atol=1e-6)


def test_fewer_words_keep_all_the_ngrams(imported, theirs):
    model = imported(top=20)
    assert len(model) == 20
    assert_same(model, theirs.wv)


def test_the_ngrams_can_be_left_out(project, imported):
    plain = project.json("import", "theirs.bin", "--name", "theirs", "--no-subwords")
    assert not plain["subwords"] and not (Path(plain["path"]) / "buckets.npy").exists()
    assert project.load("theirs").origins(["Fruit", "fruitful"]) == ["known", "inferred"]


def test_an_extension_keeps_the_ngrams_and_a_run_can_start_from_them(project, imported, theirs):
    imported(corpus=[project.corpus])
    new = save_records(project.root / "new.jsonl", [f"{line} melody" for line in sentences(30, 5)])
    assert extend("theirs", [new], "more", 1, project.store, project.work, {})[1] == 1
    more = project.load("more")
    assert more.buckets and "melody" in more
    assert_same(more, theirs.wv)
    project.train({"base": "theirs"})
    ours = project.load()
    assert not ours.buckets and TOPIC_OF[ours.neighbors(WORDS["music"][0], 1)[0][0]] == "music"


@pytest.mark.parametrize("when", ["imported", "imported, among those left out", "extended"])
def test_the_buckets_keep_no_trace_of_a_blocked_word(project, imported, theirs, when):
    block = {"vocabulary.block": ["zyxwv"]}
    if when == "extended":
        imported(corpus=[project.corpus])
        summary, _ = extend("theirs", [project.corpus], "more", 1, project.store, project.work, block)
        model = project.load("more")
        assert_same(project.load("theirs"), theirs.wv)
    else:
        model = imported(settings=block, top=None if when == "imported" else 100)
        summary = imported.summary
    assert any("block list" in warning for warning in summary.warnings)
    kept = set(model.words) & set(theirs.wv.index_to_key)
    used = sorted({row for word in kept for row in ft_ngram_hashes(word, 3, 6, 5003)})
    assert "zyxwv" not in model.words and set(ft_ngram_hashes("zyxwv", 3, 6, 5003)) - set(used)
    assert np.flatnonzero(model.buckets.vectors.any(axis=1)).tolist() == used
    assert np.array_equal(model.buckets.vectors[used], theirs.wv.vectors_ngrams[used])


def test_a_block_list_that_names_none_of_its_words_changes_nothing(imported, theirs):
    assert_same(imported(settings={"vocabulary.block": ["nobody"]}), theirs.wv)


def test_the_older_format_gives_what_fasttext_itself_wrote(imported):
    model, written = (
        imported(datapath("lee_fasttext.bin")),
        KeyedVectors.load_word2vec_format(datapath("lee_fasttext.vec")),
    )
    assert model.words == written.index_to_key
    np.testing.assert_allclose(model.vectors, written.vectors, atol=1e-4)
    assert_same(model, load_facebook_vectors(datapath("lee_fasttext.bin")))


def test_ngrams_are_hashed_in_the_files_encoding(imported):
    model = imported(datapath("cp852_fasttext.bin"), encoding="cp852")
    rows, _ = model.buckets.rows_of([b"kter\xecm"])
    assert "který" in model and not model.embed("苹果").any()
    np.testing.assert_allclose(model.embed("kterým"), model.buckets.vectors[rows].mean(axis=0), atol=1e-6)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: data[:-4], "cut short"),
        (lambda data: data[: len(data) // 2], "cut short"),
        (lambda data: data[:4] + struct.pack("<i", 13) + data[8:], "format 13"),
        (lambda data: data[:50_000] + b"\xff" * 8 + data[50_008:], "n-grams have NaN"),
    ],
)
def test_a_damaged_model_is_refused(project, imported, damage, message):
    with pytest.raises(lexloom.InputError, match=message):
        imported(save(project.root / "bad.bin", damage((project.root / "theirs.bin").read_bytes())))


@pytest.mark.parametrize(("name", "query"), [("own.model", ""), ("own.model.gz", "?token=1")])
def test_a_pickle_at_a_url_brings_its_side_files(project, imported, theirs, name, query):
    theirs.save(str(project.root / name), sep_limit=0)
    with web_server(project.root) as address:
        assert_same(imported(url := f"http://{address}/{name}{query}"), theirs.wv, [*UNSEEN, "fruit"])
        next(project.root.glob(f"{name}.wv.vectors_ngrams.np?")).unlink()
        for source in url, project.root / name:
            with pytest.raises(lexloom.InputError, match=rf"/{name}.wv.vectors_ngrams.np.* is missing"):
                imported(source)
