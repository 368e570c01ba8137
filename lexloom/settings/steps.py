"""A team's own functions, as settings."""

import hashlib
import inspect
import json
import marshal
import re
import runpy
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from types import FunctionType, MethodType, ModuleType
from typing import Annotated, Any

from pydantic import PlainSerializer, PlainValidator

from lexloom.errors import InputError, LexloomError

STEP_KEYS = "steps.filters", "steps.gates"
DEPTH = 6  # of nested values. It reaches a helper's helper, and stops short of walking a whole library.


def _file_digest(named: Any) -> str | None:
    """Give a digest of the file that defines a module, class or function, if there is one."""
    with suppress(OSError, TypeError):
        return hashlib.sha256(Path(inspect.getfile(named)).read_bytes()).hexdigest()
    return None


def _described(value: Any, seen: frozenset[int] = frozenset()) -> Any:
    """Describe what a step depends on as JSON, with no memory address, which would differ in every process."""
    if id(value) in seen:
        return None
    inner = partial(_described, seen=seen | {id(value)})
    match value:
        case None | str() | int() | float():
            return value
        case list() | tuple():
            return list(map(inner, value))
        case set() | frozenset():
            return sorted(map(repr, value))
        case dict():
            return [[repr(key), inner(part)] for key, part in value.items()]
        case re.Pattern():
            return [repr(value.pattern), value.flags]
        case partial():
            return inner([value.func, value.args, value.keywords])
        case MethodType():
            return inner([value.__func__, value.__self__])
        case FunctionType():
            return [_file_digest(value), _source(value), inner(_named_by(value, len(seen) < DEPTH))]
        case ModuleType() | type():
            return [value.__name__, _file_digest(value)]
    if wrapped := getattr(value, "__wrapped__", None):
        return inner(wrapped)
    state = inner(getattr(value, "__dict__", None)) if len(seen) < DEPTH else None
    return [inner(type(value)), re.sub(r" at 0x\w+", "", repr(value)), state]


def _source(function: FunctionType) -> str:
    with suppress(OSError):
        return inspect.getsource(function)
    return marshal.dumps(function.__code__, 2).hex()  # A function from an interactive shell has only this.


def _named_by(function: FunctionType, with_globals: bool) -> list[Any]:
    codes, names = [function.__code__], set[str]()
    for code in codes:  # A generator expression has code, and names, of its own.
        codes += filter(inspect.iscode, code.co_consts)
        names.update(code.co_names)
    used = {name: function.__globals__[name] for name in sorted(names & function.__globals__.keys()) if with_globals}
    return [function.__defaults__, function.__kwdefaults__, inspect.getclosurevars(function).nonlocals, used]


class Step:
    """A function with its name and a digest of its source. `reference` finds it again from a config file."""

    def __init__(self, function: Callable[..., Any], reference: str | None = None) -> None:
        self.function, self.reference = function, reference
        inner = function.func if isinstance(function, partial) else function
        self.name = getattr(inner, "__name__", type(inner).__name__).strip("<>")
        code = json.dumps(_described(function))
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
