"""Decide when to send an alert, and where. A run sends at most one, however many layers see how it ended."""

import inspect
import os
import tomllib
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lexloom._utils.redaction import describe_error, redact
from lexloom.runtime import messages
from lexloom.runtime.notifying import Message, notify
from lexloom.storage.aliases import Move
from lexloom.storage.place import lasting_address, store_address, work_address

URL_KEY, URL_VARIABLE = "alert_url", "LEXLOOM_ALERT_URL"
_PRIVATE_KEYS = URL_KEY, "where", "query"


def unchecked_settings(settings: object) -> Mapping[str, Any]:
    """Read a mapping or a TOML file without judging it, since a fault in the settings must be reported too."""
    if isinstance(settings, str | Path):
        try:
            return tomllib.loads(Path(settings).read_text(encoding="utf-8-sig"))
        except (OSError, ValueError):
            return {}
    return settings if isinstance(settings, Mapping) else {}


def send(message: Message | None, url: object = None) -> None:
    """The environment's URL applies unless one is given. An empty one turns alerts off."""
    if message and (chosen := url if isinstance(url, str) else os.environ.get(URL_VARIABLE)):
        notify(chosen, message)


def _private_values(value: object, key: str = "") -> Iterator[str]:
    if isinstance(value, Mapping):
        for inner, part in value.items():
            yield from _private_values(part, str(inner))
    elif isinstance(value, list) and key == "sources":
        for part in value:
            yield from _private_values(part)
    elif isinstance(value, str) and value.strip() and key.rpartition(".")[2] in _PRIVATE_KEYS:
        yield value


def _shown(address: str) -> str:
    return lasting_address(redact(address))


@dataclass
class _Progress:
    """What the layers around one run share."""

    is_reported: bool = False
    promotion: Move | None = None


@dataclass(frozen=True)
class _Run:
    command: str
    name: str
    arguments: Mapping[str, Any]
    progress: _Progress

    def path(self, key: str) -> str | None:
        given = self.arguments.get(key)  # In a team's flow this may be a future, until the run has begun.
        return os.fspath(given) if isinstance(given, str | os.PathLike) else None

    def report(self, message: Message | None) -> None:
        if not self.progress.is_reported and not self.arguments.get("dry_run"):
            self.progress.is_reported = True
            send(message, self.arguments["settings"].get(URL_KEY))


_run: ContextVar[_Run | None] = ContextVar("alerting", default=None)


@contextmanager
def alerting(command: str, arguments: Mapping[str, Any]) -> Iterator[None]:
    """Report an error that ends this block. `arguments` are a flow's, and work with no model's `name` sends nothing."""
    outer, name = _run.get(), arguments.get("name")
    # The settings are read now, since the file may be gone or broken by the time the run fails.
    arguments = {**arguments, "settings": unchecked_settings(arguments.get("settings"))}
    progress = outer.progress if outer and outer.name == name else _Progress()
    token = _run.set(_Run(command, name, arguments, progress) if isinstance(name, str) else None)
    try:
        yield
    except Exception as error:
        report_failure(describe_error(error))
        raise
    finally:
        _run.reset(token)


def alerting_call(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> AbstractContextManager[None]:
    """Do as `alerting` does, for a call of a flow's function."""
    # Wrong arguments must fail in the call itself, so they are not bound strictly.
    arguments = dict(zip(inspect.signature(function).parameters, args, strict=False)) | kwargs
    return alerting(function.__name__, arguments)


def note_promotion(name: str, move: Move) -> None:
    """A summary says whether its version is in production, but not whether this run put it there."""
    if (run := _run.get()) and run.name == name:
        run.progress.promotion = move


def report_failure(reason: str) -> None:
    if run := _run.get():
        for value in sorted(_private_values(run.arguments), key=len, reverse=True):  # A condition may name a customer.
            reason = reason.replace(repr(value), "…").replace(value, "…")
        run.report(messages.of_failure(run.command, run.name, reason, _shown(work_address(run.path("work")))))


def report_outcome(summary: object) -> None:
    if run := _run.get():
        store, work = _shown(store_address(run.path("store"))), _shown(work_address(run.path("work")))
        if isinstance(summary, messages.Receipt):
            run.report(messages.of_receipt(summary, run.progress.promotion, store, work))
        elif isinstance(summary, messages.Release):
            run.report(messages.of_release(summary, run.progress.promotion, store, work))
