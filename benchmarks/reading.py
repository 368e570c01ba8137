"""From files to tokens: speed beside gensim's `simple_preprocess`, and memory on awkward corpora."""

import shutil
import time

import fsspec
import numpy as np
from gensim.utils import simple_preprocess
from harness import arguments, lexloom, print_row, scratch

parser = arguments(__doc__)
parser.add_argument("--megabytes", type=int, default=1000, help="the size of the large files")
options = parser.parse_args()
corpus = options.data / "corpora/enwiki"


def tokenize(source, folder, settings=None):
    measured = lexloom(["tokenize", source, "-o", folder / "run/tokens"], folder / "run", settings)
    shutil.rmtree(folder / "run")
    return measured


def lines(words, length):
    """Words drawn as often as the corpus has them, so that no line repeats and deduplication drops nothing."""
    random = np.random.default_rng(0)
    while True:
        yield from map(" ".join, words[random.integers(len(words), size=(1000, length))].tolist())


def write_file(path, words, megabytes, separator, length=60):
    with path.open("w", encoding="utf-8") as file:
        size = 0
        for line in lines(words, length):
            if (size := size + file.write(line + separator)) >= megabytes * 1e6:
                return


def write_files(path, words, count):
    path.mkdir()
    for number, line in zip(range(count), lines(words, 40), strict=False):
        (path / f"{number}.txt").write_text(line, encoding="utf-8")


with scratch() as folder:
    tokenize(options.data / "corpora/reuters", folder)  # compiles the kernels
    ours, started, megabytes = tokenize(corpus, folder, {"threads": 1}), time.process_time(), 0
    for part in fsspec.open_files(f"{corpus}/*", "rt", compression="zstd", encoding="utf-8"):
        with part as file:
            text = file.read()
        megabytes += len(text.encode()) / 1e6
        for line in text.splitlines():
            simple_preprocess(line)
    print_row("", "MB per CPU second")
    print_row("gensim: read and simple_preprocess", megabytes / (time.process_time() - started))
    print_row("lexloom: the stages", megabytes / sum(stage["cpu_seconds"] for stage in ours.summary["stages"].values()))
    print_row("lexloom: the whole command", megabytes / ours.cpu_seconds)

    words = np.array(text.split(), object)
    print()
    print_row("", "Tokens", "Seconds", "CPU seconds", "Peak GB")
    for name, write, full in [
        ("One file of {:,} MB", lambda path, size: write_file(path, words, size, "\n"), options.megabytes),
        (
            "The same in short lines, {:,} MB",
            lambda path, size: write_file(path, words, size, "\n", 16),
            options.megabytes,
        ),
        ("One line of {:,} MB", lambda path, size: write_file(path, words, size, " "), options.megabytes),
        ("{:,} files", lambda path, size: write_files(path, words, size), 50_000),
    ]:
        for size in (full // 4, full):
            (folder / "run").mkdir()
            write(folder / "run/corpus", size)
            run = tokenize(folder / "run/corpus", folder)
            print_row(name.format(size), run.summary["tokens"], run.seconds, run.cpu_seconds, f"{run.peak_gb:.2f}")
