import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
from gensim.models import KeyedVectors

import lexloom

from support.corpora import TOPIC_OF, TOPICS, WORDS


@pytest.fixture(scope="module")
def embeddings(published):
    return published.load()


def test_words_and_vectors(embeddings):
    assert embeddings.words[0] == "the"
    assert isinstance(embeddings.vectors, np.memmap) and not embeddings.vectors.flags.writeable
    assert (embeddings.vectors.shape, embeddings.vectors.dtype) == ((len(TOPIC_OF) + 3, 12), np.float32)
    assert "fruit" in embeddings and "FRUIT" in embeddings and "fruitz" not in embeddings


def test_embed(embeddings):
    fruit, river = (embeddings.vectors[embeddings.words.index(word)] for word in ("fruit", "river"))
    rows = embeddings.embed(["Fruit", "", "fruit river", "?!", "river", "qqq"])
    phrase = embeddings.encode("fruit river", "weighted")
    np.testing.assert_allclose(rows, [fruit, 0 * fruit, phrase, 0 * fruit, river, 0 * fruit], atol=1e-6)
    assert embeddings.origins(["Fruit", "fruitful", "fruit river", "?!"]) == ["known", "inferred", "inferred", "none"]
    assert rows.dtype == np.float32
    assert embeddings.embed([]).shape == (0, 12)
    assert np.array_equal(embeddings.embed("fruit"), fruit)


@pytest.mark.parametrize("topic", TOPICS)
def test_an_unseen_word_lands_by_its_stem(embeddings, topic):
    assert {TOPIC_OF[word] for word, _ in embeddings.neighbors(topic + "ful", 5)} == {topic}


def test_queries_agree_with_gensim(embeddings):
    theirs = KeyedVectors(12)
    theirs.add_vectors(embeddings.words, np.array(embeddings.vectors))
    a, b, c = WORDS["fruit"][0], WORDS["metal"][0], WORDS["fruit"][1]
    assert dict(embeddings.neighbors(a.upper())) == pytest.approx(dict(theirs.most_similar(a)), abs=1e-5)
    assert dict(embeddings.analogy(a, b, c)) == pytest.approx(dict(theirs.most_similar([b, c], [a])), abs=1e-5)
    assert embeddings.similarity(a, b) == pytest.approx(theirs.similarity(a, b), abs=1e-5)
    cosines = [cosine for _, cosine in embeddings.neighbors(a, 10_000)]
    assert len(cosines) == len(embeddings) - 1 and cosines == sorted(cosines, reverse=True)
    assert embeddings.neighbors("???") == []


def test_load_checks_the_space(published, embeddings):
    assert lexloom.load(published.summary.path, space=embeddings.space).version == 1
    with pytest.raises(lexloom.InputError, match="not other"):
        lexloom.load(published.summary.path, space="other")


def test_a_damaged_or_newer_version_is_refused(embeddings, tmp_path):
    copy = shutil.copytree(embeddings.folder, tmp_path / "copy")
    (copy / "vectors.npy").write_bytes((copy / "vectors.npy").read_bytes()[:-1] + b"?")
    with pytest.raises(lexloom.LexloomError, match=r"model@1 is damaged: .*vectors\.npy"):
        lexloom.load(copy)
    (copy / "manifest.json").write_text(json.dumps(embeddings.manifest.to_json() | {"format": 99}))
    with pytest.raises(lexloom.LexloomError, match="format 99"):
        lexloom.load(copy)


def test_using_a_model_imports_no_trainer(published):
    script = (
        "import sys, lexloom; lexloom.load(sys.argv[1]).neighbors('Fruitful');"
        "print({'prefect', 'numba', 'gensim', 'scipy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, published.summary.path], text=True) == "set()\n"


def test_half_an_emoji_is_passed_over(published):
    model, clean, cut = published.load(), "fruit rivers", "fruit\ud83d rivers"
    for call in model.embed, model.encode, model.in_context, model.induce, lambda text: model.induce(text, "fruit"):
        assert np.array_equal(call(cut), call(clean))
    assert model.extend([f"{cut} zzz"]).words[-1] == "zzz"
