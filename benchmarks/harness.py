"""What the benchmarks share: running lexloom as a user would, and its peers on the same tokens."""

import argparse
import json
import os
import platform
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import fsspec
import psutil

from lexloom.cli.process import HELD_BACK
from lexloom.evaluate.intrinsic import Outcomes, Scorer, read_analogies, read_pairs
from lexloom.evaluate.standard import standard_scores


def arguments(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the folder of corpora and evaluation sets")
    return parser


@contextmanager
def scratch() -> Iterator[Path]:
    cpu = Path("/proc/cpuinfo")
    names = [line for line in cpu.read_text().splitlines() if line.startswith("model name")] if cpu.exists() else []
    print(f"{names[0].partition(': ')[2] if names else platform.processor()}, {os.cpu_count()} cores", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


@dataclass(frozen=True)
class Measured:
    summary: dict[str, Any]
    seconds: float
    cpu_seconds: float  # with the processes that it started, Prefect's server among them
    peak_gb: float  # likewise


def command_line(command: list[object], folder: Path, settings: Mapping[str, object] | None = None) -> list[str]:
    """With its store and work folder under `folder`."""
    options = [part for key, value in (settings or {}).items() for part in ("--set", f"{key}={value}")]
    places = ["--store", folder / "store", "--work", folder / "work"]
    return [str(part) for part in (Path(sys.executable).with_name("lexloom"), *command, *places, *options, "--json")]


def lexloom(command: list[object], folder: Path, settings: Mapping[str, object] | None = None) -> Measured:
    line = command_line(command, folder, settings)
    started, children_peak = time.perf_counter(), 0
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as log:
        process = psutil.Popen(line, stdout=out, stderr=log)
        while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
            try:
                children_peak = max(children_peak, sum(child.memory_info().rss for child in process.children()))
            except psutil.NoSuchProcess:
                continue
            time.sleep(0.1)
        _, status, usage = ended
        out.seek(0)
        log.seek(0)
        if os.waitstatus_to_exitcode(status) not in (0, HELD_BACK):
            sys.exit(log.read().decode())
        peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) + children_peak
        return Measured(json.load(out), time.perf_counter() - started, usage.ru_utime + usage.ru_stime, peak / 1e9)


def gensim_cbow(tokens: Path, threads: int, **settings: object) -> tuple[Any, float, float]:
    """gensim's vectors, and the seconds and CPU seconds of its training alone, in its fastest mode."""
    from gensim.models import Word2Vec

    model = Word2Vec(vector_size=200, workers=threads, **settings)
    model.build_vocab(corpus_file=str(tokens))
    started, cpu = time.perf_counter(), time.process_time()
    model.train(corpus_file=str(tokens), total_words=model.corpus_total_words, epochs=model.epochs)
    return model.wv, time.perf_counter() - started, time.process_time() - cpu


def read_text(path: Path, encoding: str = "utf-8") -> str:
    with fsspec.open(str(path), "rt", compression="infer", encoding=encoding) as file:
        return file.read()


def english_quality(data: Path, words: list[str], vectors: Any) -> dict[str, float]:
    scorer = Scorer(words, vectors)
    scores = {name: score.value for name, score in standard_scores(scorer).items() if "analogy" in name}
    sets = {file.stem: scorer.similarity(read_pairs(file)).score.value for file in sorted(data.glob("similarity/en/*"))}
    return scores | {"similarity": sum(sets.values()) / len(sets)} | sets


def chinese_quality(data: Path, words: list[str], vectors: Any) -> dict[str, float]:
    scorer = Scorer(words, vectors)
    morphological, semantic = (
        scorer.analogies([row for rows in read_analogies(file).values() for row in rows])
        for file in sorted(data.glob("analogy/zh/*"))
    )
    found = {"ca8": Outcomes.joined([semantic, morphological]), "semantic": semantic, "morphological": morphological}
    found |= {file.stem: scorer.similarity(read_pairs(file)) for file in sorted(data.glob("similarity/zh/*"))}
    return {name: outcomes.score.value for name, outcomes in found.items()}


def print_row(*cells: object) -> None:
    print("|", " | ".join(f"{cell:.1f}" if isinstance(cell, float) else str(cell) for cell in cells), "|", flush=True)
