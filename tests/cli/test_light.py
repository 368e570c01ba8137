"""The light install, where each command must work or say what it lacks."""

import json
import os
import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import pytest

from lexloom.cli import COMMANDS

from support.corpora import sentences
from support.installs import linked_python

ROOT = Path(__file__).parents[2]
LIGHT = [line for line in (ROOT / "requirements-light.txt").read_text().splitlines() if not line.startswith("#")]
WORKING = [
    "versions model",
    "show model",
    "verify model",
    "diff model@1 model@1",
    "neighbors model fruit fruitful",
    "export model -o vectors.txt.zst",
    "alias model@1 mine",
    "promote model@1",
    "rollback model --to 1",
    "deploy-files deployment",
]
LACKING = [
    "demo",
    "run corpus --name model",
    "refresh corpus --name model",
    "forget corpus --name model --where id=1",
    "schedule corpus --name model",
    "extend model corpus --name more",
    "tokenize corpus -o tokens.txt",
    "gc",
    "collocates model fruit",
    "eval model",
    "sweep corpus --grid dim=4,8",
    "runs",
    "coverage model corpus",
    "import vectors.txt --name other",
    "index model corpus -o index",
    "search index fruit",
    "serve model",
]


@pytest.fixture(scope="module")
def light(tmp_path_factory):
    return linked_python(tmp_path_factory.mktemp("light"), LIGHT)


def run(python, project, *arguments, code="from lexloom.cli import main; main()"):
    environment = os.environ | {"LEXLOOM_STORE": str(project.store), "LEXLOOM_WORK": str(project.work)}
    command = [python, "-c", code, *arguments]
    return subprocess.run(command, cwd=project.root, env=environment, capture_output=True, encoding="utf-8")


def test_the_requirements_are_among_those_of_the_full_install():
    full = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    assert set(LIGHT) - {line.replace("[http]", "") for line in full} == set()


def test_every_command_is_tried():
    assert {line.split()[0] for line in WORKING + LACKING} == set(COMMANDS)


@pytest.mark.parametrize("line", WORKING)
def test_a_consumers_command_works(light, trained, line):
    result = run(light, trained, *line.split())
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("line", LACKING)
def test_any_other_command_explains_itself(light, trained, line):
    result = run(light, trained, *line.split())
    assert result.returncode == 1 and result.stderr.startswith("Error: This needs the package"), result.stderr
    assert result.stderr.count("\n") == 1


@pytest.mark.parametrize(
    ("kind", "package"), [("parquet", "pyarrow"), ("gensim", "gensim"), ("model2vec", "model2vec")]
)
def test_an_export_names_the_package_of_its_format(light, trained, kind, package):
    result = run(light, trained, "export", "model", "-o", "exported", "--format", kind)
    assert f"needs the package {package}," in result.stderr and not (trained.root / "exported").exists()


@pytest.mark.parametrize(
    ("is_light", "statement"),
    [(False, "import misspelled"), (True, "import numpy.misspelled"), (True, "from lexloom import misspelled")],
)
def test_a_bug_keeps_its_traceback(light, published, is_light, statement):
    code = f"from lexloom.cli.process import guarded; guarded(lambda: exec({statement!r}))()"
    result = run(light if is_light else sys.executable, published, code=code)
    assert result.stderr.startswith("Traceback") and "light install" not in result.stderr


def test_tokens_and_vectors_are_those_of_the_full_install(light, published):
    texts = [*sentences(300, 5), "", "<p>蘋果公司 & fruitful e-mail</p>", "Write to ann@example.com 🙂"]
    code = """
import json, sys, lexloom
emb, texts = lexloom.load("model"), sys.argv[1:]
emb.in_context("the fruit & the river"), emb.matrix(["", "fruit"]), emb.encode(["<p></p>"])
print(json.dumps([[emb.tokenize(text) for text in texts[-5:]], emb.encode(texts).tolist()]))
"""
    result = run(light, published, *texts, code=code)
    assert result.returncode == 0, result.stderr
    (tokens, vectors), emb = json.loads(result.stdout), published.load()
    assert tokens == [emb.tokenize(text) for text in texts[-5:]] and np.array_equal(vectors, emb.encode(texts))
