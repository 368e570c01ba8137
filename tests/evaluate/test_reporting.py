"""Evaluation in the flow and on the command line, sweeps, and the list of runs."""

import csv
import io
import json
import random
import shutil
from pathlib import Path

import pytest

from lexloom._utils.tables import as_csv
from lexloom.errors import InputError
from lexloom.flows import train
from lexloom.storage.place import Place
from lexloom.storage.runlog import RunLog

from support.corpora import TOPIC_OF, TOPICS, WORDS, save, save_records, sentences
from support.projects import SMALL, Project, recomputed, small_options


def topic_of(sentence):
    return next(TOPIC_OF[word] for word in sentence.lower().strip(".").split() if word in TOPIC_OF)


def write_sets(folder):
    """One of each kind, which a model that knows the topics does well on."""
    rng, words, texts = random.Random(0), list(TOPIC_OF), sentences(240, 77)
    pairs = [(a, rng.choice(WORDS[TOPIC_OF[a]] if n % 2 else words)) for n, a in enumerate(words)]
    labelled = "".join(sorted(f"{topic_of(text)} {text}\n" for text in texts))
    files = {
        "similarity": "".join(f"{a}\t{b}\t{int(TOPIC_OF[a] == TOPIC_OF[b])}\n" for a, b in pairs if a != b),
        "analogy": "".join(f"{a} {a}s {b} {b}s\n" for a in TOPICS for b in TOPICS if a != b),
        "classification": labelled,
        "clustering": labelled,
        "matching": "".join(f"{a},{b},{int(topic_of(a) == topic_of(b))}\n" for a in texts[:6] for b in texts[6:60]),
        "tagging": "\n".join("".join(f"{w} {TOPIC_OF.get(w, 'O')}\n" for w in t.lower()[:-1].split()) for t in texts),
        "new_words": "".join(f"{word}\t___ {' '.join(WORDS[TOPIC_OF[word]][:9])}\n" for word in words[:40]),
    }
    for split, part in {"train": texts[:120], "test": texts[120:]}.items():
        save(folder / f"senses/it/{split}.data.txt", "".join(f"0\tthe {text[:-1]}\n" for text in part))
        save(folder / f"senses/it/{split}.gold.txt", "".join(f"{topic_of(text)}\n" for text in part))
    answers = {topic: [f"d{n}" for n, text in enumerate(texts) if topic_of(text) == topic] for topic in TOPICS}
    queries = (json.dumps({"text": word, "relevant": answers[TOPIC_OF[word]]}) for word in words)
    save(folder / "retrieval/queries.jsonl", "\n".join(queries))
    save_records(folder / "retrieval/corpus.jsonl", texts)
    folders = {kind: folder / kind for kind in ("senses", "retrieval")}
    return {kind: save(folder / f"{kind}.txt", text) for kind, text in files.items()} | folders


@pytest.fixture(scope="module")
def scored(tmp_path_factory, published):
    project = Project(tmp_path_factory.mktemp("scored"))
    project.sets = write_sets(project.root / "sets")
    # All the words of a topic are used alike, so the same training has to say which is nearest.
    [(project.nearest, _)] = published.load().neighbors("fruit", 1)
    opposites = [f"fruit {project.nearest}", "fruit metal", "fruit qqq"]
    project.settings = {f"evaluate.{kind}": path for kind, path in project.sets.items()}
    project.summary = project.train(project.settings | {"evaluate.opposites": opposites, "evaluate.seeds": 2})
    return project


def test_the_flow_scores_every_kind_of_set(scored):
    scores = {name.partition("/")[0]: score for name, score in scored.summary.metrics.items()}
    floors = {"similarity": 75, "classification": 99, "clustering": 95, "matching": 55, "tagging": 85, "senses": 95}
    for kind, floor in (floors | {"held_out": 75, "retrieval": 95}).items():
        assert floor < scores[kind].value and scores[kind].low <= scores[kind].value <= scores[kind].high, kind
    assert scores["new_words"].value < 35 and scores["analogy"].known == 30 and scores["coverage"].value == 100
    assert scored.summary.metrics["simlex999"].value is None


def test_baselines_stand_beside_the_scores_and_are_computed_once(scored):
    metrics, folder = scored.summary.metrics, Path(scored.summary.path)
    found = {name: score.baselines for name, score in metrics.items() if score.baselines}
    assert {name: list(each) for name, each in found.items()} == {
        "classification/classification": ["TF-IDF"],
        "retrieval/retrieval": ["BM25"],
    }
    assert scored.summary.stages["baselines"].tasks == 1 < scored.summary.stages["evaluate"].tasks
    shown = ["\n".join(scored.summary.lines()), *((folder / name).read_text() for name in ("report.html", "README.md"))]
    assert all(
        f"{name} {value:.1f}" in page for each in found.values() for name, value in each.items() for page in shown
    )
    printed = scored.cli("eval", "model").stdout
    assert f"BM25 {found['retrieval/retrieval']['BM25']:.1f}" in printed


def test_the_base_is_scored_too_unless_it_is_out_of_reach(scored, trained):
    base = shutil.copytree(scored.summary.path, trained.root / "base")
    settings = SMALL | {"base": base, "evaluate.retrieval": scored.sets["retrieval"]}
    summary = train(trained.corpus, "other", trained.store, trained.work, settings)
    alone, command = scored.summary.metrics["retrieval/retrieval"], ["eval", summary.path]
    assert summary.metrics["retrieval/retrieval"].baselines == alone.baselines | {"base": alone.value}
    command += ["--classification", scored.sets["classification"]]
    assert list(trained.json(*command)["metrics"]["classification/classification"]["baselines"]) == ["TF-IDF", "base"]
    shutil.rmtree(base)
    found = trained.json(*command)
    assert list(found["metrics"]["classification/classification"]["baselines"]) == ["TF-IDF"]
    assert found["warnings"][-1].startswith("The base was not scored")


def test_close_opposites_are_flagged_and_seeds_compared(scored):
    flagged = [warning.split(" are ")[0] for warning in scored.summary.warnings]
    assert flagged == [f"The opposites fruit and {scored.nearest}"]
    stability = scored.summary.stability
    spread = stability["scores"]["held_out"]
    assert stability["seeds"] == 2 and 0.2 < stability["neighbor_overlap"] < 1 and spread["lowest"] < spread["highest"]


def test_eval_gives_the_flows_scores(scored, trained):
    options = [part for kind, path in scored.sets.items() for part in (f"--{kind.replace('_', '-')}", path)]
    found = trained.json("eval", "model", *options, "--probe", "Fruit", "--opposites", f"fruit,{scored.nearest}")
    assert {name: score["value"] for name, score in found["metrics"].items()} == pytest.approx(
        {name: score.value for name, score in scored.summary.metrics.items()}
    )
    assert all(found["metrics"][name]["baselines"] == score.baselines for name, score in scored.summary.metrics.items())
    assert {TOPIC_OF[word] for word, _ in found["probes"][0]["neighbors"]} == {"fruit"} and found["opposites"][0][
        "close"
    ]
    other = save(
        trained.root / "other.txt", "\n".join(f"{text} qa{n} qb{n} qc{n}" for n, text in enumerate(sentences(900, 5)))
    )
    printed = trained.cli("eval", "model", "--corpus", other).stdout
    assert "too little coverage" in printed and "under 90%" in printed


def test_a_users_set_is_inherited_and_gates(project):
    sets = write_sets(project.root / "sets")
    project.train({f"evaluate.{kind}": sets[kind] for kind in ("similarity", "classification", "retrieval")})
    swapped = dict(zip(TOPIC_OF, random.Random(0).sample(list(TOPIC_OF), len(TOPIC_OF)), strict=True))
    for file in project.corpus.iterdir():
        lines = (line.lower().strip(".").split() for line in file.read_text().splitlines())
        file.write_text("\n".join(" ".join(swapped.get(word, word) for word in line) for line in lines))
    failed = {gate.name for gate in project.refresh().gates if gate.status == "fail"}
    assert failed >= {"similarity/similarity", "classification/classification", "retrieval/retrieval"}


def test_a_changed_set_is_scored_again_without_training(trained):
    path = write_sets(trained.root / "sets")["similarity"]
    first = trained.train({"evaluate.similarity": path})
    path.write_text("".join(path.read_text().splitlines(True)[:50]))
    second = trained.train({"evaluate.similarity": path})
    assert first.metrics["similarity/similarity"].items > second.metrics["similarity/similarity"].items == 50
    assert "train" not in recomputed(second)


def test_an_evaluation_set_is_never_trained_on(project):
    with pytest.raises(InputError, match="cannot be trained on"):
        project.train({"evaluate.similarity": write_sets(project.corpus)["similarity"]})


def test_a_sweep_shares_stages_survives_a_failure_and_publishes_nothing(project):
    found = project.json("sweep", project.corpus, "--grid", "dim=2,6,12,24,500", *small_options(), "-o", "out")
    first, second, *_, failed = found["points"]
    assert "too small for dim 500" in failed["error"] and first["quality"] < second["quality"] and found["knee"] == 6
    assert (first["stages"]["count"]["cached"], second["stages"]["count"]["cached"]) == (0, 3)
    assert "knee: 6" in (project.root / "out/sweep.html").read_text() and not project.store.exists()
    rows = list(csv.DictReader(io.StringIO((project.root / "out/sweep.csv").read_text("utf-8-sig"))))
    assert [row["dim"] for row in rows if row["held_out"]] == ["2", "6", "12", "24"]
    assert [run["status"] for run in project.json("runs")] == ["done"] * 4 + ["failed"]
    wrong = project.cli("sweep", project.corpus, "--grid", "windw=1,2")
    assert wrong.returncode == 2 and "Did you mean" in wrong.stderr


def test_runs_lists_failed_and_killed_runs_and_what_differs(trained):
    trained.train({"train.window": 3})
    with pytest.raises(InputError):
        trained.train({"dim": 500})
    assert trained.cli("run", "missing", "--name", "model").returncode == 2
    RunLog(Place.at(trained.work), "model", "train").update()  # as a killed run leaves it
    runs = trained.json("runs")
    assert [run["status"] for run in runs] == ["done", "done", "failed", "failed", "interrupted"]
    assert "too small" in runs[2]["error"] and runs[2]["settings"]["dim"] == 500 and runs[1]["seconds"] > 0
    changes = trained.json("runs", "--diff", "model@1", runs[1]["id"][-8:])
    assert changes["settings"] == {"train.window": [10, 3]} and "held_out" in changes["scores"]
    rows = list(csv.DictReader(io.StringIO(trained.cli("runs", "--csv").stdout)))
    assert (rows[1]["train.window"], float(rows[1]["held_out"])) == ("3", runs[1]["metrics"]["held_out"]["value"])
    assert "train.window=3" in trained.cli("runs", "model").stdout
    assert json.loads(trained.cli("runs", "other", "--json").stdout) == []


def test_text_stays_text_in_a_spreadsheet():
    assert as_csv([["=1+1", " @a", "-b", -1.5, 'c,"d"']]) == '\'=1+1,\' @a,\'-b,-1.5,"c,""d"""\r\n'
