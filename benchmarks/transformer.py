"""Our English vectors against a small transformer: quality, and CPU time on one thread."""

import time
from pathlib import Path

from harness import arguments, classified, lexloom, print_row, scratch, sets_in
from threadpoolctl import threadpool_limits

from lexloom import Transformer, load
from lexloom.evaluate.sets import Classification

parser = arguments(__doc__)
parser.add_argument("--keep", type=Path, help="a folder for the run, to reuse next time")
options = parser.parse_args()

with scratch() as temporary, threadpool_limits(1):
    run = lexloom(["run", options.data / "corpora/enwiki", "--name", "en", "--no-promote"], options.keep or temporary)
    models = load(run.summary["path"]), Transformer("sentence-transformers/all-MiniLM-L6-v2", threads=1)
    sets = sets_in(options.data, matching="matching/stsb-en-dev.csv", senses="context/coarsewsd-20")
    for name in ("sst2", "trec"):
        train, test = classified(options.data, name)
        sets.append(Classification(train, {name: test}))
    print_row("Set", "lexloom", "CPU seconds", "all-MiniLM-L6-v2", "CPU seconds")
    for each in sets:
        cells = []
        for model in models:
            model.encode(["A first text, to load what is unloadedish."] * 9)
            started = time.process_time()
            [(name, outcomes)] = each.score(model).items()
            cells += outcomes.score.value, time.process_time() - started
        print_row(name, *cells)
