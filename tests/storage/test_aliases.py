"""Consumers' aliases, and the registry from Python."""

import os
import subprocess
import sys

import pytest

import lexloom
from lexloom import InputError, LexloomError
from lexloom.storage import cleanup
from lexloom.storage.aliases import Alias
from lexloom.storage.place import Place
from lexloom.storage.registry import Registry
from lexloom.versions.exclusions import add_exclusion

from support.copies import copy_version


def collect(project):
    return cleanup.collect_garbage(project.store, project.work, None, 0, False)


def test_an_alias_keeps_its_version_until_it_is_moved_or_deleted(trained):
    from lexloom.server.following import Loaded

    assert trained.json("alias", "model", "search")["version"] == 1
    lexloom.alias(trained.store / "model/versions/1", "ads", trained.store)
    served = Loaded("model@search", trained.store, None)
    lexloom.promote(f"model@{copy_version(trained)}", trained.store)
    found = collect(trained)
    assert found.versions == [] and "lexloom alias model@2 ads" in found.remains[0]
    listed = lexloom.list_versions("model", trained.store)
    assert [row["aliases"] for row in listed] == [["ads", "search"], ["latest", "production"]]
    assert trained.load("model@search").version == 1

    assert lexloom.alias("model@latest", "search", trained.store).previous == 1
    served.check()
    assert served.model.version == 2
    assert "Deleted the alias ads" in trained.cli("alias", "model", "ads", "--delete").stdout
    assert collect(trained).versions == ["model@1"]
    for attempt in lambda: trained.load("model@ads"), lambda: lexloom.delete_alias("model", "ads", trained.store):
        with pytest.raises(InputError, match=r"has no .* 'ads'"):
            attempt()


def test_names_that_could_mean_something_else_are_refused(trained):
    lexloom.alias("model", "search", trained.store)
    for name in "latest", "production", "Production", "production.", "7", "Search", "../up", "":
        for change in lexloom.alias, lexloom.delete_alias:
            with pytest.raises(InputError):
                change("model", name, trained.store)
    assert Registry(trained.store, "model").aliased() == {"latest": 1, "production": 1, "search": 1}


@pytest.mark.parametrize("is_deleting", [True, False])
def test_an_alias_that_loses_the_race_with_gc_is_refused(trained, monkeypatch, is_deleting):
    lexloom.promote(f"model@{copy_version(trained)}", trained.store)

    def pin():
        with pytest.raises(LexloomError, match="gc"):
            lexloom.alias("model@1", "search", trained.store)

    def before(owner, name, step):
        original = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *given: (monkeypatch.undo(), step(), original(*given))[-1])

    if is_deleting:  # gc has looked at the aliases for the last time.
        before(cleanup, "_remove_all", pin)
        collect(trained)
    else:
        before(Alias, "move", lambda: collect(trained))
        pin()
    registry = Registry(trained.store, "model")
    assert (registry.versions(), registry.pinned()) == ([2], {})


def test_forgetting_deletes_a_pinned_versions_work_and_later_moves_to_it_warn(trained):
    registry = Registry(trained.store, "model")
    lexloom.alias("model", "search", trained.store)
    lexloom.promote(f"model@{copy_version(trained)}", trained.store)
    add_exclusion(registry, trained.work, "customer = 'c17'")
    remains = cleanup.forget(Place.at(trained.work), registry, 2, [], lambda: None).remains
    assert "lexloom alias model@2 search" in remains[0] and "Promote" not in "".join(remains)
    assert not [*trained.work.glob("cache/*/*/"), *trained.work.glob("state/*/*")]
    with pytest.warns(UserWarning, match="model@1 is older than the last request to forget") as caught:
        lexloom.rollback("model", trained.store)
        lexloom.promote("model@1", trained.store)
        lexloom.alias("model@1", "ads", trained.store)
    assert len(caught) == 3


def test_the_functions_work_without_the_trainers_libraries(trained):
    program = """
import sys
sys.modules.update(dict.fromkeys(["prefect", "filelock", "scipy", "rich", "httpx"]))
import lexloom
lexloom.alias("model", "search", "store"), lexloom.promote("model@search", "store")
print(*lexloom.list_versions("model", "store")[0]["aliases"])
"""
    environment = os.environ | {"PREFECT_API_URL": "http://127.0.0.1:1/api"}
    result = subprocess.run([sys.executable, "-c", program], cwd=trained.root, env=environment, capture_output=True)
    assert result.stdout.split() == [b"latest", b"production", b"search"], result.stderr
