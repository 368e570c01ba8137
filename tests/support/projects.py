"""A small project on disk, driven as a user would."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from support.corpora import save, sentences, write_corpus

BIN = Path(sys.executable).parent
SMALL = {"dim": 12, "threads": 1, "train.epochs": 5, "train.sample": 0, "count.sample": 0}


class Project:
    """A corpus, a store and a work folder."""

    def __init__(self, root):
        self.root, self.store, self.work = root, root / "store", root / "work"
        self.corpus = write_corpus(root / "corpus")

    def copy_to(self, root):
        shutil.copytree(self.root, root, dirs_exist_ok=True)
        copy = Project(root)
        copy.corpus = root / self.corpus.relative_to(self.root)
        return copy

    def train(self, changes=None, corpus=None, **options):
        from lexloom.flows import train

        return train(corpus or self.corpus, "model", self.store, self.work, SMALL | (changes or {}), **options)

    def refresh(self, changes=None, corpus=None, **options):
        from lexloom.flows import refresh

        # No refresh inherits `threads`, and on several threads each training would come out differently.
        changes = changes if isinstance(changes, str | Path) else {"threads": 1} | (changes or {})
        return refresh(corpus or self.corpus, "model", self.store, self.work, changes, **options)

    def add(self, seed, lines=100):
        return save(self.corpus / f"added-{seed}.txt", "\n".join(sentences(lines, seed)) + "\n")

    def json(self, *arguments):
        result = self.cli(*arguments, "--json")
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout)

    def load(self, model="model"):
        import lexloom

        return lexloom.load(model, store=self.store)

    @contextmanager
    def start(self, *arguments, **environment):
        environment = {**os.environ, "LEXLOOM_STORE": str(self.store), "LEXLOOM_WORK": str(self.work), **environment}
        del environment["PREFECT_LOGGING_LEVEL"]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
        command = [BIN / "lexloom", *map(str, arguments)]
        with subprocess.Popen(command, cwd=self.root, env=environment, start_new_session=True, **pipes) as process:
            try:
                yield process
            finally:
                process.kill()

    def cli(self, *arguments, **environment):
        with self.start(*arguments, **environment) as process:
            output = process.communicate(timeout=300)
        return subprocess.CompletedProcess(arguments, process.returncode, *output)


def small_options(**changes):
    return [part for key, value in (SMALL | changes).items() for part in ("--set", f"{key}={value}")]


def recomputed(summary):
    return {name for name, stage in summary.stages.items() if stage.cached < stage.tasks}


def decoded(folder):
    files = [file for file in folder.rglob("*") if file.is_file()]
    tables = (str(pl.read_parquet(file).to_dict(as_series=False)) for file in files if file.suffix == ".parquet")
    return "".join(tables).encode() + b"".join(file.read_bytes() for file in files)


def edit_manifest(folder, change):
    """As the release that wrote it would have, with a digest that matches."""
    from lexloom.storage.versions import manifest_digest

    manifest = json.loads((folder / "manifest.json").read_text())
    change(manifest)
    (folder / "manifest.json").write_text(json.dumps(manifest | {"digest": manifest_digest(manifest)}))
