import io
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import pytest

import lexloom
from lexloom.model.history import first_version
from lexloom.storage.cache import Cache
from lexloom.storage.cleanup import bytes_freed
from lexloom.storage.digests import file_digests
from lexloom.storage.place import Place
from lexloom.storage.registry import Registry
from lexloom.storage.versions import FORMAT, damaged_files, read_manifest

from support.corpora import TOPIC_OF, WORDS, topic_purity


def test_racing_publishers_get_their_own_numbers(tmp_path):
    def publish(writer):
        (tmp_path / str(writer)).write_text(str(writer))
        registry = Registry(tmp_path / "store", "model")
        version = registry.publish({"data": tmp_path / str(writer)}, {})["version"]
        registry.latest.advance(version)
        return version

    with ThreadPoolExecutor(8) as pool:
        versions = list(pool.map(publish, range(16)))
    assert sorted(versions) == list(range(1, 17))
    assert [(tmp_path / f"store/model/versions/{v}/data").read_text() for v in versions] == list(map(str, range(16)))
    assert Registry(tmp_path / "store", "model").latest.last().version == 16


@pytest.mark.parametrize("protocol", ["file", "memory"])
def test_the_first_writer_of_a_cache_entry_wins(tmp_path, protocol):
    cache = Cache(Place.at(f"{protocol}://{tmp_path}/cache"), tmp_path / "mirror")

    def slow(out):
        cache.build("stage/key", lambda out: {"size": (out / "data").write_text("first")})
        return {"size": (out / "data").write_text("second")}

    ref = cache.build("stage/key", slow)
    assert (ref.facts, cache.fetch(ref / "data").read_text()) == ({"size": 5}, "first")


def test_a_failed_stage_leaves_nothing(tmp_path):
    cache = Cache(Place.at(tmp_path), tmp_path)
    with pytest.raises(ZeroDivisionError):
        cache.build("stage/key", lambda out: (out / "data").write_text("half") / 0)
    assert cache.find("stage/key") is None and not list((tmp_path / "drafts").iterdir())


@pytest.mark.parametrize(("age", "stamp", "reads"), [(60, "a", 1), (60, "b", 2), (-60, "a", 2)])
def test_a_file_is_read_again_only_if_it_may_have_changed(tmp_path, age, stamp, reads):
    opened = []
    file = SimpleNamespace(path="f", stamp="a", modified=time.time() - age)
    file.open = lambda: opened.append(1) or io.BytesIO(b"text")
    first = file_digests([file], Place.at(tmp_path / "memory.json"))
    file.stamp = stamp
    assert file_digests([file], Place.at(tmp_path / "memory.json")) == first
    assert len(opened) == reads


def test_a_version_of_each_stored_format_still_opens():
    """Never regenerate these. A new format adds a store beside them, made from `corpora.write_corpus`."""
    stores = sorted((Path(__file__).parents[1] / "stored").iterdir())
    assert [store.name for store in stores] == [f"format-{number + 1}" for number in range(FORMAT)]
    for name in "phrases", "quantized":
        model = lexloom.load(name, stores[1])
        assert model.is_phrase("stainless steel")
        assert TOPIC_OF[model.neighbors("stainless steel", phrases=False, k=3)[2][0]] == "metal"
    for folder in (folder for store in stores for folder in store.iterdir()):
        model = lexloom.load(folder.name, folder.parent)
        assert (
            damaged_files(Place.at(model.folder), read_manifest(Place.at(model.folder))) == []
            and topic_purity(model) > 0.95
        )
        about_metal = " ".join(WORDS["metal"][:8])
        found = [model.embed("metalish"), model.induce(f"{about_metal} ___"), model.encode(about_metal)]
        assert [TOPIC_OF[model.nearest(vector, 1)[0][0]] for vector in found] == ["metal"] * 3
        assert model.projection(2).shape == (12, 2) and model.vocabulary["word"].to_list() == model.words
        assert topic_purity(first_version(model)) > 0.95


def test_a_linked_file_is_freed_once_and_only_with_its_last_link(tmp_path):
    for name in "ab":
        (tmp_path / name).mkdir()
    (tmp_path / "a/file").write_bytes(b"12345")
    (tmp_path / "b/file").hardlink_to(tmp_path / "a/file")
    a, b = (Place.at(tmp_path / name) for name in "ab")
    assert (bytes_freed([a]), bytes_freed([a, b])) == (0, 5)
