"""Embedding matrices, Keras and scikit-learn, and the guide's examples."""

import json
import pickle
import subprocess
import sys
from collections import Counter

import keras
import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

import lexloom
from lexloom.keras import Forgetting, ForgettingWarning, embedding_layer, fit
from lexloom.model.coverage import CoverageWarning
from lexloom.sklearn import SentenceVectors

from support.corpora import TOPIC_OF, WORDS, save
from support.guides import Guide
from support.labelled import LABELS, TEXTS

KNOWN = list(TOPIC_OF)


@pytest.fixture(scope="module")
def emb(published):
    return published.load()


def test_a_list_a_mapping_and_their_json_give_the_same_rows(emb, tmp_path):
    listed = ["", "[UNK]", "River", *KNOWN]
    mapping = {word: index for index, word in reversed(list(enumerate(["<unk>", *listed[2:]], 1)))}
    of_numpy = {word: np.int64(index) for word, index in mapping.items()}
    kinds = [np.array(listed), mapping, of_numpy, json.dumps(listed), save(tmp_path / "t.json", json.dumps(mapping))]
    weights = emb.matrix(listed).weights
    assert all(np.array_equal(emb.matrix(kind).weights, weights) for kind in kinds)
    assert not weights[0].any() and np.array_equal(weights[2:], emb.embed(["river", *KNOWN]))
    assert 0.5 < np.linalg.norm(weights[1]) < 1.6 and not np.array_equal(emb.matrix(listed, seed=1).weights, weights)


def test_gaps_are_zeros_and_a_word_may_claim_row_0(emb):
    weights = emb.matrix({"fruit": 0, "<pad>": 1, "river": 4}).weights
    assert np.array_equal(weights[[0, 4]], emb.embed(["fruit", "river"])) and not weights[1:4].any()


@pytest.mark.parametrize(
    ("vocabulary", "message"),
    [
        ({"a": 1, "b": 1}, "index 1 to both"),
        ({1: "a"}, "each word to an index"),
        ({"a": -1}, "each word to an index"),
        ({"a": 10**10}, "limit"),
        ({"a", "b"}, "no fixed indices"),
        (Counter("aab"), "counts, not indices"),
        (["", "[UNK]"], "empty"),
        ("fruit river", "JSON"),
    ],
)
def test_a_doubtful_vocabulary_is_refused(emb, vocabulary, message):
    with pytest.raises(lexloom.InputError, match=message):
        emb.matrix(vocabulary)


@pytest.mark.filterwarnings("ignore::lexloom.model.coverage.CoverageWarning")
def test_missing_words(emb):
    rows = {
        way: emb.matrix([*KNOWN, "fruitful", "qqq"], way).weights[-2:] for way in ("form", "noise", "mean", "zeros")
    }
    assert rows["form"][0] == pytest.approx(emb.embed("fruitful"), abs=1e-6)  # A batch may round differently.
    assert rows["form"][1].any() and not rows["zeros"].any()
    np.testing.assert_allclose(rows["mean"][0], emb.embed(KNOWN).mean(axis=0), atol=1e-6)
    assert rows["noise"].all() and abs(rows["noise"][0] @ rows["form"][0]) < 0.8
    ways = [emb.matrix(KNOWN[: 100 - n] + [f"q{i}" for i in range(n)], "auto").missing for n in (4, 5, 20, 21)]
    assert ways == ["noise", "mean", "mean", "form"]


def test_the_report_warns_of_another_domain_or_tokeniser(emb, published):
    counts = dict.fromkeys(KNOWN[:7], 10) | {"qqq": 5, "www": 20, "xxx": 5}
    with pytest.warns(CoverageWarning, match="30% of the tokens .* domain"):
        report = emb.matrix(list(counts), counts=counts).report
    assert (report.missing_by_word, report.commonest_missing) == (0.3, ["www", "qqq", "xxx"])
    with pytest.warns(CoverageWarning, match=r"emb\.tokenize"):
        emb.matrix(KNOWN + [f"{word}/{word}" for word in WORDS["fruit"]])
    corpus = save(published.root / "new.txt", " ".join(word for word, count in counts.items() for _ in range(count)))
    assert published.json("coverage", "model", corpus) == vars(report)


def test_without_counts_rare_words_alone_are_no_sign_of_another_domain(emb):
    rare = [f"q{number}" for number in range(4 * len(KNOWN))]
    assert emb.matrix(sorted([*KNOWN, *rare])).report.warnings == []
    assert emb.matrix([*KNOWN[:7], *rare[:3]]).report.warnings == []
    with pytest.warns(CoverageWarning, match="of the words .* domain"):
        emb.matrix([*KNOWN[:50], *rare])


def network(emb):
    matrix, indices = emb.matrix(["", *emb.words]), {word: index for index, word in enumerate(emb.words, 1)}
    x = keras.utils.pad_sequences([[indices[token] for token in emb.tokenize(text)] for text in TEXTS], 24)
    keras.utils.set_random_seed(0)
    layers = [embedding_layer(matrix), keras.layers.GlobalMaxPooling1D(), keras.layers.Dense(64, "relu")]
    return keras.Sequential([keras.Input((24,)), *layers, keras.layers.Dense(6, "softmax")]), matrix.weights, x


def test_two_stages_and_a_saved_model_that_needs_no_lexloom(emb, tmp_path):
    model, start, x = network(emb)
    history = fit(model, x, LABELS, epochs=8, batch_size=8, verbose=0)  # the rows are sorted by label
    assert history["learning_rate"] == [1e-3] * 8 + [1e-4] * 8 and history["val_accuracy"][-1] > 0.9
    assert history["embedding_cosine"][7] == 1 > history["embedding_cosine"][-1] > 0.95
    assert not np.array_equal(model.layers[0].get_weights()[0], start)
    model.save(tmp_path / "model.keras")
    code = "import sys; sys.modules['lexloom'] = None; import keras\n"
    code += "print(keras.saving.load_model(sys.argv[1]).count_params())"
    printed = subprocess.run([sys.executable, "-c", code, tmp_path / "model.keras"], capture_output=True, text=True)
    assert printed.stdout == f"{model.count_params()}\n"


def test_frozen_stays_put_and_stops_early_and_forgetting_is_noticed(emb):
    model, start, x = network(emb)
    with pytest.raises(lexloom.InputError, match="a row for each example"):
        fit(model, x, LABELS[:-1])
    history = fit(model, x, LABELS, "frozen", validation_data=(x, LABELS[::-1]), patience=1, verbose=0)
    assert np.array_equal(model.layers[0].get_weights()[0], start) and len(history["loss"]) < 30
    assert model.evaluate(x, LABELS[::-1], verbose=0)[0] == pytest.approx(min(history["val_loss"]), abs=1e-4)
    model.layers[0].trainable = True
    model.compile(keras.optimizers.Adam(0.2), "sparse_categorical_crossentropy")
    with pytest.warns(ForgettingWarning):
        model.fit(x, LABELS[::-1], epochs=2, callbacks=[Forgetting()], verbose=0)


NUMBERS = np.random.default_rng(0).integers(1, 20, (40, 1), np.int32)


def fit_copier(inputs, x, y=None, metrics="mae", **options):
    """Fit a model that gives back its inputs. Its loss is zero only if each target has stayed with its row."""
    model = keras.Model(inputs, keras.tree.map_structure(keras.layers.Identity(), inputs))
    unused = keras.layers.Embedding(1, 1)
    unused.build()
    return fit(model, x, y, "frozen", loss="mse", metrics=metrics, layer=unused, epochs=1, verbose=0, **options)


@pytest.mark.parametrize(
    "kind",
    [
        np.ndarray.tolist,
        list,
        keras.ops.convert_to_tensor,
        lambda rows: pd.DataFrame(rows, index=range(100, 60, -1)),
        lambda rows: pd.Series(rows[:, 0], index=range(100, 60, -1)),
        pl.DataFrame,
    ],
    ids=["lists", "list of arrays", "tensor", "pandas frame", "pandas series", "polars"],
)
def test_each_kind_of_array_is_split_with_its_targets_and_weights(kind):
    wrong = (
        np.arange(40, dtype=np.int32)[:, None] % 2
    )  # These rows have no weight, so they must add nothing to the loss.
    history = fit_copier(keras.Input((1,)), kind(NUMBERS), kind(NUMBERS + wrong), sample_weight=1 - wrong[:, 0])
    assert history["loss"] == history["val_loss"] == [0] and history["mae"][0] > 0.4


def test_several_inputs_and_outputs_are_split_alike():
    named = {"a": NUMBERS, "b": -NUMBERS}
    history = fit_copier({name: keras.Input((1,), name=name) for name in named}, named, named, {"a": "mae"})
    assert history["loss"] == history["val_loss"] == [0]
    listed = [NUMBERS[:, 0], -NUMBERS[:, 0]]
    history = fit_copier([keras.Input((1,)), keras.Input((1,))], listed, listed, None)
    assert history["loss"] == history["val_loss"] == [0]


def test_validation_data_may_be_lists_too():
    rows = NUMBERS.tolist()
    assert fit_copier(keras.Input((1,)), rows, rows, validation_data=([[1], [2]], [[3], [4]]))["val_loss"] == [4]


def test_what_cannot_be_split_is_refused():
    with pytest.raises(lexloom.InputError, match="Give validation_data"):
        fit_copier(keras.Input((1,)), (batch for batch in [(NUMBERS, NUMBERS)]))
    with pytest.raises(lexloom.InputError, match="two parts"):
        fit_copier(keras.Input((1,)), NUMBERS, NUMBERS, validation_split=0.99)


def test_a_pipeline_cross_validates_pickles_small_and_refuses_another_space(trained):
    assert (
        cross_val_score(make_pipeline(SentenceVectors(trained.load()), LogisticRegression()), TEXTS, LABELS).mean()
        > 0.95
    )
    saved = pickle.dumps(
        make_pipeline(SentenceVectors("model", trained.store), LogisticRegression()).fit(TEXTS, LABELS)
    )
    assert len(saved) < 3000 and pickle.loads(saved).score(np.array(TEXTS)[:, None], LABELS) > 0.95
    trained.train({"dim": 8})
    trained.json("promote", "model@2")
    with pytest.raises(lexloom.InputError, match="space"):
        pickle.loads(saved).predict(TEXTS)


def test_a_first_lookup_imports_nothing_heavy(published):
    heavy = {"polars", "pydantic", "fsspec", "pyarrow", "prefect", "numba", "gensim"}
    code = f"import sys, lexloom; lexloom.load(sys.argv[1]).neighbors('fruit'); print({heavy} & set(sys.modules))"
    printed = subprocess.run([sys.executable, "-c", code, published.summary.path], capture_output=True, text=True)
    assert printed.stdout == "set()\n"


def test_the_documented_examples_run(published):
    guide = Guide(published, {"reviews": "model"}, texts=TEXTS, labels=LABELS % 2)
    guide.follow("docs/frameworks.md", until="### A model that takes strings")
    assert guide.names["history"]["val_accuracy"][-1] > 0.8
