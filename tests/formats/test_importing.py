"""Other tools' own files, and the keys of an import."""

import numpy as np
import pytest
from gensim.models import KeyedVectors
from gensim.test.utils import datapath
from gensim.utils import SaveLoad

import lexloom
from lexloom.corpus.files import find_files
from lexloom.formats.reading import read_vectors
from lexloom.formats.rows import Wanted
from lexloom.formats.writing import WRITERS
from lexloom.operations.importing import import_vectors

from support.corpora import save
from support.projects import edit_manifest

KEYS = [
    "New York",
    "new york",
    "new_york",
    "new",
    "york",
    "100%25",
    "a%20b",
    "50%25 off",
    "a\tb",
    "Ann Lee",
    "北京 大学",
]
GLOVE = "2 2\nthe 0.100000 0.200000\nof 0.300000 0.400000\n<unk> 0.200000 0.300000\n"


def read(path, folder):
    return read_vectors(find_files(path).files[0], folder / "out.npy", Wanted(None, None, "utf-8", False), True)


@pytest.mark.parametrize(
    ("name", "load"),
    [
        ("test_glove.txt", lambda path: KeyedVectors.load_word2vec_format(path, no_header=True)),
        ("crime-and-punishment.vec", KeyedVectors.load_word2vec_format),
        ("euclidean_vectors.bin", lambda path: KeyedVectors.load_word2vec_format(path, binary=True)),
        ("old_keyedvectors_320.dat", KeyedVectors.load),
        ("word2vec_old_sep", lambda path: SaveLoad.load(path).wv),
        ("poincare_test_3.4.0", lambda path: SaveLoad.load(path).kv),
        ("compatible-hash-true.model", lambda path: SaveLoad.load(path).wv),
    ],
)
def test_gensims_own_files_read_as_in_gensim(tmp_path, name, load):
    ours, theirs = read(datapath(name), tmp_path), load(datapath(name))
    assert ours.words == theirs.index_to_key and ours.subwords is None
    np.testing.assert_allclose(ours.vectors, theirs.vectors, atol=1e-6)


def test_only_gloves_last_row_may_go_uncounted(tmp_path):
    assert read(save(tmp_path / "glove.txt", GLOVE), tmp_path).words == ["the", "of", "<unk>"]
    for content, line in (GLOVE.replace("<unk>", "and"), 4), (f"{GLOVE}<unk> 0.500000 0.600000\n", 5):
        with pytest.raises(lexloom.InputError, match=f"line {line}: the header on line 1 says 2 words"):
            read(save(tmp_path / "glove.txt", content), tmp_path)


def round_trip(project, kind="word2vec", settings=None):
    with (project.root / "exported").open("wb") as file:
        WRITERS[kind](file, KEYS, np.random.default_rng(0).normal(size=(len(KEYS), 4)).astype(np.float32))
    wanted = Wanted(None, None, "utf-8", False)
    import_vectors(file.name, "model", project.store, project.work, settings or {}, None, wanted, True)
    return project.load()


@pytest.mark.parametrize("kind", ["word2vec", "word2vec-binary", "glove"])
def test_an_exported_key_is_found_as_it_was_and_no_key_is_rewritten(project, kind):
    model = round_trip(project, kind)
    assert model.words[:8] == ["New%20York", "new%20york", *KEYS[2:7], "50%25%20off"]
    assert model.places(KEYS).tolist() == model.places(model.words).tolist() == list(range(len(KEYS)))
    assert model.index("ann lee") == KEYS.index("Ann Lee") and model.index("100%") is None


def test_an_earlier_releases_import_answers_as_it_did(project):
    edit_manifest(round_trip(project).folder, lambda manifest: manifest["imported"].pop("has_escapes"))
    assert project.load().places(["new york", "Ann Lee"]).tolist() == [KEYS.index("new_york"), -1]


@pytest.mark.parametrize("kind", ["word2vec", "gensim"])
def test_a_blocked_name_is_left_out_however_its_space_is_written(project, kind):
    model = round_trip(project, kind, {"vocabulary.block": ["ann lee"]})
    assert "Ann Lee" not in model and model.manifest.imported.left_out == {"blocked": 1}
