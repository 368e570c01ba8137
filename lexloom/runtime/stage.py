"""One decorator gives every stage its cache and its Prefect task."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, cached_property, partial
from importlib.metadata import version
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, NamedTuple

from pydantic import BaseModel

from lexloom.storage.cache import Cache, Ref, digest_of
from lexloom.storage.checkpoint import Checkpoint

if TYPE_CHECKING:
    pass

Facts = dict[str, Any]
_library_version = cache(version)


class Keyed(NamedTuple):
    """An argument for which something else stands in the cache key: a file's content for its path, say."""

    value: Any
    key: Any


def unkeyed(value: Any) -> Keyed:
    """An argument that cannot change the output."""
    return Keyed(value, None)


def _keyed(value: Any) -> Any:
    match value:
        case Keyed():
            return _keyed(value.key)
        case Ref():
            return value.digest
        case BaseModel():
            return value.model_dump(mode="json")
        case list() | tuple():
            return [_keyed(element) for element in value]
    return value


def _resolved(value: Any, stage_cache: Cache) -> Any:
    match value:
        case Keyed():
            return value.value
        case Ref():
            return stage_cache.fetch(value)
        case list():
            return [_resolved(element, stage_cache) for element in value]
    return value


@dataclass(frozen=True)
class Stage:
    name: str
    version: int
    libraries: tuple[str, ...]
    resumable: bool
    per_shard: bool
    work: Callable[..., Facts]

    def __reduce__(self) -> tuple[Any, ...]:
        """By name, for a Dask worker, which has the same code."""
        return resolve_name, (f"{self.work.__module__}:{self.work.__name__}",)

    @cached_property
    def identity(self) -> list[Any]:
        return [self.name, self.version, {library: _library_version(library) for library in self.libraries}]

    def run(self, arguments: Mapping[str, Any], stage_cache: Cache) -> tuple[Ref, bool]:
        """The output for these arguments, and whether it was cached."""
        key = digest_of([self.identity, {name: _keyed(value) for name, value in arguments.items()}])
        entry, checkpoint = f"cache/{self.name}/{key}", Checkpoint(stage_cache, key)
        stage_cache.on_use(entry)
        if found := stage_cache.find(entry):
            return found, True
        resolved = {name: _resolved(value, stage_cache) for name, value in arguments.items()}
        if not self.resumable:
            return stage_cache.build(entry, partial(self.work, **resolved)), False
        built = stage_cache.build(entry, partial(self.work, checkpoint=checkpoint, **resolved))
        checkpoint.clear()
        return built, False


def stage(
    name: str, version: int, libraries: tuple[str, ...] = (), resumable: bool = False, per_shard: bool = False
) -> Callable[[Callable[..., Facts]], Stage]:
    """Make a stage of a function that fills the folder `out` and returns a few facts about it.

    Its arguments are its cache key, so pass only the settings that it reads. A `Ref` arrives as a local
    path. Raise `version` whenever the output changes, and list the `libraries` that decide it. A
    `resumable` stage is also given a `checkpoint`, and one that is `per_shard` may run on a cluster.
    """
    return lambda work: Stage(name, version, libraries, resumable, per_shard, work)
