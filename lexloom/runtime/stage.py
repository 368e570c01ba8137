"""The `stage` decorator, which gives a function its cache and its Prefect task, and keeps its signature."""

from collections.abc import Callable, Iterable, Sized
from dataclasses import asdict, dataclass, fields, is_dataclass, replace
from functools import cache, cached_property, singledispatch
from importlib.metadata import version as library_version
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Concatenate, Self, get_type_hints

from pydantic import BaseModel

from lexloom._utils.records import from_json
from lexloom.runtime.runner import current_cache, current_runner, using_cache
from lexloom.runtime.watching import Size
from lexloom.settings import Settings
from lexloom.settings.effects import key_for_stage, settings_for_stage
from lexloom.storage.cache import Cache, Ref, digest_of
from lexloom.storage.checkpoint import Checkpoint

STAGES: dict[str, "Stage[..., Any]"] = {}
_library_version = cache(library_version)


@dataclass(frozen=True)
class Context:
    """What a stage gets from the run. None of it is part of the stage's cache key."""

    out: Path  # the folder to fill
    threads: int
    room: float  # the bytes of counts that may stay in memory
    checkpoint: Checkpoint


@dataclass(frozen=True)
class Output[Facts]:
    """A stage's folder in the cache, and the facts that the stage returned."""

    ref: Ref
    facts: Facts

    def __truediv__(self, name: object) -> "Output[None]":
        """One file or folder of it. A stage that takes only this is reused when the rest changes."""
        return Output(self.ref / name, None)

    def only(self, is_wanted: Callable[[str], bool]) -> Self:
        """Some of its files, by name. A stage that takes these is reused when the others change."""
        files = {name: digest for name, digest in self.ref.files.items() if is_wanted(name)}
        return replace(self, ref=replace(self.ref, files=files))

    @property
    def path(self) -> Path:
        """A local one. From a remote work folder, the files are fetched at the first use."""
        return current_cache().fetch(self.ref)


@singledispatch
def cache_key(value: Any) -> Any:
    """What stands for an argument in a stage's key, as JSON. Register other types with `cache_key.register`."""
    match value:
        case Output():
            return [value.ref.digest, cache_key(value.facts)]
        case BaseModel():
            return value.model_dump(mode="json")
        case list() | tuple():
            return list(map(cache_key, value))
        case dict():
            return {key: cache_key(part) for key, part in value.items()}
    return [cache_key(getattr(value, field.name)) for field in fields(value)] if is_dataclass(value) else value


def _size(value: Any) -> Size:
    """An input tells its own size, or its facts do. A model's is its words."""
    if isinstance(value, list):
        return Size.total(map(_size, value))
    own = getattr(value.facts if isinstance(value, Output) else value, "size", None)
    return own or (Size(len(value), "words") if isinstance(value, Sized) else Size(1, "tasks"))


@dataclass(frozen=True)
class Stage[**Arguments, Facts]:
    function: Callable[Concatenate[Context, Arguments], Facts]
    name: str
    version: int
    libraries: tuple[str, ...]
    per_shard: bool
    varies_with_threads: bool
    resumable: bool
    size: Callable[..., Size] | None

    def __call__(self, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Output[Facts]:
        """Run it, or find its output in the cache."""
        return run_all([self.call(*args, **kwargs)])[0]

    def call(self, *args: Arguments.args, **kwargs: Arguments.kwargs) -> "Call[Facts]":
        """One of several calls for `run_all` to run side by side."""
        return Call(self, args, kwargs, self.size(*args, **kwargs) if self.size else _size(args[0]))

    def __reduce__(self) -> tuple[Any, ...]:
        """By name, for a Dask worker, which has the same code."""
        return resolve_name, (f"{self.function.__module__}:{self.function.__name__}",)

    @cached_property
    def identity(self) -> list[Any]:
        return [self.name, self.version, {library: _library_version(library) for library in self.libraries}]

    @cached_property
    def facts_type(self) -> Any:
        return get_type_hints(self.function)["return"]


@dataclass(frozen=True)
class Call[Facts]:
    stage: Stage[..., Facts]
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    size: Size
    threads: int = 1
    room: float = 0

    def _key(self) -> str:
        def key_of(value: Any) -> Any:
            return key_for_stage(value, self.stage.name) if isinstance(value, Settings) else cache_key(value)

        arguments = list(map(key_of, self.args)), {name: key_of(value) for name, value in self.kwargs.items()}
        return digest_of([self.stage.identity, arguments, self.stage.varies_with_threads and self.threads == 1])

    def _fill(self, context: Context) -> dict[str, Any]:
        def given(value: Any) -> Any:
            return settings_for_stage(value, self.stage.name) if isinstance(value, Settings) else value

        named = {name: given(value) for name, value in self.kwargs.items()}
        facts: Any = self.stage.function(context, *map(given, self.args), **named)
        return {} if facts is None else asdict(facts)

    def run(self, stage_cache: Cache) -> tuple[Output[Facts], bool]:
        """The output, and whether it was cached. Finding the key may read files, so it is retried along with this."""
        with using_cache(stage_cache):
            key = self._key()
            entry, checkpoint = f"cache/{self.stage.name}/{key}", Checkpoint(stage_cache, key)
            stage_cache.on_use(entry)
            found = stage_cache.find(entry)
            ref = found or stage_cache.build(
                entry, lambda out: self._fill(Context(out, self.threads, self.room, checkpoint))
            )
            if not found and self.stage.resumable:
                checkpoint.clear()
        return Output(ref, from_json(self.stage.facts_type, ref.facts or None)), bool(found)


def run_all[Facts](calls: Iterable[Call[Facts]]) -> list[Output[Facts]]:
    """Run calls of one stage side by side. One that is much of the work gets as much of the threads."""
    calls, runner = list(calls), current_runner()
    whole = sum(call.size.amount for call in calls)
    shares = [call.size.amount / whole if whole else 1 for call in calls]
    calls = [
        replace(call, threads=max(round(runner.threads * share), 1), room=runner.room)
        for call, share in zip(calls, shares, strict=True)
    ]
    stage = calls[0].stage
    outputs = runner.run_cached(stage.name, [(call.size, call.run) for call in calls], stage.per_shard)
    for output in outputs:
        runner.log.note(output.ref.entry)  # a cluster's worker cannot
    return outputs


def stage[**Arguments, Facts](
    name: str,
    version: int,
    libraries: tuple[str, ...] = (),
    per_shard: bool = False,
    varies_with_threads: bool = False,
    resumable: bool = False,
    size: Callable[..., Size] | None = None,
) -> Callable[[Callable[Concatenate[Context, Arguments], Facts]], Stage[Arguments, Facts]]:
    """Make a stage of a function that fills `context.out`, and returns a dataclass of facts about it or None.

    Its arguments are its cache key. Of `Settings`, it sees only the fields that declare `Reaches` for its name.
    Raise `version` whenever its output changes, and list the `libraries` that decide it. A stage that is `per_shard`
    may run on a cluster. One that `varies_with_threads` is repeatable only on one thread, and one that is `resumable`
    saves to `context.checkpoint`. Its progress bar measures the first argument, unless `size` gives another measure.
    """

    def decorate(function: Callable[Concatenate[Context, Arguments], Facts]) -> Stage[Arguments, Facts]:
        made = Stage(function, name, version, libraries, per_shard, varies_with_threads, resumable, size)
        STAGES[name] = made
        return made

    return decorate
