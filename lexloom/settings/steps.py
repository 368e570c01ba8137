"""A team's own functions, as settings."""

import hashlib
import inspect
import json
import marshal
import runpy
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from typing import Annotated, Any

from pydantic import PlainSerializer, PlainValidator

from lexloom.errors import InputError, LexloomError

STEP_KEYS = "steps.filters", "steps.gates"


def _plain(value: Any) -> Any:
    """Stand in for what JSON lacks, without the memory address that would differ in every process."""
    if isinstance(value, set | frozenset):
        return sorted(map(repr, value))
    return type(value).__qualname__ if " at 0x" in repr(value) else repr(value)


def _code_of(function: Any, seen: frozenset[Any] = frozenset()) -> Any:
    """Give what decides a function's result: its source, and the values and other functions that it names."""
    if isinstance(function, partial):
        return [_code_of(function.func), function.args, function.keywords]
    if not inspect.isfunction(function):
        owner = getattr(function, "__self__", function)
        call = getattr(function, "__func__", type(function).__call__)
        return [_code_of(call) if inspect.isfunction(call) else repr(function), repr(getattr(owner, "__dict__", ""))]
    source = marshal.dumps(function.__code__, 2).hex()  # A function from an interactive shell has only this.
    with suppress(OSError):
        source = inspect.getsource(function)
    named, values = inspect.getclosurevars(function), dict[str, Any]()
    codes, names = [function.__code__], set[str]()
    for code in codes:  # A generator expression has code, and names, of its own.
        codes += filter(inspect.iscode, code.co_consts)
        names.update(code.co_names)
    used = {name: function.__globals__[name] for name in sorted(names & function.__globals__.keys())}
    for name, value in {**used, **named.nonlocals}.items():
        if not inspect.isfunction(value):
            values[name] = name if inspect.ismodule(value) else value
        elif value.__globals__ is not function.__globals__:
            values[name] = _source_file_digest(value)
        elif value not in seen:
            values[name] = _code_of(value, seen | {function, value})
    return [source, function.__defaults__, function.__kwdefaults__, values]


def _source_file_digest(function: Callable[..., Any]) -> str:
    file = Path(function.__code__.co_filename)
    return hashlib.sha256(file.read_bytes()).hexdigest() if file.is_file() else function.__qualname__


class Step:
    """A function with its name and a digest of its source. `reference` finds it again from a config file."""

    def __init__(self, function: Callable[..., Any], reference: str | None = None) -> None:
        self.function, self.reference = function, reference
        inner = function.func if isinstance(function, partial) else function
        self.name = getattr(inner, "__name__", type(inner).__name__).strip("<>")
        code = json.dumps(_code_of(function), default=_plain, skipkeys=True)
        self.digest = hashlib.sha256(code.encode()).hexdigest()[:12]

    def __repr__(self) -> str:
        return f"{self.name}@{self.digest}"

    def keeps(self, text: str) -> bool:
        """Call a filter. One that forgets to return would otherwise remove every document."""
        try:
            verdict = self.function(text)
        except Exception as error:
            raise LexloomError(f"The filter {self.name} failed with {type(error).__name__}: {error}") from error
        if verdict is None or isinstance(verdict, str):
            raise InputError(f"The filter {self.name} must return True to keep a document, or False to remove it.")
        return bool(verdict)


def name_of_step(published: str) -> str:
    return published.rpartition("@")[0]


def load_step(reference: object, config: Path) -> Step:
    """Import `package.module:function`, or `file.py:function` from the config file's folder."""
    place, _, name = str(reference).rpartition(":")
    if not place:
        raise InputError(f'{config}: {reference!r} names no function. Write "rules.py:name" or "package.module:name".')
    try:
        if place.endswith(".py"):
            file = (config.parent / Path(place).expanduser()).absolute()
            function, reference = runpy.run_path(str(file))[name], f"{file}:{name}"
        else:
            function = resolve_name(str(reference))
    except Exception as error:  # The team's module may raise anything.
        raise InputError(f"{config}: cannot load {reference} ({type(error).__name__}: {error}).") from None
    if not callable(function):
        raise InputError(f"{config}: {reference} is not a function.")
    return Step(function, str(reference))


def _as_steps(given: object) -> tuple[Step, ...]:
    entries: Any = given if isinstance(given, list | tuple) else [given]
    if not all(callable(entry) or isinstance(entry, Step) for entry in entries):
        raise ValueError("a function can come only from Python, or from a config file that the run itself reads")
    steps = tuple(entry if isinstance(entry, Step) else Step(entry) for entry in entries)
    if len({step.name for step in steps}) < len(steps):
        raise ValueError("each function needs a name of its own, by which it is reported")
    return steps


def _serialised(steps: tuple[Step, ...], info: Any) -> Any:
    return list(map(repr, steps)) if info.mode == "json" else steps


Steps = Annotated[tuple[Any, ...], PlainValidator(_as_steps), PlainSerializer(_serialised)]
