"""Does a store survive `kill -9`?"""

import json
import os
import signal
import subprocess
import time
from collections import Counter

from harness import arguments, command_line, lexloom, read_text, scratch

os.environ.setdefault("PREFECT_LOGGING_LEVEL", "CRITICAL")

from lexloom import load

RUNS = 20

options = arguments(__doc__).parse_args()


def save(file, texts):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
    return file


def try_kills(folder):
    """Each run has a new seed and a new file, so that every stage has work to lose."""
    articles = read_text(options.data / "samples/enwiki.jsonl.xz").strip().split("\n")
    texts, found = "\n".join(json.loads(line)["text"] for line in articles).split("\n")[:3000], Counter()
    command = ["refresh", save(folder / "corpus/first.jsonl", texts[RUNS * 20 :]).parent, "--name", "m"]
    lexloom(command, folder)
    seconds = lexloom(command, folder, {"seed": 99}).seconds
    for run in range(RUNS):
        save(folder / f"corpus/{run}.jsonl", texts[run * 20 : run * 20 + 20])
        settings = {"seed": run + 2, "checkpoint_seconds": 0}
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
        with subprocess.Popen(command_line(command, folder, settings), **quiet) as process:
            time.sleep(seconds * (0.25 + 0.75 * run / RUNS))  # the first quarter only imports libraries
            process.send_signal(signal.SIGKILL)
            finished = [line.split()[0] for line in process.stderr if line.endswith((" s\n", "Cached)\n"))]
        load("m", folder / "store")  # checks every file
        found["killed with a checkpoint"] += any((folder / "work/checkpoints").rglob("*/*"))
        stages = (summary := lexloom(command, folder, settings).summary)["stages"]
        found["the next run was promoted"] += summary["promoted"]
        done_again = [name for name in finished if name in stages and stages[name]["cached"] < stages[name]["tasks"]]
        found["it repeated no finished stage"] += not done_again
    print(f"Production loaded whole after each of {RUNS} kills:", dict(found))


with scratch() as folder:
    try_kills(folder / "kills")
