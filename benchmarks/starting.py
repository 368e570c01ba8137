"""How much of a small run's time is spent outside its stages, with no Prefect server."""

import json
import os
import resource
import subprocess
import sys
import time
from pathlib import Path

from harness import arguments, lexloom, print_row, scratch

REPEATS = 3
PROGRAM = """
import sys
from lexloom.flows import train

print(train(sys.argv[1], "m", "store", "work").model_dump_json())
"""


def from_command_line(corpus: Path, folder: Path) -> dict:
    return lexloom(["run", corpus, "--name", "m"], folder).summary


def from_python(corpus: Path, folder: Path) -> dict:
    folder.mkdir(exist_ok=True)
    return json.loads(subprocess.check_output([sys.executable, "-c", PROGRAM, corpus], cwd=folder))


def childrens_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def timed(train, corpus: Path, folder: Path) -> tuple[float, float, float, float]:
    """Give a whole process's seconds and CPU seconds, and then the part of each that was outside the stages."""
    started, cpu_before = time.perf_counter(), childrens_cpu_seconds()
    stages = train(corpus, folder)["stages"].values()
    seconds, cpu = time.perf_counter() - started, childrens_cpu_seconds() - cpu_before
    outside = seconds - sum(stage["seconds"] for stage in stages)
    return seconds, cpu, outside, cpu - sum(stage["cpu_seconds"] for stage in stages)


def small(data: Path, folder: Path) -> None:
    """Train on Banking77, and then again with everything cached. Each row is the run of median length."""
    corpus = next((data / "domain/banking77").glob("corpus.jsonl*"))
    from_command_line(corpus, folder / "warm-up")  # This compiles the kernels.
    print_row("Run", "Seconds", "CPU seconds", "Seconds outside the stages", "CPU seconds outside them")
    for name, train in {"Command line": from_command_line, "Python": from_python}.items():
        for state in "cold", "cached":
            runs = sorted(timed(train, corpus, folder / f"{name}-{repeat}") for repeat in range(REPEATS))
            print_row(f"{name}, {state}", *runs[REPEATS // 2])


if __name__ == "__main__":
    options = arguments(__doc__).parse_args()
    os.environ["PREFECT_API_URL"] = ""  # An empty value overrides any server in Prefect's profile.
    with scratch() as folder:
        small(options.data, folder)
