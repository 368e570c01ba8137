"""The default recipe's scores on every set, beside peers trained on the same tokens.

fastText takes about half an hour for each corpus, so name a folder in which to keep the peers.
"""

import re
import time
from functools import partial
from pathlib import Path

import numpy as np
import protocols
import task_sets
from gensim.models import KeyedVectors
from harness import arguments, chinese_quality, english_quality, lexloom, print_row, scratch
from peers import Peer

from lexloom import load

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
    summary = lexloom(["run", corpus, "--name", name, "--no-promote"], folder, settings).summary
    lexloom(["tokenize", corpus, "-o", folder / f"{name}.txt"], folder, settings)
    peers = {peer: Peer(peer, folder / f"{name}.txt", folder, **peer_options) for peer in options.peers}
    return load(summary["path"]), peers


def print_table(title, columns):
    print()
    print_row(title, *columns)
    for name in columns["lexloom"]:
        print_row(name, *(column.get(name, "") for column in columns.values()))


def english_tasks(words, vectors, embed, induce, at_position, encode, poolings=()):
    sets = {
        name: [task_sets.labelled(data, f"{name}/{part}") for part in ("train", "test")] for name in ("sst2", "trec")
    }
    return english_quality(data, words, vectors) | {
        "Rare Words, all pairs": protocols.all_rare_words(data, embed),
        "Nonce, median rank": protocols.nonce_rank(data, words, vectors, induce),
        "CoarseWSD": protocols.word_senses(data, at_position),
        "STS-B": protocols.sentence_matching(data, encode),
        **{name: protocols.classification(*parts, encode) for name, parts in sets.items()},
        **{
            f"{name}, {pooling} pooling": protocols.classification(*parts, partial(encode, pooling=pooling))
            for pooling in poolings
            for name, parts in sets.items()
        },
    }


def peer_tasks(peer, tokenizer):
    def encode(texts):
        return peer.means(tokenizer.tokenize_all(texts))

    def at_position(tokens, at):
        distances = np.abs(np.arange(len(tokens)) - at)
        return ((distances > 0) / np.maximum(distances, 1)) @ peer.embed(tokens)

    return english_tasks(peer.words, peer.vectors, peer.embed, lambda text: encode([text])[0], at_position, encode)


def english():
    model, peers = trained(data / "corpora/enwiki", "en")
    ours = english_tasks(
        model.words,
        model.vectors,
        model.embed,
        model.induce,
        lambda tokens, at: model.in_context(tokens)[at],
        model.encode,
        ("mean", "common"),
    )
    ours["MB"] = sum(file["size"] for file in model.manifest["files"].values()) / 1e6
    print_table(
        "English", {"lexloom": ours, **{name: peer_tasks(peer, model.tokenizer) for name, peer in peers.items()}}
    )


def chinese():
    model, peers = trained(data / "corpora/zhwiki", "zh", minn=1, maxn=3)
    models = {"lexloom": model, **peers}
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
        train, test = task_sets.reviews(data, name)
        (folder / "reviews.txt").write_text("\n".join(" ".join(text.split()) for text in train[0]), encoding="utf-8")
        model, peers = trained(folder / "reviews.txt", name, minn=1, maxn=3)
        encoders = {n: lambda texts, p=p, m=model: p.means(m.tokenizer.tokenize_all(texts)) for n, p in peers.items()}
        for column, each in {"lexloom": model, **peers}.items():
            columns[column][name] = protocols.classification(train, test, encoders.get(column, model.encode))
            negated = [word for word in model.words if word[0] == "不" and len(word) > 2 and word[1:] in model.words]
            columns[column][f"{name}: median rank of X near 不X"] = protocols.rank_of_look_alikes(
                model.words, each.embed, [(word, word[1:]) for word in negated]
            )
    print_table("Chinese reviews", columns)


def codes():
    """Reuters has codes that differ in one character, such as 737-300 and 737-200, or dc-9 and dc-8."""
    model, peers = trained(data / "corpora/reuters", "reuters")
    found = [word for word in model.words if re.search(r"\d", word) and re.search(r"[a-z]\D*\d|\d-\d{3}$", word)]
    pairs = [(a, b) for a in found for b in found if len(a) == len(b) and sum(map(str.__ne__, a, b)) == 1]
    ranks = {
        name: {
            f"Median rank of {len(pairs)} look-alikes": protocols.rank_of_look_alikes(model.words, each.embed, pairs)
        }
        for name, each in {"lexloom": model, **peers}.items()
    }
    print_table("Reuters", ranks)


def tagging():
    settings = protocols.write_tagging_corpus(data, folder / "conll-text.txt")
    model, peers = trained(folder / "conll-text.txt", "conll", settings, min_count=1)
    sources = {"lexloom": lambda tokens: model.in_context(tokens, 0.6, pooled=True)}
    sources |= {name: peer.embed for name, peer in peers.items()}
    scores = {name: protocols.tagging(data, source) for name, source in sources.items()}
    print_table("CoNLL-2003 F1", {name: {"testa": a["all"], "testb": b["all"]} for name, (a, b) in scores.items()})


def speed():
    """Set POLARS_MAX_THREADS=1 and OPENBLAS_NUM_THREADS=1 for this part."""

    def seconds(work, *given):
        started = time.process_time()
        work(*given)
        return time.process_time() - started

    def loop(texts):
        return [keyed.get_mean_vector(tokens) for tokens in model.tokenizer.tokenize_all(texts) if tokens]

    model = load("en@latest", folder / "store")
    keyed = KeyedVectors(model.dim)
    keyed.add_vectors(model.words, np.array(model.vectors))
    texts = task_sets.labelled(data, "sst2/train")[0] * 5
    model.encode(texts[:9]), loop(texts[:9])
    print(f"\nencode: {seconds(loop, texts) / seconds(model.encode, texts):.1f} times as fast as get_mean_vector")
    tokens = model.tokenize(" ".join(texts))
    rates = {size: f"{1e6 * seconds(model.in_context, tokens[:size]) / size:.1f}" for size in (5000, 50_000, 500_000)}
    print("in_context, microseconds a token by the text's length:", rates)


with scratch() as temporary:
    folder = options.keep or temporary
    folder.mkdir(parents=True, exist_ok=True)
    for part in options.parts:
        globals()[part]()
