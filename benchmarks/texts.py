"""Text vectors on a team's own text and on the reference corpus, beside TF-IDF, a transformer and static peers."""

import json
import subprocess
import sys
from functools import cache, partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from harness import (
    FEW,
    accuracies,
    accuracy,
    arguments,
    classified,
    english_quality,
    lexloom,
    print_row,
    read_text,
    scratch,
    sets_in,
    values_of,
)
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import ndcg_score
from sklearn.preprocessing import normalize
from threadpoolctl import threadpool_limits

from lexloom import Transformer, load

CLASSIFIED, SEARCHED = ["banking77", "stackoverflow", "ohsumed", "shopping"], ["cranfield", "cisi", "stard"]
CHINESE = "shopping", "stard"
BASES = "sentence-transformers/all-MiniLM-L6-v2", "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
MODELS = ["lexloom", "weighted", "tfidf", "base", "transformer", "wordllama", "model2vec"]

parser = arguments(__doc__)
parser.add_argument("--keep", type=Path, help="a folder for the runs, to reuse next time")
parser.add_argument("--models", nargs="*", default=MODELS, help="`base` is lexloom with the transformer as its base")
parser.add_argument("--parts", nargs="*", default=["domains", "reference", "export"])
options = parser.parse_args()


def records(name, part):
    file = next((options.data / "domain" / name).glob(f"{part}.jsonl*"))
    return [json.loads(line) for line in read_text(file).split("\n") if line]


def texts_of(name, part):
    return [row["text"] for row in records(name, part)]


@cache
def ours(name, base):
    corpus = options.data / ("corpora/enwiki" if name == "reference" else f"domain/{name}/corpus.jsonl.zst")
    settings = {"threads": 1} | ({"base": base} if base else {})
    return load(lexloom(["run", corpus, "--name", name + "-based" * bool(base)], folder, settings).summary["path"])


@cache
def peer(kind, base):
    if kind == "transformer":
        return Transformer(base, threads=1).with_bfloat16().encode
    if kind == "wordllama":
        import wordllama

        # Its weights come in its package, and are for English only.
        model = wordllama.WordLlama.load(cache_dir=Path(wordllama.__file__).parent, disable_download=True)
        return model.embed if base == BASES[0] else None
    from model2vec.distill import distill

    return distill(base, pca_dims=200).encode


def encoder(kind, name):
    """A function from texts to their vectors, or None if the model does not apply."""
    base = BASES[name in CHINESE]
    if kind == "tfidf" and name != "reference":
        tfidf = TfidfVectorizer(analyzer=list, sublinear_tf=True).fit(
            ours(name, None).tokenizer.tokenize_all(texts_of(name, "corpus"))
        )
        return lambda texts: tfidf.transform(ours(name, None).tokenizer.tokenize_all(texts))
    if kind in ("lexloom", "weighted", "base"):
        return partial(
            ours(name, base if kind == "base" else None).encode, pooling="weighted" if kind == "weighted" else None
        )
    return None if kind == "tfidf" else peer(kind, base)


def classify(encode, name):
    train, test = (normalize(encode(texts_of(name, part))) for part in ("train", "test"))
    labels, answers = (np.array([row["label"] for row in records(name, part)]) for part in ("train", "test"))
    return accuracies(train, labels, test, answers)


def retrieve(encode, name):
    documents, queries = (normalize(encode(texts_of(name, part))) for part in ("corpus", "queries"))
    ids, cosines = [row["id"] for row in records(name, "corpus")], queries @ documents.T
    relevant = np.array([np.isin(ids, query["relevant"]) for query in records(name, "queries")])
    return 100 * ndcg_score(relevant, cosines.toarray() if sparse.issparse(cosines) else cosines, k=10)


def with_mean(scores, wanted):
    cells = [scores.get(name, "") for name in wanted]
    return [*cells, float(np.mean(cells)) if "" not in cells else ""]


def domains():
    for kind in options.models:
        usable = {name: encode for name in CLASSIFIED + SEARCHED if (encode := encoder(kind, name))}
        both = {name: classify(usable[name], name) for name in CLASSIFIED if name in usable}
        print_row(f"\n{kind}", *CLASSIFIED, "Mean")
        for at, title in enumerate([f"{FEW} labels a class", "All labels"]):
            print_row(title, *with_mean({name: pair[at] for name, pair in both.items()}, CLASSIFIED))
        print_row("", *SEARCHED, "Mean")
        print_row("nDCG@10", *with_mean({n: retrieve(usable[n], n) for n in SEARCHED if n in usable}, SEARCHED))


def reference():
    [matching] = sets_in(options.data, matching="matching/stsb-en-dev.csv")
    print_row("\nOn the reference corpus", "STS-B dev", "SST-2", "TREC", "Word similarity")
    for kind in options.models:
        if encode := encoder(kind, "reference"):
            model = ours("reference", BASES[0] if kind == "base" else None)
            cells = list(
                values_of(matching.score(SimpleNamespace(encode=encode, known_tokens=model.known_tokens))).values()
            )
            for train, test in (classified(options.data, name) for name in ("sst2", "trec")):
                vectors = [normalize(encode(part.texts)) for part in (train, test)]
                cells.append(accuracy(vectors[0], train.labels, vectors[1], test.labels))
            if kind in ("lexloom", "base"):
                cells.append(english_quality(options.data, model.words, model.vectors)["similarity"])
            print_row(kind, *cells)


def export():
    """The classifier is fitted on our vectors, and then given the export's."""
    from model2vec import StaticModel

    print_row("\nmodel2vec export", "Cosine", "as int8", "Accuracy", "of the export", "as int8", "MB", "as int8")
    for model_name, name in [*((name, name) for name in CLASSIFIED + SEARCHED), ("reference", "stackoverflow")]:
        model, texts = ours(model_name, None), texts_of(name, "test" if name in CLASSIFIED else "queries")
        vectors, sizes = [model.encode(texts)], []
        for flags in [], ["--int8"]:
            command = ["export", model.folder, "--format", "model2vec", "-o", out := temporary / "export", *flags]
            subprocess.run([Path(sys.executable).with_name("lexloom"), *command], check=True, capture_output=True)
            vectors.append(StaticModel.from_pretrained(out).encode(texts))
            sizes.append(sum(file.stat().st_size for file in out.iterdir()) / 1e6)
        cosines = [f"{(vectors[0] * each).sum(axis=1).mean():.3f}" for each in vectors[1:]]
        scores = [""] * len(vectors)
        if name in CLASSIFIED:
            labels, answers = ([row["label"] for row in records(name, part)] for part in ("train", "test"))
            scores = [accuracy(model.encode(texts_of(name, "train")), labels, each, answers) for each in vectors]
        print_row(name if name == model_name else f"{name}, by the {model_name} model", *cosines, *scores, *sizes)


with scratch() as temporary, threadpool_limits(1):
    folder = options.keep or temporary
    for part in options.parts:
        globals()[part]()
