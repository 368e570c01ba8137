"""A store that the first release wrote."""

import hashlib
import json
import shutil
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import lexloom
from lexloom.errors import InputError
from lexloom.storage.registry import Registry

from support.corpora import save, save_records, sentences, topic_purity, write_corpus
from support.projects import edit_manifest

STORED = Path(__file__).parents[1] / "stored" / "format-1"
# The tokens of the first revision, and those of the second.
REVISED = {
    "How to center a <div> in IE": ("how to center a in ie", "how to center a div in ie"),
    "a <!-- b\n\nc --> d": ("a d", "a b c d"),
    "10² .NET": ("102 net", "10 2 .net"),
    "ASP.NET/C#": ("<url>", "asp.net c#"),
    "at 10.1.2.3": ("at 10.1.2.3", "at <ip>"),
    "9780306406157": ("<card>", "9780306406157"),
    "図書館": ("図 书馆", "図 書館"),
}


@pytest.fixture
def released(project):
    shutil.copytree(STORED, project.store)
    return project


def assert_revision(model, revision):
    for text, expected in REVISED.items():
        assert " ".join(model.tokenize(text)) == expected[revision - 1]


def test_the_first_version_of_a_new_format_waits_for_its_consumers(released):
    assert_revision(released.load(), 1)
    result = released.cli("refresh", "corpus", "--name", "model", "--store", "store", "--json")
    assert "lexloom promote model@2 --store store" in result.stderr
    reason = json.loads(result.stdout)["reason"]
    assert result.returncode == 3 and "Upgrade lexloom in all" in reason and reason.endswith("lexloom promote model@2")
    assert [gate.name for gate in released.load("model@2").manifest.gates if gate.status == "fail"] == ["format"]
    released.add(7)
    assert released.refresh().held_back and released.load().version == 1
    released.json("promote", "model@3")
    released.add(8)
    assert released.refresh().promoted and released.load().manifest.format == 2
    assert_revision(released.load(), 2)
    assert_revision(released.load("model@1"), 1)


def test_a_store_and_its_work_folder_are_refreshed_rolled_back_and_cleaned(project):
    """The first release trained on this corpus, and then refreshed with `added.txt`."""
    shutil.unpack_archive(Path(__file__).with_name("format-1-project.tar.xz"), project.root, filter="data")
    shutil.rmtree(project.corpus)
    save(write_corpus(project.corpus, 2, 300) / "added.txt", "\n".join(sentences(40, 7)) + "\n")
    texts, old = sentences(20, 99), project.load()
    before = old.encode(texts)
    assert (old.version, old.manifest.format) == (2, 1)
    assert len(project.json("runs")) == 2

    project.add(8, 30)
    assert [gate.name for gate in project.load(project.refresh().path).manifest.failed_gates] == ["format"]
    lexloom.promote("model@3", store=project.store)
    project.add(9, 30)
    summary, new = project.refresh(), project.load()
    assert summary.promoted and summary.warm and new.space == old.space and topic_purity(new) > 0.95
    assert (new.encode(texts) * before).sum(axis=1).min() > 0.9

    assert lexloom.rollback("model", to=2, store=project.store).version == 2
    project.json("gc", "--keep", 1)
    assert Registry(project.store, "model").versions() == [2, 4]
    assert np.array_equal(project.load().encode(texts), before)


def test_an_extension_and_an_index_keep_their_models_revision(released):
    corpus = save_records(released.root / "new.jsonl", [f"{line} at 10.1.2.3 <div> qqq" for line in sentences(9, 5)])
    assert released.cli("extend", "model", corpus, "--name", "model").returncode == 3
    extended = released.load("model@2")
    assert_revision(extended, 1)
    assert "qqq" in extended and "10.1.2.3" not in extended
    assert lexloom.build_index(released.load(), corpus, released.root / "index").about["tokenizer"]["revision"] == 1


def test_a_block_list_of_format_1_still_counts(released):
    def block(manifest):
        words = "fruits", "zofia_nowak"
        manifest["settings"]["vocabulary"]["block"] = [
            f"sha256:{hashlib.sha256(w.encode()).hexdigest()}" for w in words
        ]
        manifest["settings"]["text"]["protected_terms"] = ["Zofia Nowak"]

    edit_manifest(released.store / "model/versions/1", block)
    save_records(released.corpus / "a.jsonl", [f"{line} Zofia Nowak fruits's" for line in sentences(9, 5)])
    model = released.load(f"model@{released.refresh().version}")
    assert not {"fruits", "fruits's", "zofia", "zofia_nowak"} & set(model.words)
    assert "sha256:" not in str(model.manifest) and "zofia" not in str(model.manifest).lower()
    released.refresh({"vocabulary.unblock": ["Fruits"]})
    model = released.load(f"model@{released.train().version}")
    assert "fruits" in model and not {"zofia", "zofia_nowak"} & set(model.words)


def test_a_refresh_takes_no_other_column_unless_it_is_told_to(project):
    save_records(project.corpus / "a.jsonl", sentences(100, 5))
    assert "columns  'text' in 1 file" in "\n".join(project.train().lines())
    save(project.corpus / "b.csv", "id,review\n" + "".join(f"1,{line}\n" for line in sentences(50, 6)))
    message = r"b\.csv: its text seems to be in 'review'.*\"text\|review\""
    with pytest.raises(InputError, match=message):
        project.refresh()
    edit_manifest(project.load().folder, lambda manifest: manifest.pop("columns"))  # as in format 1
    with pytest.raises(InputError, match=message):
        project.refresh(from_scratch=True)
    assert project.refresh({"corpus.text_columns": ["text|review"]}).columns == {"text": 1, "review": 1}


def test_gc_spares_the_only_record_of_a_format_1_block_list(released):
    versions = released.store / "model/versions"
    for number in 2, 3:
        edit_manifest(shutil.copytree(versions / "1", versions / str(number)), partial(dict.update, version=number))
    digest = hashlib.sha256(b"fruits").hexdigest()
    edit_manifest(versions / "2", lambda each: each["settings"]["vocabulary"].update(block=[f"sha256:{digest}"]))
    Registry(released.store, "model").latest.advance(3)
    assert released.json("gc", "--keep", "0")["versions"] == []
    assert "fruits" not in released.load(released.refresh().path)
    assert "model@2" in released.json("gc", "--keep", "0")["versions"]


def test_a_space_of_format_1_keeps_its_default_pooling_and_a_new_one_has_the_text_table(released):
    texts = sentences(20, 9)
    old, new = released.load(), released.load(released.refresh().path)
    for model in old, new:
        assert model.space == old.space and (model.encode(texts) == model.encode(texts, "weighted")).all()
    assert (old.encode(texts) * new.encode(texts)).sum(axis=1).min() > 0.98
    assert released.load(released.refresh(new_space=True).path).text_vectors.shape == (len(new), 12)
