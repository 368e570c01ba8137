"""What the benchmarks share: running lexloom as a user would, and its peers on the same tokens."""

import argparse
import json
import os
import platform
import re
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from statistics import mean
from typing import Any

import fsspec
import numpy as np
import psutil

from lexloom.cli.process import HELD_BACK
from lexloom.evaluate.evaluation import analogy_halves
from lexloom.evaluate.intrinsic import Scorer
from lexloom.evaluate.scores import Outcomes
from lexloom.evaluate.set_files import read_sets
from lexloom.evaluate.sets import AnySet, Labelled, Scored, Tagging
from lexloom.evaluate.standard import standard_sets
from lexloom.settings import check_resources, check_settings
from lexloom.settings.given import read_value
from lexloom.settings.sections import EvaluateSettings

FEW, DRAWS = 10, 3  # labels for each class, and how often they are drawn
EQUAL = {
    "cbow": {"window": 5, "negatives": 16, "epochs": 5, "sample": 1e-3, "learning_rate": 0.025},
    "skipgram": {"window": 5, "negatives": 5, "epochs": 3, "sample": 1e-4, "learning_rate": 0.025},
}


def arguments(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument(
        "data", type=lambda path: Path(path).absolute(), help="the folder of corpora and evaluation sets"
    )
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
    cpu_seconds: float  # with the processes that it started
    peak_gb: float  # likewise


def command_line(command: list[object], folder: Path, settings: Mapping[str, object] | None = None) -> list[str]:
    """With its store and work folder under `folder`."""
    options = [part for key, value in (settings or {}).items() for part in ("--set", f"{key}={value}")]
    places = ["--store", folder / "store", "--work", folder / "work"]
    return [str(part) for part in (Path(sys.executable).with_name("lexloom"), *command, *places, *options, "--json")]


def lexloom(command: list[object], folder: Path, settings: Mapping[str, object] | None = None) -> Measured:
    line = command_line(command, folder, settings)
    started, own_peak, children_peak = time.perf_counter(), 0, 0
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as log:
        process = psutil.Popen(line, stdout=out, stderr=log)
        while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
            with suppress(psutil.NoSuchProcess):
                # Linux's own record. The one in `usage` would start from this process's peak.
                marks = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
                own_peak = max([own_peak, *(1024 * int(mark) for mark in marks)])
                children_peak = max(children_peak, sum(child.memory_info().rss for child in process.children()))
            time.sleep(0.05)
        _, status, usage = ended
        out.seek(0)
        log.seek(0)
        if os.waitstatus_to_exitcode(status) not in (0, HELD_BACK):
            sys.exit(log.read().decode())
        peak = own_peak + children_peak
        return Measured(json.load(out), time.perf_counter() - started, usage.ru_utime + usage.ru_stime, peak / 1e9)


def gigabytes(folder: Path) -> float:
    """The size of its files. Those that are hard links to each other take room only once."""
    found = (file.stat() for file in folder.rglob("*") if file.is_file())
    return sum({stat.st_ino: stat.st_size for stat in found}.values()) / 1e9


def seconds(work: Callable[..., object], *given: object, **named: object) -> float:
    started = time.perf_counter()
    work(*given, **named)
    return time.perf_counter() - started


def gensim_word2vec(tokens: Path, threads: int, dim: int = 200, **settings: object) -> tuple[Any, float, float]:
    """gensim's vectors, and the seconds and CPU seconds of its training alone, in its fastest mode."""
    from gensim.models import Word2Vec

    model = Word2Vec(vector_size=dim, workers=threads, **settings)
    model.build_vocab(corpus_file=str(tokens))
    started, cpu = time.perf_counter(), time.process_time()
    model.train(corpus_file=str(tokens), total_words=model.corpus_total_words, epochs=model.epochs)
    return model.wv, time.perf_counter() - started, time.process_time() - cpu


def equal_runs(
    recipe: str, corpus: list[Path], folder: Path, settings: Mapping[str, object], schedule: Mapping[str, Any]
) -> tuple[dict[str, Any], Any, float, float]:
    """Our run's summary, and then what `gensim_word2vec` gives with the same tokens and settings."""
    plain = {f"train.{key}": value for key, value in schedule.items()} | {"train.position_weights": "false"}
    plain["vocabulary.min_documents"] = 1  # the same words as gensim
    ours = lexloom(["run", *corpus, "--name", recipe], folder, {**settings, **plain, "recipe": recipe}).summary
    lexloom(["tokenize", *corpus, "-o", tokens := folder / "tokens.txt"], folder, settings)
    same = {key: schedule[key] for key in ("window", "epochs", "sample")} | {"sg": recipe == "skipgram"}
    same |= {"negative": schedule["negatives"], "alpha": schedule["learning_rate"]}
    given = {key: read_value(str(value)) for key, value in settings.items()}
    checked = check_settings(given)
    return ours, *gensim_word2vec(
        tokens, check_resources(given).thread_count, checked.dim, min_count=checked.vocabulary.min_count, **same
    )


def read_text(path: Path, encoding: str = "utf-8") -> str:
    with fsspec.open(str(path), "rt", compression="infer", encoding=encoding) as file:
        return file.read()


def sets_in(data: Path, encoding: str = "utf-8", **paths: str) -> list[AnySet]:
    """By kind, such as `similarity="similarity/en"`."""
    named = {kind: [{"path": str(data / path), "encoding": encoding}] for kind, path in paths.items()}
    return read_sets(EvaluateSettings(**named))


def values_of(scored: Scored) -> dict[str, float]:
    return {name.partition("/")[2] or name: outcomes.score.value for name, outcomes in scored.items()}


def english_quality(data: Path, words: list[str], vectors: Any) -> dict[str, float]:
    scorer = Scorer(words, vectors)
    analogy = standard_sets()[0].score(scorer)
    sets = {}
    for each in sets_in(data, similarity="similarity/en"):
        sets |= values_of(each.score(scorer))
    return (
        values_of(analogy | analogy_halves(analogy["analogy"]))
        | {"similarity": mean(value for value in sets.values() if value is not None)}
        | sets
    )


def chinese_quality(data: Path, words: list[str], vectors: Any) -> dict[str, float]:
    scorer, scored = Scorer(words, vectors), {}
    for each in sets_in(data, similarity="similarity/zh", analogy="analogy/zh"):
        scored |= each.score(scorer)
    return values_of({"ca8": Outcomes.joined({name: part for name, part in scored.items() if "ca8" in name})} | scored)


def print_row(*cells: object) -> None:
    print("|", " | ".join(f"{cell:.1f}" if isinstance(cell, float) else str(cell) for cell in cells), "|", flush=True)


def print_stages(run: Measured) -> None:
    """Show each stage's seconds, CPU seconds and peak megabytes."""
    stages = run.summary["stages"].items()
    print({name: (round(each["seconds"], 1), round(each["cpu_seconds"], 1), each["peak_mb"]) for name, each in stages})


def print_table(title: str, columns: Mapping[str, Mapping[str, object]]) -> None:
    print()
    print_row(title, *columns)
    for name in next(iter(columns.values())):
        print_row(name, *(column.get(name, "") for column in columns.values()))


def classified(data: Path, name: str) -> tuple[Labelled, Labelled]:
    """A set's examples to train on and to test. A single file is cut into random halves."""
    path = next(data.glob(f"classification/{name}*"))
    [found] = sets_in(data, "latin-1" if name == "trec" else "utf-8", classification=path)
    texts, labels = list(found.tests.values())[-1]
    if found.train:
        return found.train, Labelled(texts, labels)
    order = np.random.default_rng(0).permutation(len(texts))
    return tuple(
        Labelled([texts[at] for at in half], [labels[at] for at in half]) for half in (order[::2], order[1::2])
    )


def conll(data: Path, corpus: Path) -> tuple[Tagging, dict[str, object]]:
    """CoNLL-2003 in lower case with digits as 1. Writes its training text, and gives the settings for that."""
    [found], digits = sets_in(data, tagging="ner/conll2003"), str.maketrans("0123456789", "1" * 10)
    for sentence in (each for split in (found.train, *found.tests.values()) for document in split for each in document):
        sentence.texts[:] = (token.lower().translate(digits) for token in sentence.texts)
    corpus.parent.mkdir(parents=True, exist_ok=True)
    corpus.write_text(
        "\n".join(" ".join(each.texts) for document in found.train for each in document), encoding="utf-8"
    )
    off = dict.fromkeys(["dedup.exact", "dedup.near", "dedup.templates", "text.mask_private"], "false")
    return found, {"text.pretokenized": "true", "vocabulary.min_count": 1, **off}


def accuracy(train: Any, labels: Any, test: Any, answers: Any) -> float:
    from sklearn.linear_model import LogisticRegression

    return 100 * LogisticRegression(alpha=0.1, max_iter=2000).fit(train, labels).score(test, answers)


def accuracies(train: Any, labels: Any, test: Any, answers: Any) -> tuple[float, float]:
    """With a few labels for each class, and with all."""
    draws = [
        np.concatenate([random.permutation(np.flatnonzero(labels == label))[:FEW] for label in np.unique(labels)])
        for random in map(np.random.default_rng, range(DRAWS))
    ]
    few = mean(accuracy(train[rows], labels[rows], test, answers) for rows in draws)
    return few, accuracy(train, labels, test, answers)
