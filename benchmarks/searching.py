"""Answering the retrieval sets, finding paraphrases, searching 500,000 passages, and the server under load."""

import asyncio
import json
import re
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import numpy as np
from harness import arguments, lexloom, print_row, print_table, read_text, scratch, sets_in

from lexloom import Index, build_index, load
from lexloom.evaluate.extrinsic import DEPTH, ndcg
from lexloom.storage.registry import Registry

METHODS = {
    "keywords": "Keywords",
    "vectors": "Vectors",
    "reranked": "Vectors, reranked",
    "hybrid": "Hybrid, the default",
}
ENGLISH_BASE = "sentence-transformers/all-MiniLM-L6-v2"
CHINESE_BASE = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
RETRIEVAL = {"cranfield": ENGLISH_BASE, "cisi": ENGLISH_BASE, "stard": CHINESE_BASE}
PARAPHRASES = {"STS-B": ("en", "matching/stsb-en-dev.csv", 4), "LCQMC": ("zh", "matching/lcqmc-dev.tsv.zst", 1)}
PASSAGES, QUERIES = 500_000, 1000
CLIENTS, SECONDS = 64, 8

parser = arguments(__doc__)
parser.add_argument("--keep", type=Path, help="a folder for the runs, to reuse next time")
parser.add_argument(
    "--parts", nargs="*", default=["retrieval", "retrieval_with_base", "paraphrases", "large", "server"]
)
options = parser.parse_args()


def trained(language):
    command = ["run", options.data / f"corpora/{language}wiki", "--name", language, "--no-promote"]
    return load(lexloom(command, folder).summary["path"])


def write_texts(texts):
    lines = (json.dumps({"id": row, "text": text}) + "\n" for row, text in enumerate(texts))
    (file := temporary / "texts.jsonl").write_text("".join(lines))
    return file


def documents_found(answer):
    """Each document counts once, at its best passage. `write_texts` gave it its row as its id."""
    return np.array(list(dict.fromkeys(int(hit.id) for hit in answer.results)), int)


def retrieval(has_base=False):
    """Each set's model is trained on its documents alone."""
    columns = {}
    for name, base in RETRIEVAL.items():
        [found] = sets_in(options.data, retrieval=f"domain/{name}")
        corpus, model = options.data / f"domain/{name}/corpus.jsonl.zst", f"{name}-based" if has_base else name
        settings = {"threads": 1} | ({"base": base} if has_base else {})
        summary = lexloom(["run", corpus, "--name", model], folder, settings).summary
        index = build_index(load(summary["path"]), write_texts(found.documents), temporary / "index")
        columns[name] = {}
        for method, title in METHODS.items():
            rankings = list(map(documents_found, index.search_all(found.queries, 2 * DEPTH, method)))
            columns[name][title] = ndcg(rankings, found.grades).score.value
    means = {title: float(np.mean([column[title] for column in columns.values()])) for title in METHODS.values()}
    print_table("nDCG@10, with a base" if has_base else "nDCG@10", columns | {"Mean": means})


def retrieval_with_base():
    retrieval(has_base=True)


def rank_of(wanted, query, answer):
    """From 0, and 10 if it is not among the first ten."""
    texts = [hit.text for hit in answer.results if hit.text != query][:10]
    return texts.index(wanted) if wanted in texts else 10


def paraphrases():
    """The collection is every distinct sentence of the set. A query's own sentence does not count."""
    for name, (language, path, least) in PARAPHRASES.items():
        [found] = sets_in(options.data, matching=path)
        texts = dict.fromkeys(text for pair in found.pairs for text in pair[:2])
        index = build_index(trained(language), write_texts(texts), temporary / "index")
        queries, wanted = zip(*((a, b) for a, b, score in found.pairs if score >= least and a != b), strict=True)
        print_row(f"{name}: {len(queries):,} queries among {len(index):,}", "Recall@1", "@10", "@1 on each half")
        for method, title in METHODS.items():
            ranks = np.array(list(map(rank_of, wanted, queries, index.search_all(queries, 11, method))))
            halves = " / ".join(f"{100 * (ranks[half::2] < 1).mean():.1f}" for half in (0, 1))
            print_row(title, *(100 * float((ranks < k).mean()) for k in (1, 10)), halves)


def sentences_of(corpus):
    lines = (
        line for file in sorted((options.data / "corpora" / corpus).iterdir()) for line in read_text(file).split("\n")
    )
    found = (sentence for line in lines if line[:1] != "<" for sentence in re.split(r"(?<=[a-z]\.) (?=[A-Z])", line))
    return [sentence for sentence in found if len(sentence) > 40]


def large():
    """Wikipedia's sentences. The queries are sentences of other articles."""
    lexloom_run = lexloom(
        ["index", trained("en").folder, write_texts(sentences_of("enwiki")[:PASSAGES]), "-o", folder / "large"], folder
    )
    index, exact = Index(folder / "large"), Index(folder / "large")
    exact._ranker._graph = None
    print(f"\n{len(index):,} passages, indexed in {lexloom_run.seconds:.0f} s and {lexloom_run.peak_gb:.1f} GB")
    others = sentences_of("enwiki-update")
    queries = others[:: len(others) // QUERIES][:QUERIES]
    print_row("Method", "Recall@10 of exact search", "Median ms", "99th percentile")
    for method in ("vectors", "hybrid", "keywords"):
        times, found = [], []
        for query in queries:
            started = time.perf_counter()
            found.append(index.search(query, method=method))
            times.append(1000 * (time.perf_counter() - started))
        pairs = zip(found, exact.search_all(queries, method=method), strict=True)
        recall = np.mean([len({hit.id for hit in a.results} & {hit.id for hit in b.results}) / 10 for a, b in pairs])
        print_row(METHODS[method], f"{recall:.3f}", *np.percentile(times, [50, 99]).tolist())


async def client(port, bodies, end, replies):
    """By hand, since an HTTP library would take more CPU than the server."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    head = b"POST /v1/embeddings HTTP/1.1\r\nHost: localhost\r\n"
    head += b"Content-Type: application/json\r\nContent-Length: %d\r\n\r\n"
    while time.monotonic() < end:
        writer.write(head % len(body := next(bodies)) + body)
        headers = await reader.readuntil(b"\r\n\r\n")
        reply = json.loads(await reader.readexactly(int(re.search(rb"content-length: (\d+)", headers)[1])))
        replies[int(headers[9:12]), reply["version"]] += 1
    writer.close()


async def load_test(port, clients, move):
    texts = sentences_of("enwiki-update")
    bodies = (json.dumps({"input": text, "encoding_format": "base64"}).encode() for _ in range(99) for text in texts)
    replies, end = Counter(), time.monotonic() + SECONDS
    asyncio.get_running_loop().call_later(SECONDS / 2, move)
    await asyncio.gather(*(client(port, bodies, end, replies) for _ in range(clients)))
    return replies


def server():
    for corpora in ["enwiki"], ["enwiki", "enwiki-update"]:
        lexloom(["refresh", *(options.data / "corpora" / name for name in corpora), "--name", "served"], folder)
    registry = Registry(folder / "store", "served")
    print_row("The alias moves midway", "Requests a second", "Replies by status and version")
    for title, most, clients in ("Batched", 256, CLIENTS), ("Unbatched", 1, CLIENTS), ("One client", 256, 1):
        registry.promote(1)
        command = [Path(sys.executable).with_name("lexloom"), "serve", "served", "--port", 0, "--max-batch", most]
        with subprocess.Popen(
            [*map(str, command), "--store", folder / "store"], stderr=subprocess.PIPE, text=True
        ) as process:
            try:
                port = int(re.search(r":(\d+)\.", process.stderr.readline())[1])
                replies = asyncio.run(load_test(port, clients, lambda: registry.promote(2)))
            finally:
                process.terminate()
        print_row(title, replies.total() // SECONDS, dict(replies))


with scratch() as temporary:
    folder = options.keep or temporary
    for part in options.parts:
        globals()[part]()
