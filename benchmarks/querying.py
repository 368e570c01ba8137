"""The CPU time of a query, beside WordLlama, model2vec and gensim. Everything has one thread.

Each figure is from a freshly loaded model that meets each text or word once, and none of the texts is in its corpus.
The models take turns, so that a busy machine slows them alike.
"""

import os

# The libraries read these as they are imported.
os.environ |= dict.fromkeys(["POLARS_MAX_THREADS", "RAYON_NUM_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "1")

import gc
import json
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

import numpy as np
import wordllama
from harness import arguments, lexloom, print_row, read_text, scratch
from model2vec import StaticModel

from lexloom import Transformer, load

SETS, BASE = ["banking77", "stackoverflow", "ohsumed"], "sentence-transformers/all-MiniLM-L6-v2"
ROUNDS, TURN, WORDS = 5, 100, 1000
# A model reads its tables as it first needs them, which `cold` times. These texts have it do so beforehand.
WARMING = ["Thiss <b>sentense</b> warms https://example.com up.", "Thiss one is plainn.", "So is_this, at 12:30."]
COLD = """
import sys, time
times = [time.process_time()]
import lexloom
model = lexloom.load(sys.argv[1])
times.append(time.process_time())
for text in "how can i", "how cann i", "how caan i":
    model.encode(text)
    times.append(time.process_time())
print(*(round(1000 * (end - start), 1) for start, end in zip(times, times[1:])))
"""

parser = arguments(__doc__)
parser.add_argument("--keep", type=Path, help="a folder for the models, to reuse next time")
parser.add_argument("--parts", nargs="*", default=["one", "many", "words", "cold"], help="or `transformer`")
options = parser.parse_args()


def texts_of(name, part="test"):
    file = next((options.data / "domain" / name).glob(f"{part}.jsonl*"))
    return [json.loads(line)["text"] for line in read_text(file).split("\n") if line]


def held_out(name):
    corpus = set(texts_of(name, "corpus"))
    return [text for text in dict.fromkeys(texts_of(name)) if text not in corpus][: 300 if name == "ohsumed" else None]


def version(name):
    if not (path := folder / "store" / name / "versions" / "1").exists():
        corpus = options.data / ("corpora/enwiki" if name == "reference" else f"domain/{name}/corpus.jsonl.zst")
        lexloom(["run", corpus, "--name", name], folder, {"threads": 1})
    return path


def distilled():
    if not (path := folder / "model2vec").exists():
        from model2vec.distill import distill

        distill(BASE, pca_dims=200).save_pretrained(path)
    return StaticModel.from_pretrained(path)


def warmed(encode):
    for texts in *WARMING, [f"Thiss is wordd{number}." for number in range(500)]:
        encode(texts)
    return encode


def encoders(name):
    """They are loaded anew each time, since all three remember something of the words that they have met."""
    llama = wordllama.WordLlama.load(cache_dir=Path(wordllama.__file__).parent, disable_download=True)
    return [warmed(encode) for encode in (load(version(name)).encode, llama.embed, distilled().encode)]


def microseconds(work, queries):
    started = time.process_time()
    for query in queries:
        work(query)
    return 1e6 * (time.process_time() - started)


def in_turns(works, queries):
    gc.collect()  # The models of the round before are not this round's cost.
    turns = [queries[first : first + TURN] for first in range(0, len(queries), TURN)]
    return np.sum([[microseconds(work, turn) for work in works] for turn in turns], axis=0)


def print_rounds(title, rounds):
    """Give the median of each time, and of each peer's time over ours in the same round."""
    ratios = [f"{median(times[at] / times[0] for times in rounds):.2f}×" for at in range(1, len(rounds[0]))]
    print_row(title, *(f"{each:.3g}" if each < 100 else round(each) for each in np.median(rounds, axis=0)), *ratios)


def compare_texts(title, queries_of):
    print_row(f"\n{title}, µs a text", "lexloom", "WordLlama", "model2vec", "Against WordLlama", "Against model2vec")
    for name in SETS:
        texts = held_out(name)
        rounds = [in_turns(encoders(name), queries_of(texts)) / len(texts) for _ in range(ROUNDS)]
        print_rounds(f"{name}, {len(texts):,} texts", rounds)


def one():
    compare_texts("One text a call", lambda texts: texts)


def many():
    compare_texts("All in one call", lambda texts: [texts])


def words():
    print_row("\nOne known word, µs", "lexloom", "gensim", "Against gensim")
    for name in "stackoverflow", "reference":
        embedded, nearest = [], []
        for random in map(np.random.default_rng, range(ROUNDS)):
            model = load(version(name))
            keyed = model.to_gensim()
            first, *some = random.choice(model.words, WORDS + 1, replace=False).tolist()
            model.neighbors(first), keyed.most_similar(first)
            embedded.append(in_turns([model.embed, keyed.__getitem__], some) / WORDS)
            nearest.append(in_turns([model.neighbors, keyed.most_similar], some[: 2 * TURN]) / (2 * TURN))
        print_rounds(f"embed, {len(model):,} words", embedded)
        print_rounds(f"neighbors, {len(model):,} words", nearest)


def cold():
    print_row("\nA new process, ms", "Import and load", "First text", "First unseen word", "Second unseen word")
    for name in "stackoverflow", "reference":
        runs = [subprocess.check_output([sys.executable, "-c", COLD, version(name)]).split() for _ in range(ROUNDS)]
        print_row(name, *np.median(np.array(runs, float), axis=0))


def transformer():
    print_row("\nAll in one call, µs a text", "lexloom", "The transformer", "in bfloat16", "Against it", "in bfloat16")
    peers = Transformer(BASE, threads=1), Transformer(BASE, threads=1).with_bfloat16()
    for name in SETS:
        texts, works = held_out(name), [warmed(model.encode) for model in (load(version(name)), *peers)]
        print_rounds(name, [in_turns(works, [texts]) / len(texts)])


with scratch() as temporary:
    folder = options.keep or temporary
    for part in options.parts:
        globals()[part]()
