"""A TextCNN (Kim 2014) that starts from random vectors, ours or gensim's, on few and on many examples."""

import json
import os
from collections import Counter
from pathlib import Path

os.environ.setdefault("KERAS_BACKEND", "jax")

import keras
import numpy as np
from harness import arguments, classified, lexloom, print_row, scratch
from matplotlib.figure import Figure
from peers import Peer

from lexloom import load
from lexloom.keras import embedding_layer, fit
from lexloom.model.matrix import Matrix

SETS = {"sst2": ("en", 32), "trec": ("en", 16), "waimai-10k": ("zh", 32)}  # the language, and the tokens kept
SIZES, SEEDS, MAIN_SIZE = [500, 1000, 3000, None], [0, 1, 2], 3000
MODES = "frozen", "tuned", "two-stage"

parser = arguments(__doc__)
parser.add_argument("--keep", type=Path, help="a folder for the runs, the peers and the results so far")
parser.add_argument("--sets", nargs="*", default=list(SETS))
parser.add_argument("--plot", type=Path, default=Path("downstream.png"))
options = parser.parse_args()


def vectors_for(language):
    corpus, tokens = options.data / f"corpora/{language}wiki", folder / f"{language}.txt"
    model = load(lexloom(["run", corpus, "--name", language, "--no-promote"], folder).summary["path"])
    lexloom(["tokenize", corpus, "-o", tokens], folder)
    return model, Peer(
        "gensim", tokens, folder, model.tokenizer, **({"minn": 1, "maxn": 3} if language == "zh" else {})
    )


def accuracy(name, model, peer, size, source, mode, seed):
    """The vocabulary has the test's words too, as it would have all of a team's unlabelled text."""
    keras.backend.clear_session()
    keras.utils.set_random_seed(seed)
    (train, test), length = classified(options.data, name), SETS[name][1]
    chosen = np.random.default_rng(seed).permutation(len(train.texts))[:size]
    texts = model.tokenizer.tokenize_all([train.texts[at] for at in chosen] + test.texts)
    counts = Counter(token for text in texts for token in text[:length])
    indices = {word: index for index, word in enumerate(counts, 1)}
    x = np.array([([indices[token] for token in text[:length]] + [0] * length)[:length] for text in texts])
    labels, y = np.unique([train.labels[at] for at in chosen] + test.labels, return_inverse=True)
    matrix = model.matrix(indices, counts=counts)
    if source == "gensim":
        rows = peer.embed(list(indices))
        rows /= np.linalg.norm(rows, axis=1).mean()  # at their own lengths, they train far worse
        noise = np.random.default_rng(seed).normal(0, rows.std(), rows.shape) * ~rows.any(axis=1, keepdims=True)
        matrix = Matrix(np.pad(rows + noise, ((1, 0), (0, 0))), matrix.report, "noise")
    tokens = keras.Input((length,), dtype="int32")
    words = (keras.layers.Embedding(*matrix.weights.shape) if source == "random" else embedding_layer(matrix))(tokens)
    found = [keras.layers.GlobalMaxPooling1D()(keras.layers.Conv1D(64, n, activation="relu")(words)) for n in (2, 3, 4)]
    features = keras.layers.Dropout(0.5)(keras.layers.Concatenate()(found))
    network = keras.Model(tokens, keras.layers.Dense(len(labels), "softmax")(features))
    fit(network, x[: len(chosen)], y[: len(chosen)], mode, seed=seed, batch_size=50, verbose=0)
    return 100 * float((network.predict(x[len(chosen) :], 500, verbose=0).argmax(axis=1) == y[len(chosen) :]).mean())


def measure(name):
    file, (model, peer) = folder / f"cnn-{name}.json", vectors_for(SETS[name][0])
    results = json.loads(file.read_text()) if file.exists() else {}
    ours = [("random", "tuned"), *(("lexloom", mode) for mode in MODES)]
    for size in sorted(SIZES, key=lambda size: size != MAIN_SIZE):
        for source, mode in ours + [("gensim", mode) for mode in MODES if size == MAIN_SIZE]:
            if (key := f"{size} {source} {mode}") not in results:
                results[key] = [accuracy(name, model, peer, size, source, mode, seed) for seed in SEEDS]
                file.write_text(json.dumps(results))
    return results


def report(results):
    keys = [key for key in next(iter(results.values())) if key.startswith(f"{MAIN_SIZE} ")]
    print_row(f"{MAIN_SIZE} examples", *results, "Mean")
    for key in keys:
        cells = (f"{np.mean(found[key]):.1f} ± {np.std(found[key], ddof=1):.1f}" for found in results.values())
        print_row(key.partition(" ")[2], *cells, float(np.mean([found[key] for found in results.values()])))
    figure = Figure((9, 3.2), layout="constrained")
    for axes, (name, found) in zip(figure.subplots(1, len(results), squeeze=False)[0], results.items(), strict=True):
        for mode in MODES:
            gains = [
                np.mean(found[f"{size} lexloom {mode}"]) - np.mean(found[f"{size} random tuned"]) for size in SIZES
            ]
            axes.plot([str(size or "all") for size in SIZES], gains, "o-", label=mode)
            print_row(name, mode, *gains)
        axes.axhline(0, color="grey", linewidth=0.8)
        axes.set(title=name, xlabel="examples", ylabel="points over random")
    axes.legend()
    figure.savefig(options.plot, dpi=90)


with scratch() as temporary:
    folder = options.keep or temporary
    report({name: measure(name) for name in options.sets})
