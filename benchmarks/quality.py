"""The default recipe's scores on every set, beside peers trained on the same tokens.

fastText takes about half an hour for each corpus, so name a folder in which to keep the peers.
"""

import re
import time
from pathlib import Path

import numpy as np
from gensim.models import KeyedVectors
from harness import (
    arguments,
    chinese_quality,
    classified,
    conll,
    english_quality,
    lexloom,
    print_row,
    print_table,
    scratch,
    sets_in,
    values_of,
)
from peers import Peer

from lexloom import load
from lexloom.evaluate import extrinsic
from lexloom.evaluate.intrinsic import Scorer
from lexloom.evaluate.sets import Classification
from lexloom.evaluate.standard import ANALOGIES, gensim_file, standard_sets

APPLES = [
    "我买了两斤苹果",
    "这个苹果很甜",
    "他咬了一口苹果",
    "苹果发布了新系统",
    "苹果公司的股价上涨",
    "苹果手机卖得很好",
]

parser = arguments(__doc__)
parser.add_argument("--keep", type=Path, help="a folder for the runs and the peers, to reuse next time")
parser.add_argument("--peers", nargs="*", default=["gensim", "skipgram", "cbow"], help="the last two are fastText's")
parser.add_argument("--parts", nargs="*", default=["english", "chinese", "reviews", "codes", "tagging", "speed"])
options = parser.parse_args()
data = options.data


def trained(corpus, name, settings=None, **peer_options):
    """Our model, and each peer's."""
    model = load(lexloom(["run", corpus, "--name", name, "--no-promote"], folder, settings).summary["path"])
    lexloom(["tokenize", corpus, "-o", tokens := folder / f"{name}.txt"], folder, settings)
    peers = {peer: Peer(peer, tokens, folder, model.tokenizer, **peer_options) for peer in options.peers}
    return {"lexloom": model, **peers}


def accuracy(model, train, test, pooling="weighted"):
    return Classification(train, {"": test}, pooling).score(model)[""].score.value


def rank_of_look_alikes(words, model, pairs):
    """How far down the first word's neighbours the second comes. Near 1, the model has merged them."""
    rows = np.array([words.index(second) for _, second in pairs])
    ranks = extrinsic.ranks(model.embed([first for first, _ in pairs]), rows, model.embed(words))
    return float(np.median(ranks.points)) - 1


def english_scores(model):
    [rare] = sets_in(data, similarity="similarity/en/rw-stanford.txt")
    words = sorted({word.lower() for pair in rare.pairs for word in pair[:2]})
    scores = english_quality(data, model.words, model.vectors)
    scores["Rare Words, all pairs"] = Scorer(words, model.embed(words)).similarity(rare.pairs).score.value
    for each in sets_in(data, matching="matching/stsb-en-dev.csv", senses="context", new_words="oov/nonce-test.txt"):
        scores |= values_of(each.score(model))
    for name in ("sst2", "trec"):
        scores[name] = accuracy(model, *classified(data, name))
        for pooling in () if isinstance(model, Peer) else ("mean", "common"):
            scores[f"{name}, {pooling} pooling"] = accuracy(model, *classified(data, name), pooling)
    size = model.bytes if isinstance(model, Peer) else sum(file.size for file in model.manifest.files.values())
    return scores | {"MB": size / 1e6, "CPU seconds to train": getattr(model, "cpu_seconds", "")}


def english():
    print_table(
        "English", {name: english_scores(model) for name, model in trained(data / "corpora/enwiki", "en").items()}
    )


def chinese():
    model = (models := trained(data / "corpora/zhwiki", "zh", minn=1, maxn=3))["lexloom"]
    print_table("Chinese", {name: chinese_quality(data, each.words, each.vectors) for name, each in models.items()})
    apples = []
    for sentence in APPLES:
        before, after = map(model.tokenize, sentence.split("苹果"))
        apples.append(model.in_context([*before, "苹果", *after])[len(before)])
    cosines = np.array(apples) @ np.array(apples).T
    print()
    for sentence, row in zip(APPLES, cosines, strict=True):
        print_row(sentence, *(f"{cosine:.2f}" for cosine in row))
    within, between = ([(a, b) for a in range(6) for b in range(a) if (a // 3 == b // 3) == alike] for alike in (1, 0))
    means = [np.mean([cosines[pair] for pair in pairs]) for pairs in (within, between)]
    wrong = [(b + 1, a + 1) for a, b in within + between if (cosines[a, b] > np.mean(means)) != ((a, b) in within)]
    print(f"Within {means[0]:.2f}, between {means[1]:.2f}. On the wrong side of their midpoint: {wrong}")


def reviews():
    columns = {name: {} for name in ("lexloom", *options.peers)}
    for name in ("chnsenticorp-hotel", "waimai-10k"):
        train, test = classified(data, name)
        (folder / "reviews.txt").write_text("\n".join(" ".join(text.split()) for text in train.texts), encoding="utf-8")
        models = trained(folder / "reviews.txt", name, minn=1, maxn=3)
        words = models["lexloom"].words
        negated = [(word, word[1:]) for word in words if word[0] == "不" and len(word) > 2 and word[1:] in words]
        texts = [[f"{start}{word}" for _, word in negated] for start in ("我觉得", "我觉得不")]
        for column, model in models.items():
            cosine = extrinsic.cosines(*map(model.encode, texts)).mean()
            columns[column] |= {
                name: accuracy(model, train, test),
                f"{name}: median rank of X near 不X": rank_of_look_alikes(words, model, negated),
                f"{name}: cosine of 我觉得X and 我觉得不X": f"{cosine:.2f}",
            }
    print_table("Chinese reviews", columns)


def codes():
    """Reuters has codes that differ in one character, such as 737-300 and 737-200, or dc-9 and dc-8."""
    words = (models := trained(data / "corpora/reuters", "reuters"))["lexloom"].words
    found = [word for word in words if re.search(r"\d", word) and re.search(r"[a-z]\D*\d|\d-\d{3}$", word)]
    pairs = [(a, b) for a in found for b in found if len(a) == len(b) and sum(map(str.__ne__, a, b)) == 1]
    title = f"Median rank of {len(pairs)} look-alikes"
    print_table("Reuters", {name: {title: rank_of_look_alikes(words, each, pairs)} for name, each in models.items()})


def tagging():
    tagged, settings = conll(data, folder / "conll-text.txt")
    models = trained(folder / "conll-text.txt", "conll", settings, min_count=1)
    print_table("CoNLL-2003 F1", {name: values_of(tagged.score(model)) for name, model in models.items()})


def speed():
    """Set POLARS_MAX_THREADS=1 and OPENBLAS_NUM_THREADS=1 for this part."""

    def seconds(work, *given, **named):
        started = time.process_time()
        work(*given, **named)
        return time.process_time() - started

    def loop(texts):
        return [keyed.get_mean_vector(tokens) for tokens in model.tokenizer.tokenize_all(texts) if tokens]

    model = load("en@latest", folder / "store")
    keyed = KeyedVectors(model.dim)
    keyed.add_vectors(model.words, np.array(model.vectors))
    corpora = {name: classified(data, name)[0].texts for name in ("sst2", "trec")}
    corpora["Wikipedia"] = (folder / "en.txt").read_text(encoding="utf-8").splitlines()[:20_000]
    model.encode(["a qqqqz"]), loop(["a qqqqz"])
    for name, texts in corpora.items():
        ours, theirs = (min(seconds(work, texts) for _ in range(3)) for work in (model.encode, loop))
        print(f"encode, {len(texts):,} texts of {name}: {theirs / ours:.1f} times as fast as get_mean_vector")
    tokens = model.tokenize(" ".join(corpora["Wikipedia"]))
    rates = {size: f"{1e6 * seconds(model.in_context, tokens[:size]) / size:.1f}" for size in (5000, 50_000, 500_000)}
    print("in_context, microseconds a token by the text's length:", rates)
    ours = seconds(lambda: standard_sets()[0].score(Scorer(model.words, model.vectors)))
    theirs = seconds(keyed.evaluate_word_analogies, str(gensim_file(ANALOGIES)), restrict_vocab=len(model))
    print(f"Analogies: {ours:.2f} CPU seconds, {theirs / ours:.0f} times as fast as evaluate_word_analogies")


with scratch() as temporary:
    folder = options.keep or temporary
    folder.mkdir(parents=True, exist_ok=True)
    for part in options.parts:
        globals()[part]()
