"""Do the gates hold back damaged corpora and only those, and does a store survive `kill -9`?"""

import json
import os
import random
import signal
import subprocess
import time
from collections import Counter

from harness import arguments, command_line, lexloom, print_row, read_text, scratch

os.environ.setdefault("PREFECT_LOGGING_LEVEL", "CRITICAL")

from lexloom import flows, load
from lexloom.corpus.tokenizer import Tokenizer
from lexloom.settings.sections import TextSettings

TOKENS, DELIVERY, RUNS = 200_000, 6000, 20

parser = arguments(__doc__)
parser.add_argument("--only", choices=["gates", "kills"])
parser.add_argument("--corpora", type=int, default=4, help="how many of the four to try the gates on")
options = parser.parse_args()
tokenizer, rng = Tokenizer(TextSettings()), random.Random(0)


def texts_of(name):
    lines = read_text(options.data / name).strip().split("\n")
    if ".csv" in name:
        return rng.sample([line[2:].strip('"') for line in lines[1:]], len(lines) - 1)
    texts = [json.loads(line)["text"] for line in lines[:4000]]
    return [" ".join(text.split()) for text in texts] if "reuters" in name else "\n".join(texts).split("\n")


def save(file, texts):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
    return file


def take(stream, tokens):
    while tokens > 0:
        text, words = next(stream)
        tokens -= len(words)
        yield text


def failed_gates(summary):
    return ", ".join(gate.name for gate in summary.gates if gate.status == "fail") or "NOT HELD"


def try_gates(name, folder):
    texts = texts_of(name)
    stream = zip(texts, tokenizer.tokenize_all(texts), strict=True)
    places = {"name": "m", "store": folder / "store", "work": folder / "work"}
    kept = list(take(stream, TOKENS))
    flows.train(save(folder / "corpus/first.jsonl", kept).parent, **places)
    held = []
    for run in range(RUNS):
        if run % 4 == 3:
            summary = flows.refresh(folder / "corpus", **places, settings={"seed": run})
        else:
            kept += (delivery := list(take(stream, DELIVERY)))
            summary = flows.refresh(save(folder / f"corpus/{run}.jsonl", delivery).parent, **places)
        held += [summary.reason] * summary.held_back
    lists = tokenizer.tokenize_all(kept)
    everything = iter(rng.sample(words := [word for words in lists for word in words], len(words)))
    damaged = {
        "tenth": kept[: len(kept) // 10],
        "shuffled": [" ".join(next(everything) for _ in words) for words in lists],
        "within": [" ".join(rng.sample(words, len(words))) for words in lists],
    }
    runs = [flows.refresh(save(folder / f"{k}.jsonl", v), **places, promote=False) for k, v in damaged.items()]
    print_row(name, f"{len(held)} of {RUNS}", *map(failed_gates, runs), *held)


def try_kills(folder):
    """Each run has a new seed and a new file, so that every stage has work to lose."""
    texts, found = texts_of("samples/enwiki.jsonl.xz")[:3000], Counter()
    command = ["refresh", save(folder / "corpus/first.jsonl", texts[RUNS * 20 :]).parent, "--name", "m"]
    lexloom(command, folder)
    seconds = lexloom(command, folder, {"seed": 99}).seconds
    for run in range(RUNS):
        save(folder / f"corpus/{run}.jsonl", texts[run * 20 : run * 20 + 20])
        settings = {"seed": run + 2, "checkpoint_seconds": 0}
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
        with subprocess.Popen(command_line(command, folder, settings), **quiet) as process:
            time.sleep(seconds * (0.25 + 0.75 * run / RUNS))  # the first quarter only starts Prefect
            process.send_signal(signal.SIGKILL)
            finished = [line.split()[0] for line in process.stderr if line.endswith((" s\n", "Cached)\n"))]
        load("m", folder / "store")  # checks every file
        found["killed with a checkpoint"] += any((folder / "work/checkpoints").rglob("*/*"))
        stages = (summary := lexloom(command, folder, settings).summary)["stages"]
        found["the next run was promoted"] += summary["promoted"]
        done_again = [name for name in finished if name in stages and stages[name]["cached"] < stages[name]["tasks"]]
        found["it repeated no finished stage"] += not done_again
    print(f"\nProduction loaded whole after each of {RUNS} kills:", dict(found))


with scratch() as folder:
    if options.only != "kills":
        print_row("Corpus", "Ordinary runs held back", "A tenth", "Shuffled", "Shuffled within paragraphs")
        corpora = ["samples/enwiki.jsonl.xz", "samples/zhwiki.jsonl.xz", "corpora/reuters/reuters21578.jsonl.zst"]
        for number, name in enumerate([*corpora, "classification/chnsenticorp-hotel.csv.zst"][: options.corpora]):
            try_gates(name, folder / str(number))
    if options.only != "gates":
        try_kills(folder / "kills")
