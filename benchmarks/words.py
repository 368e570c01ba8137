"""Affixes, look-alikes, misspellings, and the two senses of 苹果."""

import json
from collections import defaultdict
from functools import cache
from pathlib import Path

import numpy as np
from harness import (
    arguments,
    chinese_quality,
    english_quality,
    gensim_word2vec,
    lexloom,
    print_row,
    print_table,
    read_text,
    scratch,
    sets_in,
    values_of,
)
from rapidfuzz.distance import OSA
from sklearn.metrics import roc_auc_score

from lexloom import Transformer, load
from lexloom._utils.arrays import unit_rows
from lexloom._utils.nearest import largest_products
from lexloom.cli.training import DEMO_CORPUS
from lexloom.corpus.stemming import stems_of
from lexloom.evaluate.intrinsic import Scorer
from lexloom.evaluate.standard import gensim_file

JUDGE, UNRELATED = "sentence-transformers/all-MiniLM-L12-v2", 0.4
CHINESE_BASE = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
QUERIES, LEAST_COUNT, NEAREST = 1000, 20, 5
NEW_WORDS = ["covid", "bitcoin", "tiktok", "selfie", "asdfgh", "xr-2000", "unicycles", "batery", "recieve", "teh"]

parser = arguments(__doc__)
parser.add_argument("--keep", type=Path, help="a folder for the runs, to reuse next time")
parser.add_argument("--parts", nargs="*", default=["english", "chinese", "look_alikes", "misspellings", "apples"])
options = parser.parse_args()
data = options.data


def corpus_of(name):
    if name == "demo":
        return gensim_file(DEMO_CORPUS)
    return data / (f"corpora/{name}" if name.endswith("wiki") else f"domain/{name}/corpus.jsonl.zst")


@cache
def trained(name, base=None):
    settings = {"threads": 1, "dim": 100 if name == "demo" else 200} | ({"base": base} if base else {})
    command = ["run", corpus_of(name), "--name", name + "-based" * bool(base)]
    return load(lexloom(command, folder, settings).summary["path"])


def bats(words, vectors):
    """Each pair is asked with the next four of its file, any listed answer counts, and the files are averaged."""
    rows, kinds = {word: row for row, word in enumerate(words)}, defaultdict(list)
    for file in sorted((data / "analogy/en/bats-half").iterdir()):
        pairs = [line.lower().replace("/", "\t").split() for line in read_text(file).splitlines() if line.strip()]
        asked, answers = [], []
        for at, (a, b, *_) in enumerate(pairs):
            for c, *right in (pairs[(at + step) % len(pairs)] for step in range(1, 5)):
                if {a, b, c} <= rows.keys() and rows.keys() & right:
                    asked.append([rows[a], rows[b], rows[c]])
                    answers.append(right)
        if asked:
            a, b, c = vectors[np.array(asked).T]
            np.put_along_axis(scores := (b - a + c) @ vectors.T, np.array(asked), -np.inf, axis=1)
            solved = [words[best] in right for best, right in zip(scores.argmax(axis=1), answers, strict=True)]
            kinds[file.name[0]].append(100 * np.mean(solved))
    every_file = [score for scores in kinds.values() for score in scores]
    return {f"BATS {kind}": np.mean(scores) for kind, scores in (kinds | {"all": every_file}).items()}


def english():
    model, medical = trained("enwiki"), trained("ohsumed")
    scores = english_quality(data, model.words, model.vectors) | bats(model.words, np.array(model.vectors))
    for each in sets_in(data, similarity="similarity/medical"):
        scores |= values_of(each.score(Scorer(medical.words, medical.vectors)))
    print_table("English", {"lexloom": scores})


def chinese():
    print_table("Chinese", {"lexloom": chinese_quality(data, (model := trained("zhwiki")).words, model.vectors)})


def look_alike(a, b):
    is_part = min(len(a), len(b)) > 3 and (a in b or b in a)
    return len(set(stems_of([a, b]))) > 1 and (a[:3] == b[:3] or is_part or OSA.normalized_similarity(a, b) >= 0.6)


def unrelated_look_alikes(queries, words, vectors, judge):
    """Give their share of the queries' nearest words. A transformer that is no model's base judges the meaning."""
    vectors, rows = unit_rows(np.array(vectors)), {word: row for row, word in enumerate(words)}
    nearest = largest_products(vectors[[rows[word] for word in queries]], vectors, NEAREST + 1)[0]
    pairs = [(query, words[row]) for query, near in zip(queries, nearest, strict=True) for row in near[1:]]
    first, second = (judge.encode(side) for side in zip(*(pair for pair in pairs if look_alike(*pair)), strict=True))
    return float(100 * ((first * second).sum(axis=1) < UNRELATED).sum() / len(pairs))


def look_alikes():
    judge = Transformer(JUDGE, threads=1)
    print_row("\nUnrelated look-alikes, % of the five nearest", "lexloom", "gensim")
    for name in "demo", "banking77", "stackoverflow", "ohsumed":
        model = trained(name)
        lexloom(["tokenize", corpus_of(name), "-o", tokens := temporary / "tokens.txt"], folder)
        peer = gensim_word2vec(tokens, 1, model.dim, epochs=20)[0]
        common = model.vocabulary.filter(model.vocabulary["count"] >= LEAST_COUNT)["word"]
        queries = [word for word in common if word.isascii() and word.isalpha() and len(word) > 2][:QUERIES]
        tables = (model.words, model.vectors), (peer.index_to_key, peer.vectors)
        print_row(name, *(unrelated_look_alikes(queries, *table, judge) for table in tables))


def misspellings():
    """The weights were fitted to the misspellings of every other right word, so the rest are scored apart."""
    model, pairs = trained("enwiki"), []
    for right, _, wrong in (
        line.partition(":") for line in read_text(data / "oov/misspellings.txt").lower().split("\n")
    ):
        pairs += [(word.strip().partition("*")[0], right) for word in wrong.split(",") if word]
    known = set(model.words)
    pairs = [(wrong, right) for wrong, right in pairs if right in known and wrong not in known]
    nearest = model.neighbors_of([wrong for wrong, _ in pairs], 1)
    is_right = np.array([bool(near) and near[0][0] == right for near, (_, right) in zip(nearest, pairs, strict=True)])
    is_fitted = np.isin([right for _, right in pairs], sorted({right for _, right in pairs})[::2])
    is_sure = model.confidence([wrong for wrong, _ in pairs]) > 0.8
    print_row(f"\n{len(pairs):,} misspellings", "All", "The unfitted half", "Confidence over 0.8", "Their share")
    print_row("Right", *(100 * each.mean() for each in (is_right, is_right[~is_fitted], is_right[is_sure], is_sure)))
    for word, near, sure in zip(NEW_WORDS, model.neighbors_of(NEW_WORDS, 1), model.confidence(NEW_WORDS), strict=True):
        print_row(word, near[0][0] if near else "", f"{sure:.2f}")


def apples():
    """A review's category tells its 苹果 apart: fruit, or a phone, tablet or computer."""
    rows = map(json.loads, read_text(next((data / "domain/shopping").glob("test.jsonl*"))).strip().split("\n"))
    senses = {"水果": 0, "手机": 1, "平板": 1, "计算机": 1}
    rows = [row for row in rows if row["label"] in senses and "苹果" in row["text"]]
    labels = np.array([senses[row["label"]] for row in rows])
    print_row(f"\n{len(rows)} reviews, {labels.sum()} of devices", "Within", "Between", "AUC of pairs", "Nearest alike")
    for title, base in {"No base": None, "A base": CHINESE_BASE}.items():
        model, found = trained("shopping", base), []
        for before, _, after in (row["text"].partition("苹果") for row in rows):
            start = model.tokenize(before)
            found.append(model.in_context([*start, "苹果", *model.tokenize(after)])[len(start)])
        cosines, pairs = np.array(found) @ np.array(found).T, np.triu_indices(len(rows), 1)
        is_alike, of_pairs = (labels[:, None] == labels)[pairs], cosines[pairs]
        is_right = labels[(cosines - 2 * np.eye(len(rows))).argmax(axis=1)] == labels
        figures = of_pairs[is_alike].mean(), of_pairs[~is_alike].mean(), roc_auc_score(is_alike, of_pairs)
        balanced = np.mean([is_right[labels == sense].mean() for sense in (0, 1)])
        print_row(title, *(f"{figure:.2f}" for figure in (*figures, balanced)))


with scratch() as temporary:
    folder = options.keep or temporary
    for part in options.parts:
        globals()[part]()
