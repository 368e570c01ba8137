"""Gates, aliases and the registry's commands."""

import errno
import random
import shutil
import threading

import numpy as np
import pytest

from lexloom.errors import LexloomError
from lexloom.evaluate import gates
from lexloom.learn import fusion
from lexloom.operations import releasing
from lexloom.storage import lease
from lexloom.storage.place import Place
from lexloom.storage.registry import Registry

from support.corpora import save, save_records, sentences
from support.projects import edit_manifest, recomputed


def failed(summary):
    return {gate.name for gate in summary.gates if gate.status == "fail"}


def test_a_first_version_faces_only_the_absolute_checks(published):
    assert {gate.name for gate in published.summary.gates if gate.status != "skipped"} == {"collapse", "delivery"}


def test_a_corpus_cut_to_a_tenth_is_held_back_and_stays_so(trained):
    small = save(trained.root / "small.txt", "\n".join(sentences(180)))
    for _ in range(2):
        result = trained.cli("refresh", small, "--name", "model")
        assert result.returncode == 3 and "model@2, held back: it failed corpus" in result.stdout
        assert result.stdout.splitlines()[1].startswith("  fail     corpus:") and "  pass " not in result.stdout
    assert [trained.load(model).version for model in ("model", "model@latest")] == [1, 2]
    assert [row["aliases"] for row in trained.json("versions", "model")] == [["production"], ["latest"]]
    assert "fail     corpus: 10% as many tokens" in trained.cli("show", "model@2").stdout


def test_shuffled_words_are_held_back(trained):
    words = " ".join(sentences(1800)).split()
    random.Random(0).shuffle(words)
    shuffled = "\n".join(" ".join(words[at : at + 16]) for at in range(0, len(words), 16))
    summary = trained.refresh(corpus=save(trained.root / "shuffled.txt", shuffled))
    assert summary.held_back and failed(summary) == {"held_out", "delivery"}


def test_words_shuffled_within_their_sentences_are_held_back(project):
    ordered = [sorted(set(line[:-1].lower().split())) for line in sentences(1800)]
    project.train(corpus=save(project.root / "ordered.txt", "\n".join(map(" ".join, ordered))))
    shuffled = "\n".join(" ".join(random.Random(str(words)).sample(words, len(words))) for words in ordered)
    assert "word_order" in failed(project.refresh(corpus=save(project.root / "shuffled.txt", shuffled)))


def test_collapsed_vectors_are_held_back(project, monkeypatch):
    real = fusion.fuse
    monkeypatch.setattr(fusion, "fuse", lambda *arguments: real(*arguments) + 10)
    assert failed(project.train()) == {"collapse"}
    assert Registry(project.store, "model").production.last().version is None


def test_a_drop_counts_only_beyond_its_noise():
    random = np.random.default_rng(0)
    old, wobble = random.normal(50, 10, 1000), random.normal(0, 8, 10)
    groups = np.arange(1000) % 10
    noisy = old + (wobble - wobble.mean() - 3)[groups]
    assert gates._no_drop("", old, noisy, groups, 1).status == "pass"
    assert gates._no_drop("", old, noisy, np.arange(1000), 1).status == "fail"
    assert gates._no_drop("", old[:50], old[:50] - 30, groups[:50], 1).status == "skipped"


def test_a_new_space_waits_for_promote(trained):
    summary = trained.train({"dim": 10})
    assert failed(summary) == {"space"} and summary.space != trained.load().space
    assert "another space" in trained.cli("promote", "model@2").stdout
    assert trained.load().dim == 10 and trained.train({"dim": 10}).promoted


def test_a_candidate_is_published_and_not_promoted(trained):
    trained.add(7)
    summary = trained.json("refresh", trained.corpus, "--name", "model", "--no-promote", "--set", "threads=1")
    assert (summary["published"], summary["promoted"], trained.load().version) == (True, False, 1)
    assert trained.refresh().promoted and trained.load().version == 2


def test_rollback_holds_production_until_a_promotion(trained):
    for seed in (7, 8):
        trained.add(seed)
        trained.refresh()
    assert [trained.json("rollback", "model")["version"] for _ in range(2)] == [2, 1]
    assert trained.cli("rollback", "model").returncode == 2
    summary = trained.refresh()
    assert (summary.published, summary.held_back, trained.load().version) == (True, True, 1)
    trained.json("promote", "model@latest")
    trained.add(9)
    assert trained.refresh().promoted
    assert trained.json("rollback", "model")["version"] == 4


def test_a_run_does_not_promote_if_production_moved_meanwhile(trained, monkeypatch):
    trained.train({"seed": 2})
    real = fusion.fuse
    monkeypatch.setattr(
        fusion, "fuse", lambda *arguments: Registry(trained.store, "model").promote(1) and real(*arguments)
    )
    summary = trained.train({"seed": 3})
    assert summary.held_back and "no longer the version" in summary.reason and trained.load().version == 1


def test_a_full_disk_leaves_no_version_and_the_next_run_finishes(trained, monkeypatch):
    def full(source, target, copy=shutil.copyfile):
        if trained.store in target.parents and target.name == "vectors.npy":
            raise OSError(errno.ENOSPC, "No space left on device")
        return copy(source, target)

    trained.add(7)
    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr("lexloom.storage.place.shutil.copyfile", full)
        trained.refresh()
    assert [folder.name for folder in (trained.store / "model/versions").iterdir()] == ["1"]
    summary = trained.refresh()
    assert summary.promoted and recomputed(summary) == {"publish"}


def test_a_file_that_changes_while_it_is_read_is_not_cached(trained, monkeypatch):
    from lexloom.corpus import shards

    file, real = trained.add(7), shards.read_records
    with monkeypatch.context() as patch, pytest.raises(Exception, match="changed while it was being read"):
        patch.setattr(shards, "read_records", lambda *arguments: trained.add(7, 120) and real(*arguments))
        trained.refresh()
    assert trained.refresh().documents.read == 1800 + len(file.read_text().splitlines())


def test_a_damaged_version_fails_verify_and_cannot_be_promoted(trained):
    assert trained.json("verify", "model")["ok"]
    (trained.store / "model/versions/1/ngrams.parquet").unlink()
    for command in ("verify", "promote"):
        result = trained.cli(command, "model@1")
        assert result.returncode == 1 and "model@1 is damaged" in result.stderr and "ngrams.parquet" in result.stderr


def test_diff(trained):
    save(trained.corpus / "new.txt", "".join(f"{line} zorp\n" for line in sentences(150, 7)))
    (trained.corpus / "part-1.txt").rename(trained.corpus / "moved.txt")
    save(trained.corpus / "part-0.txt", "\n".join(sentences(590)))
    trained.refresh({"vocabulary.block": ["fruits"], "refresh.replay": 2})
    found = trained.json("diff", "model@1", "model@2")
    renamed = [["part-1.txt", "moved.txt"]]
    assert found["files"] == {"added": ["new.txt"], "changed": ["part-0.txt"], "removed": [], "renamed": renamed}
    assert found["words"] == {"gained": ["zorp"], "lost": ["fruits"]}
    assert set(found["settings"]) == {"refresh.replay"}
    assert found["moved"][0]["cosine"] < found["mean_cosine"] < 1 and 0.5 < found["neighbor_overlap"] <= 1
    assert "part-1.txt → moved.txt" in trained.cli("diff", "model").stdout


def test_gc_keeps_what_aliased_versions_and_running_flows_need(trained):
    trained.train({"seed": 2})
    with lease.lease(Place.at(trained.work), "model", None):
        assert trained.json("gc")["folders"] == []
    planned = trained.json("gc", "--dry-run")
    assert {folder.split("/")[-2] for folder in planned["folders"]} >= {"svd", "train", "fuse"}
    assert trained.json("gc") == planned | {"dry_run": False}
    assert trained.json("gc")["folders"] == [] and trained.load("model@1")
    assert recomputed(trained.train({"seed": 2})) == set()
    assert trained.cli("gc", "--store", "elsewhere").returncode == 2


def test_a_number_is_never_used_again(trained):
    trained.train({"seed": 2}, promote=False)
    shutil.rmtree(trained.store / "model/versions/2")
    assert trained.train({"seed": 3}).version == 3


@pytest.mark.parametrize("protocol", ["file", "memory"])
def test_one_run_of_a_model_at_a_time(tmp_path, protocol):
    work, events, is_waiting = Place.at(f"{protocol}://{tmp_path}"), [], threading.Event()

    def second():
        with lease.lease(work, "model", is_waiting.set):
            events.append("second began")

    with lease.lease(work, "model", None), lease.lease(work, "other", None) as other_is_held:
        (thread := threading.Thread(target=second)).start()
        assert is_waiting.wait(30) and other_is_held
        events.append("first ended")
    thread.join()
    assert events == ["first ended", "second began"]


def test_a_damaged_version_is_neither_reused_nor_in_the_way(trained):
    trained.train({"seed": 2}, promote=False)
    (trained.store / "model/versions/2/vectors.npy").write_bytes(b"damaged")
    assert trained.train({"seed": 2}).version == trained.load().version == 3
    (trained.store / "model/versions/3/vectors.npy").write_bytes(b"damaged")
    summary = trained.refresh()
    assert (summary.version, failed(summary)) == (4, {"space"}) and "model@3 is damaged" in summary.reason


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("versions/1/manifest.json", '"space"', '"spice"'),
        ("versions/1/manifest.json", '"lowercase": true', '"lowercase": false'),
        ("aliases/production/1.json", "{", ""),
    ],
)
def test_verify_names_a_damaged_record(trained, file, old, new):
    path = trained.store / "model" / file
    path.write_text(path.read_text().replace(old, new))
    result = trained.cli("verify", "model")
    assert result.returncode == 1 and path.name in result.stderr and "Traceback" not in result.stderr


def test_gc_spares_a_version_whose_run_has_yet_to_move_the_aliases(trained, monkeypatch):
    real = releasing.move_aliases
    monkeypatch.setattr(releasing, "move_aliases", lambda *given: trained.json("gc", "--keep", "0") and real(*given))
    assert trained.train({"seed": 2}).version == trained.load().version == 2


def test_gc_spares_the_work_of_another_store(trained):
    store, trained.store = trained.store, trained.root / "other"
    trained.train({"seed": 2})
    trained.json("gc", "--store", store)
    assert recomputed(trained.train({"seed": 2})) == set()


def test_an_edited_manifest_is_neither_loaded_nor_inherited(trained):
    file = trained.store / "model/versions/1/manifest.json"
    file.write_text(file.read_text().replace('"lowercase": true', '"lowercase": false'))
    for use in trained.load, trained.refresh:
        with pytest.raises(LexloomError, match=r"manifest\.json .*does not match"):
            use()


def test_keys_that_a_newer_release_added_are_ignored(trained):
    def add_keys(manifest):
        for part in manifest, manifest["tokenizer"], manifest["tokenizer"]["settings"], manifest["settings"]["text"]:
            part["novel"] = 1
        for part in manifest["metrics"]["coverage"], manifest["gates"][0], manifest["files"]["vectors.npy"]:
            part["novel"] = 1

    before = trained.load().encode("Fruits, unseenish")
    edit_manifest(trained.load().folder, add_keys)
    assert np.array_equal(trained.load().encode("Fruits, unseenish"), before)
    assert trained.cli("show", "model").returncode == 0
    trained.add(7)
    assert trained.refresh().warm


def test_an_extension_does_not_replace_a_newer_production_version(trained):
    corpus = save_records(trained.root / "new.jsonl", [f"{line} qqq" for line in sentences(9, 5)])
    trained.add(7)
    trained.refresh()
    result = trained.cli("extend", "model@1", corpus, "--name", "model")
    assert result.returncode == 3 and "it extends model@1" in result.stdout and trained.load().version == 2
    assert trained.json("extend", "model", corpus, "--name", "model")["promoted"]
    assert trained.load().manifest.metrics["held_out"] == trained.load("model@2").manifest.metrics["held_out"]
