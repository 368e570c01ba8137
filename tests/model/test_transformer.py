"""A real transformer, which the first run downloads from Hugging Face."""

import numpy as np
import onnxruntime
import pytest
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

import lexloom

from support.corpora import save, save_records

NAME = "Xenova/all-MiniLM-L6-v2"
TEXTS = ["A man plays the guitar.", "The stock market fell sharply on Monday, as traders sold.", "Dogs bark.", "苹果"]


@pytest.fixture(scope="module")
def model():
    try:
        return lexloom.Transformer(NAME, threads=1)
    except lexloom.InputError as error:
        if "Hugging Face does not give it" not in str(error):
            raise
        pytest.skip(str(error))


def test_vectors_match_the_reference_pooling(model):
    """The masked mean of one padded batch, at unit length, as its model card has it."""
    tokenizer = Tokenizer.from_file(hf_hub_download(NAME, "tokenizer.json", revision=model.revision)).compile()
    found = tokenizer.encode_batch(TEXTS)
    ids, mask = (np.array([getattr(each, key) for each in found], np.int64) for key in ("ids", "attention_mask"))
    session = onnxruntime.InferenceSession(hf_hub_download(NAME, "onnx/model.onnx", revision=model.revision))
    states = session.run(None, {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids})[0]
    sums = (states * mask[:, :, None]).sum(axis=1)
    np.testing.assert_allclose(model.encode(TEXTS), sums / np.linalg.norm(sums, axis=1, keepdims=True), atol=1e-5)
    assert model.encode(["", None]).tolist() == [[0] * 384] * 2 and model.encode([]).shape == (0, 384)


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
    folder = hf_hub_download(NAME, "tokenizer.json", revision=model.revision).removesuffix("tokenizer.json")
    scores = project.json("eval", folder, "--matching", save(project.root / "pairs.csv", pairs))["metrics"]
    assert scores["matching/pairs"]["value"] == pytest.approx(100)
