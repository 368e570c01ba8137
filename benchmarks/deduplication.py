"""Deduplication of Reuters-21578: its accuracy against exact Jaccard, and its time beside datatrove's.

datatrove is not one of lexloom's dependencies: `pip install "datatrove[processing]" spacy orjson`.
"""

import json
import re
import time
from collections import Counter, defaultdict

import fsspec
import polars as pl
from harness import arguments, lexloom, print_row, scratch
from xxhash import xxh64_intdigest

options = arguments(__doc__).parse_args()
corpus = options.data / "corpora/reuters/reuters21578.jsonl.zst"
with fsspec.open(corpus, "rt", compression="zstd") as lines:
    texts = {row["id"]: row["text"] for row in map(json.loads, lines) if row["text"].strip()}


def exactly_similar_pairs(threshold=0.8):
    """Every pair whose sets of word 5-grams are that alike, by an inverted index over the raw text."""
    holders, sizes, pairs = defaultdict(list), {}, set()
    for name, text in texts.items():
        words = re.findall(r"\w+", text.lower())
        shingles = {tuple(words[at : at + 5]) for at in range(max(len(words) - 4, 1))}
        sizes[name] = len(shingles)
        for other, shared in Counter(other for shingle in shingles for other in holders[shingle]).items():
            if shared / (sizes[name] + sizes[other] - shared) >= threshold:
                pairs.add(frozenset((name, other)))
        for shingle in shingles:
            holders[shingle].append(name)
    return pairs


def precision(copies, pairs):
    """The share of removed documents that are like the one kept in their place."""
    return f"{sum(frozenset(pair) in pairs for pair in copies['id', 'kept_id'].rows()) / len(copies):.3f}"


def recall(removed, pairs):
    """The share of like pairs that do not both remain."""
    gone = set(removed["id"])
    return f"{sum(bool(pair & gone) for pair in pairs) / len(pairs):.3f}"


def datatrove_seconds(folder):
    from datatrove.data import Document
    from datatrove.pipeline.dedup import MinhashDedupSignature

    step = MinhashDedupSignature(output_folder=str(folder))
    step._hash_func = lambda shingle: xxh64_intdigest(shingle.encode())  # its own call fails on xxhash 4
    step.run([Document("Loads the word tokeniser before the clock starts.", "0")])
    documents = [Document(text, name) for name, text in texts.items()]
    started = time.process_time()
    step.run(documents)
    return time.process_time() - started


with scratch() as folder:
    pairs = exactly_similar_pairs()
    inexact = {pair for pair in pairs if len({texts[name] for name in pair}) > 1}
    print(f"{len(pairs)} like pairs, of which {len(inexact)} are not exact repeats\n")
    print_row("", "Precision", "Of near-duplicates", "With template documents", "Recall", "Of inexact pairs")
    for name, settings in {"templates off": {"dedup.templates": "false"}, "defaults": {}}.items():
        command = ["tokenize", corpus, "-o", folder / "tokens"]
        summary = lexloom(command, folder / name, {"threads": 1, **settings}).summary
        removed = pl.read_parquet(summary["removed_path"]).drop_nulls("kept_id")  # Junk is no copy of anything.
        copies, near = removed.filter(pl.col("reason") != "template"), removed.filter(reason="near_duplicate")
        precisions = [precision(part, pairs) for part in (copies, near, removed)]
        print_row(name, *precisions, recall(copies, pairs), recall(copies, inexact))
    ours, theirs = summary["stages"]["deduplicate"]["cpu_seconds"], datatrove_seconds(folder / "signatures")
    print(f"\nCPU seconds: lexloom {ours:.2f}, datatrove's signatures {theirs:.1f}, {theirs / ours:.0f} times as long")
