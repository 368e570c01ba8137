"""The parts of Keras that need TensorFlow: its two tokenisers, and its tensors and datasets."""

import json
import os
from importlib.util import find_spec

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import lexloom

from support.corpora import save
from support.guides import Guide
from support.labelled import LABELS, TEXTS

CAN_RUN = os.environ["KERAS_BACKEND"] == "tensorflow" and find_spec("tensorflow")
pytestmark = pytest.mark.skipif(not CAN_RUN, reason="These need TensorFlow, and KERAS_BACKEND=tensorflow.")
if CAN_RUN:
    import keras
    import tensorflow as tf

    from lexloom.keras import embedding_layer, fit


@pytest.fixture(scope="module")
def emb(published):
    return published.load()


def vectorizer(**options):
    layer = keras.layers.TextVectorization(**options)
    layer.adapt(TEXTS)
    return layer


def legacy(**options):
    tokenizer = tf.keras.preprocessing.text.Tokenizer(**options)
    tokenizer.fit_on_texts(TEXTS)
    return tokenizer


def test_text_vectorization_finds_each_words_vector(emb):
    layer = vectorizer(output_sequence_length=4)
    fruit, river, unknown, padding = embedding_layer(emb.matrix(layer))(layer(["Fruit, river qqq"]))[0].numpy()
    assert np.array_equal([fruit, river], emb.embed(["fruit", "river"])) and unknown.any() and not padding.any()
    assert len(emb.matrix(vectorizer(max_tokens=20)).weights) == 20


def test_a_layer_with_no_indices_or_no_words_is_refused(emb):
    with pytest.raises(lexloom.InputError, match="output_mode='int'"):
        emb.matrix(vectorizer(output_mode="tf_idf"))
    with pytest.raises(lexloom.InputError, match="adapt"):
        emb.matrix(keras.layers.TextVectorization())


@pytest.mark.parametrize("options", [{}, {"num_words": 30}, {"num_words": 30, "oov_token": "fruit?"}])
def test_a_legacy_tokenizer_and_its_json_find_each_words_vector(emb, tmp_path, options):
    tokenizer = legacy(**options)
    weights = emb.matrix(tokenizer).weights
    indices = np.unique(np.concatenate(tokenizer.texts_to_sequences(TEXTS))).astype(int)
    assert len(weights) == indices[-1] + 1 and not weights[0].any()
    is_word = (weights[indices] == emb.embed([tokenizer.index_word[index] for index in indices])).all(axis=1)
    assert indices[~is_word].tolist() == ([1] if tokenizer.oov_token else [])
    as_json = tokenizer.to_json()
    for saved in as_json, json.loads(as_json), save(tmp_path / "t.json", json.dumps(as_json)):
        assert np.array_equal(emb.matrix(saved).weights, weights)


def test_a_legacy_tokenizer_brings_its_counts_and_must_be_whole(emb):
    tokenizer = tf.keras.preprocessing.text.Tokenizer()
    with pytest.raises(lexloom.InputError, match="Fit or adapt"):
        emb.matrix(tokenizer)
    tokenizer.fit_on_texts(["fruit " * 18 + "river qqq"])
    assert emb.matrix(tokenizer).report.missing_by_token == 0.05
    tokenizer.word_index |= {"fruit": 2, "river": 1}
    with pytest.raises(lexloom.InputError, match="contradict"):
        emb.matrix(tokenizer)


def train(model, x, y=None, **options):
    """Return the accuracy on the held-out rows, which is poor unless the texts have stayed with their labels."""
    return max(fit(model, x, y, "frozen", epochs=5, verbose=0, **options)["val_accuracy"])


def classifier(*first):
    keras.utils.set_random_seed(0)
    return keras.Sequential([*first, keras.layers.Dense(200, "relu"), keras.layers.Dense(6, "softmax")])


def text_classifier(emb):
    layer = vectorizer(output_sequence_length=24)
    return classifier(layer, embedding_layer(emb.matrix(layer)), keras.layers.GlobalMaxPooling1D())


@pytest.mark.parametrize(
    "kind",
    [lambda rows: tf.constant(rows), lambda rows: tf.constant(rows)[:, None], list, np.array, pd.Series],
    ids=["tensor", "column", "list", "numpy", "pandas"],
)
def test_fit_takes_strings(emb, kind):
    assert train(text_classifier(emb), kind(TEXTS), kind(LABELS.tolist()), batch_size=4) > 0.8


def test_fit_takes_a_dataset(emb):
    dataset = tf.data.Dataset.from_tensor_slices((TEXTS, LABELS)).shuffle(len(TEXTS), seed=0).batch(4)
    with pytest.raises(lexloom.InputError, match="Give validation_data"):
        train(text_classifier(emb), dataset)
    assert train(text_classifier(emb), dataset, validation_data=dataset, shuffle=False) > 0.8


def test_fit_takes_a_ragged_tensor(emb):
    layer = vectorizer(ragged=True)
    pooling = keras.layers.Lambda(lambda vectors: tf.reduce_max(vectors, axis=1), output_shape=(emb.dim,))
    model = classifier(keras.Input((None,), dtype="int64", ragged=True), embedding_layer(emb.matrix(layer)), pooling)
    assert train(model, layer(TEXTS), LABELS, batch_size=4) > 0.8


@pytest.mark.parametrize("kind", [lambda rows: tf.sparse.from_dense(rows), sparse.coo_matrix], ids=["tensor", "scipy"])
def test_fit_takes_a_sparse_matrix(emb, kind):
    counts = vectorizer(output_mode="count")(TEXTS).numpy().astype(np.float32)
    model = classifier(keras.Input(counts.shape[1:], sparse=True))
    assert train(model, kind(counts), LABELS, layer=embedding_layer(emb.matrix(emb.words)), batch_size=4) > 0.8


def test_the_documented_examples_run(published):
    guide = Guide(published, {"reviews": "model"}, texts=TEXTS, labels=LABELS % 2).follow("docs/frameworks.md")
    assert guide.names["model"].evaluate(tf.constant(TEXTS), LABELS % 2, verbose=0)[1] > 0.8
