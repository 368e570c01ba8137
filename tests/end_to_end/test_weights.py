"""Sources with weights, from the settings to a version and its report."""

import numpy as np
import pytest

from support.corpora import save, sentences, topic_purity
from support.projects import decoded, recomputed

NO_DEDUP = {"dedup.exact": False, "dedup.near": False, "dedup.templates": False}
OWN = "\n".join(f"{line} ours" for line in sentences(200, 8))


def with_source(project, weight, text=OWN):
    file = save(project.root / "own" / "own.txt", text)
    return {"sources": [{"path": str(file), "weight": weight, "name": "<i>own</i>"}]}


def test_a_weight_of_3_gives_the_counts_and_frequencies_of_three_copies(project):
    settings = {"recipe": "svd", "count.sample": 0.003, **NO_DEDUP}
    weighted = project.load(project.train(settings | with_source(project, 3)).path)
    copies = [save(project.root / "copies" / f"{number}.txt", OWN) for number in range(3)]
    repeated = project.load(project.train(settings, [project.corpus, *copies], new_space=True).path)
    rows = repeated.places(weighted.words)
    assert weighted.frequencies == pytest.approx(repeated.frequencies[rows])
    assert weighted.vectors @ weighted.vectors.T == pytest.approx(
        repeated.vectors[rows] @ repeated.vectors[rows].T, abs=0.02
    )
    assert weighted.vocabulary.filter(word="ours")["count"].item() == 200


def test_weights_publish_no_word_and_last_through_a_refresh(trained):
    secrets = "\nfruit rarely fruit rarely\nmetal rarely\n" + "hunter2zebra fruit " * 6
    summary = trained.train(with_source(trained, 10, OWN + secrets), new_space=True)
    assert summary.stages["count"].cached == summary.stages["count"].tasks - 1
    report = (trained.load(summary.path).folder / "report.html").read_text()
    assert "&lt;i&gt;own&lt;/i&gt;" in report and "<i>own" not in report and 'id="sources"' in report

    trained.add(5)
    refreshed = trained.refresh()
    model = trained.load(refreshed.path)
    assert refreshed.warm and topic_purity(model) > 0.9
    assert model.frequencies[model.index("ours")] == pytest.approx(2000 / 65_000, rel=0.1)
    assert "rarely" not in model.words and b"hunter2zebra" not in decoded(trained.store)

    lighter = trained.refresh(with_source(trained, 0.01, OWN + secrets))
    assert not lighter.warm and not {"tokenize", "count"} & recomputed(lighter)
    assert np.isfinite(trained.load(lighter.path).text_vectors).all()
