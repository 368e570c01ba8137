"""The gate that judges new text by itself."""

import random
import shutil
import string
from collections import Counter

import numpy as np
import polars as pl
import pytest

from lexloom.corpus.columns import numbered
from lexloom.corpus.tokens import Segments
from lexloom.evaluate.delivery import Order, Sample, judge
from lexloom.evaluate.delivery_signs import Text
from lexloom.tasks import delivery

from support.corpora import save_records, sentences
from support.projects import Project
from support.prose import prose, shuffled

CHEAP = {"train.epochs": 1, "recipe": "cbow"}


def verdict(summary):
    return next(gate for gate in summary.gates if gate.name == "delivery")


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("delivery"))
    project.corpus = project.root / "prose"
    for number in range(3):
        save_records(project.corpus / f"part-{number}.jsonl", prose(500, number))
    assert project.train(CHEAP).promoted
    return project


@pytest.fixture
def served(first, tmp_path):
    return first.copy_to(tmp_path)


def spam(count):
    rng, words = random.Random(0), " ".join(prose(200)).replace(".", "").split()
    return ["buy cheap {} online now best {} deals {} click here".format(*rng.sample(words, 3)) for _ in range(count)]


def gibberish(count):
    rng = random.Random(0)
    return [" ".join("".join(rng.choices(string.ascii_lowercase, k=6)) for _ in range(9)) for _ in range(count)]


@pytest.mark.parametrize(
    ("junk", "words"),
    [
        (spam(150), "templates"),
        (prose(100, 8, language=1), "language"),
        (shuffled(prose(50, 8)), "order"),
        (gibberish(200), "spelled"),
    ],
    ids=["spam", "language", "shuffled", "scrambled"],
)
def test_junk_in_an_honest_delivery_is_named(served, junk, words):
    save_records(served.corpus / "good.jsonl", prose(300, 6))
    save_records(served.corpus / "bad.jsonl", prose(450, 7) + junk)
    summary = served.refresh()
    reason = verdict(summary).reason
    assert summary.held_back and words in reason and "bad.jsonl" in reason and "good.jsonl" not in reason


def test_growth_a_new_subject_and_a_removed_file_pass(served):
    (served.corpus / "part-0.jsonl").unlink()
    save_records(served.corpus / "more.jsonl", prose(2000, 5))
    save_records(served.corpus / "other.jsonl", prose(500, 6, subject=1))
    assert verdict(served.refresh()).status == "pass"


def test_a_tenth_of_a_file_is_caught_with_no_state(served):
    shutil.rmtree(served.work)
    texts = prose(500, 1)
    save_records(served.corpus / "part-1.jsonl", shuffled(texts[:50]) + texts[50:])
    assert "part-1.jsonl has its words in no natural order" in verdict(served.refresh()).reason


def test_one_of_many_small_files_is_named(served):
    for number in range(40):
        save_records(served.corpus / f"day-{number}.jsonl", spam(100) if number == 17 else prose(20, 10 + number))
    assert "new text in day-17.jsonl repeats" in verdict(served.refresh()).reason


@pytest.mark.parametrize("left", [0, 5])
def test_a_cut_file_is_named_unless_text_is_being_forgotten(served, left):
    save_records(served.corpus / "part-1.jsonl", prose(left, 1))
    assert "no text is left in part-1.jsonl" in verdict(served.refresh()).reason
    assert verdict(served.refresh(forget=True)).status != "fail"


def test_a_blocked_name_is_hidden_and_the_gate_can_be_off(served):
    save_records(served.corpus / "kowalczyk.jsonl", spam(300))
    assert "new text in <private> repeats" in verdict(served.refresh({"vocabulary.block": ["Kowalczyk"]})).reason
    assert verdict(served.refresh({"gates.max_junk": 1})).status == "skipped"


def test_decay_is_measured_from_the_best_recent_version(served, monkeypatch):
    best = served.load().manifest.word_order
    save_records(served.corpus / "a.jsonl", shuffled(prose(200, 5)))
    served.refresh({"gates.max_junk": 1, "gates.max_held_out_drop": 100, "gates.min_neighbors": 0})
    assert served.load().version == 2 and served.load().manifest.word_order < best

    def with_decay(sample, vocabulary, cut, word_order, best, limit):
        return judge(sample, vocabulary, cut, 0.79 * best.word_order, best, limit)

    monkeypatch.setattr(delivery.delivery, "judge", with_decay)
    save_records(served.corpus / "b.jsonl", prose(100, 6))
    assert f"from {best:.2f} in model@1" in verdict(served.refresh({"gates.max_junk": 0.05})).reason


def test_a_first_version_needs_word_order_or_topics(tmp_path):
    words = " ".join(sentences(1500)).replace(".", "").split()
    random.Random(0).shuffle(words)
    corpora = {
        "prose": shuffled(prose(1000)),
        "noise": [" ".join(words[at : at + 16]) for at in range(0, len(words), 16)],
        "topics": sentences(1500),
    }
    statuses = {
        name: verdict(Project(tmp_path / name).train(CHEAP, save_records(tmp_path / f"{name}.jsonl", texts))).status
        for name, texts in corpora.items()
    }
    assert statuses == {"prose": "fail", "noise": "fail", "topics": "pass"}


def judged(old, new, word_order=1.0):
    """The gate alone, on text that is split at spaces."""
    lists = [text.rstrip(".").split() for text in old + new]
    lengths = np.array([len(words) for words in lists])
    words, tokens = numbered(pl.Series([word for words in lists for word in words]))
    text = Text(words, Segments(tokens, np.append(0, lengths.cumsum())))
    sample = Sample(text, np.repeat([-1, 0], [len(old), len(new)]), lengths * 1.0, ["new.txt"], len(tokens))
    counts = Counter(word for words in lists[: len(old)] for word in words).most_common()
    vocabulary = pl.DataFrame(counts, ["word", "count"], orient="row")
    return judge(sample, vocabulary, [], word_order, Order("model@1", 1.0), 0.05)


def test_a_few_quoted_titles_do_not_make_a_language_known():
    old = prose(1500, language=1) + prose(5)
    assert "new.txt is not in production's language" in judged(old, prose(300, 1)).reason


def test_a_table_of_results_is_not_shuffled():
    rng, teams = random.Random(0), " ".join(prose(100)).replace(".", "").split()
    rows = [" ".join([rng.choice(teams), *rng.choices("0123", k=5)]) for _ in range(600)]
    assert judged(prose(1000), prose(100, 1) + rows).status == "pass"


def test_less_order_with_no_shuffled_text_is_no_decay():
    assert judged(prose(1000), prose(500, 1, subject=1), word_order=0.7).status == "pass"


def test_spam_with_mostly_rare_fillers_is_templated():
    rng, known = random.Random(0), " ".join(prose(200)).replace(".", "").split()
    frame = "{} welcome now limited sale click here come quick {} {} {} special offer free {} genuine deal act fast"
    rare = iter(" ".join(gibberish(200)).split())
    spam = [frame.format(next(rare), next(rare), *rng.sample(known, 2), next(rare)) for _ in range(200)]
    assert "new.txt repeats a few templates" in judged(prose(1000), prose(300, 1) + spam).reason
