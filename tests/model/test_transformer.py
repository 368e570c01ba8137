"""A real transformer, which the first run downloads from Hugging Face."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import xxhash

import lexloom
from lexloom import Transformer
from lexloom._utils.arrays import unit_rows
from lexloom.model.transformer_files import find_transformer, names_transformer
from lexloom.settings import check_settings

from support.corpora import save, save_records

NAME, ORIGINAL = "Xenova/all-MiniLM-L6-v2", "sentence-transformers/all-MiniLM-L6-v2"
TEXTS = ["A man plays the guitar.", "The stock market fell sharply on Monday, as traders sold.", "Dogs bark.", "苹果"]


@pytest.fixture(scope="module")
def model():
    try:
        return lexloom.Transformer(NAME, threads=1)
    except lexloom.InputError as error:
        if "Hugging Face does not give it" not in str(error):
            raise
        pytest.skip(str(error))


@pytest.fixture(scope="module")
def states(model):
    """Each text's token vectors, straight from the network."""
    from transformers import AutoModel, AutoTokenizer

    folder = find_transformer(ORIGINAL).folder
    network, tokenizer = AutoModel.from_pretrained(folder), AutoTokenizer.from_pretrained(folder)
    return [network(**tokenizer(text, return_tensors="pt"))[0][0].detach().numpy() for text in TEXTS]


@pytest.fixture
def folder(model, tmp_path):
    return shutil.copytree(find_transformer(ORIGINAL).folder, tmp_path / "copy")


def test_vectors_match_the_reference_pooling(model, states):
    means = unit_rows(np.array([rows.mean(axis=0) for rows in states]))
    np.testing.assert_allclose(model.encode(TEXTS), means, atol=1e-5)
    assert model.encode(["", None]).tolist() == [[0] * 384] * 2 and model.encode([]).shape == (0, 384)


def test_a_model_has_its_own_pooling_but_an_onnx_index_keeps_the_one_that_built_it(model, states, folder):
    save(folder / "1_Pooling/config.json", json.dumps({"embedding_dimension": 384, "pooling_mode": "cls"}))
    firsts = unit_rows(np.array([rows[0] for rows in states]))
    np.testing.assert_allclose(lexloom.Transformer(folder).encode(TEXTS), firsts, atol=1e-5)
    save(folder / "model.onnx", "a network")
    space = xxhash.xxh3_64_hexdigest(b"a network")[:12]
    for of_index in Transformer.of_index(str(folder), None, space), Transformer.of_index(NAME, model.revision, space):
        np.testing.assert_allclose(of_index.encode(TEXTS), model.encode(TEXTS), atol=1e-5)
    with pytest.raises(lexloom.LexloomError, match="weights have changed"):
        Transformer.of_index(str(folder), None, model.space)


@pytest.mark.parametrize(
    ("files", "complaint"),
    [
        ({"model.onnx": ""}, "neither ONNX files nor pickles"),
        ({"model.safetensors": "", "2_Dense/pytorch_model.bin": ""}, "is a pickle"),
        ({"model.safetensors": "", "modules.json": '[{"type": "custom.Module"}]'}, "code of its own"),
    ],
)
def test_only_safetensors_and_the_librarys_own_code_are_run(tmp_path, files, complaint):
    for name, content in files.items():
        save(tmp_path / name, content)
    with pytest.raises(lexloom.InputError, match=complaint):
        find_transformer(tmp_path)


def test_a_folders_modules_and_tokeniser_count_toward_its_revision(tmp_path):
    save(tmp_path / "config.json", "{}")
    assert not names_transformer(tmp_path)
    digests = set()
    for name in "model.safetensors", "modules.json", "tokenizer.json":
        save(tmp_path / name, "[]")
        digests.add(find_transformer(tmp_path).digest)
    assert len(digests) == 3 and names_transformer(tmp_path)


def test_a_folder_keeps_its_revision_when_it_is_named_by_a_relative_path():
    pinned = {"base": str(Path("models/small").absolute()), "base_revision": "abc"}
    assert check_settings({"base": "models/small"}, pinned).base_revision == "abc"
    assert not check_settings({"base": "models/other"}, pinned).base_revision


def test_nothing_of_a_long_text_is_cut_off(model):
    start, end = "guitar music " * 127, "stock market " * 127
    both = model.encode([start, end]).sum(axis=0)
    np.testing.assert_allclose(model.encode(start + end), both / np.linalg.norm(both), atol=1e-5)
    rows = model.in_context([*(start + end).split(), "", "unbelievableness"])
    assert rows.any(axis=1).tolist() == [True] * 508 + [False, True]


def test_in_context_separates_senses(model):
    uses = ["the bank of the river", "the bank of the stream", "the bank lends money", "the bank raised its rates"]
    rows = np.array([model.in_context(text)[1] for text in uses])
    assert min(rows[0] @ rows[1], rows[2] @ rows[3]) > (rows[:2] @ rows[2:].T).max()


def test_index_and_eval_take_it_for_a_model(model, project):
    project.json("index", NAME, save_records(project.root / "docs.jsonl", TEXTS), "-o", "index")
    found = project.json("search", "index", "shares dropped")
    assert (found["results"][0]["id"], found["method"], found["model"]) == ("d1", "hybrid", NAME)
    pairs = "Dogs bark.,A hound is barking.,1\nDogs bark.,Shares dropped.,0\n" * 5
    folder = find_transformer(ORIGINAL).folder
    scores = project.json("eval", folder, "--matching", save(project.root / "pairs.csv", pairs))["metrics"]
    assert scores["matching/pairs"]["value"] == pytest.approx(100)
