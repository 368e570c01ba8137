"""The report, in a real browser, and the model card."""

import os
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import sync_playwright
from sklearn.manifold import TSNE, trustworthiness

from lexloom._utils.arrays import unit_rows
from lexloom.evaluate.report.pages import markdown_text
from lexloom.evaluate.report.word_map import layout

from support.corpora import WORDS, save_records, sentences
from support.projects import Project

HOSTILE = "</text></svg><script>alert(1)</script><img/src=//example.invalid/a>$x_{$"
SECRET = "xylquist"


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """Version 2 has lost a word, and has Chinese ones and one that looks like markup."""
    project = Project(tmp_path_factory.mktemp("reported"))
    lines = [f"{line} {SECRET}" for line in sentences(30, 8)]
    secret = save_records(project.corpus / "secret.jsonl", lines * 2)
    odd = (f"{' '.join(WORDS['fruit'][n : n + 8])} 苹果 {HOSTILE} {WORDS['fruit'][-n]}" for n in range(20))
    save_records(project.corpus / "odd.jsonl", [*odd, lines[0][:-9]] * 2)
    settings = {
        "text.pretokenized": True,
        "evaluate.probes": ["苹果", HOSTILE],
        "evaluate.opposites": [["苹果", HOSTILE]],
    }
    project.train(settings | {"text.mask_private": False})
    secret.unlink()
    project.folder = Path(project.refresh().path)
    return project


@pytest.fixture(scope="module")
def browser():
    if not (path := os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("needs Chromium on the PATH, or its path in CHROMIUM")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-background-networking"])


@pytest.mark.parametrize("width", [1200, 360])
def test_the_report_stands_alone_and_shows_words_as_text(project, browser, width):
    page, requests, faults = browser.new_page(viewport={"width": width, "height": 800}, offline=True), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: faults.append(message.text))
    page.goto(address := (project.folder / "report.html").as_uri())
    assert (requests, faults, page.locator("script, img").count()) == ([address], [], 0)
    assert page.locator("section").evaluate_all("all => all.map(each => each.id)") == [
        *("verdict", "probes", "gates", "held", "corpus", "coverage", "loss", "singular-values", "map", "drift"),
        *("stages", "settings"),
    ]
    assert "Fit to ship" in page.locator(".verdict").inner_text() and page.locator(".verdict").bounding_box()["y"] < 200
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert HOSTILE in page.locator("#probes").inner_text() and "0 words gained" in page.locator("#drift").inner_text()
    labels = page.locator("#map svg text")
    assert {"苹果", HOSTILE[:23] + "…"} <= set(labels.all_text_contents())
    boxes = labels.evaluate_all("all => all.map(each => each.getBoundingClientRect().toJSON())")
    assert not any(
        a["left"] < b["right"] - 2 and b["left"] < a["right"] - 2 and abs(a["bottom"] - b["bottom"]) < 8
        for at, a in enumerate(boxes)
        for b in boxes[:at]
    )


def test_a_version_names_no_lost_word_no_path_and_no_sentence(project):
    assert SECRET in project.load("model@1")
    pages = "".join(
        (project.folder / name).read_text("utf-8") for name in ("report.html", "README.md", "manifest.json")
    )
    assert SECRET not in pages and str(project.root) not in pages and sentences(1, 8)[0][:30] not in pages


def test_the_model_cards_lines_load_the_version(project, monkeypatch):
    card, names = (project.folder / "README.md").read_text("utf-8"), {}
    monkeypatch.setenv("LEXLOOM_STORE", str(project.store))
    exec(re.search(r"(?s)```python\n(.*?)```", card)[1], names)
    assert names["emb"].version == 2 and f"{names['emb'].manifest.metrics['held_out'].value:.1f}" in card


def test_a_held_back_version_says_so_first(trained):
    page = Path(trained.train({"dim": 8}).path, "report.html").read_text("utf-8")
    assert page.index("Held back: it failed space") < page.index("Scores") and "Fit to ship" not in page


def test_a_first_version_shows_its_neighbours_first_and_its_skipped_gates_as_one(published):
    page = Path(published.summary.path, "report.html").read_text("utf-8")
    assert page.index("Nearest words") < page.index(">pass<") < page.index(">skipped<")
    assert page.count(">skipped<") == 1 and "50 is chance" in page


def test_the_map_keeps_neighbours_as_well_as_scikit_learns():
    random = np.random.default_rng(0)
    vectors = unit_rows(np.repeat(random.normal(size=(14, 30)), 7, axis=0) + random.normal(size=(98, 30)))
    theirs = TSNE(perplexity=20, method="exact", random_state=0).fit_transform(vectors)
    assert trustworthiness(vectors, layout(vectors)) > trustworthiness(vectors, theirs) - 0.01


def test_markdown_stays_text():
    assert markdown_text("a|b\n[c](d) <i> _e_ f_g http://h") == r"a\|b \[c\](d) \<i\> \_e\_ f_g http\://h"
