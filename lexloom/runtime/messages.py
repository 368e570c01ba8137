"""What an alert says: what happened, why, and the command to run next."""

import shlex
from typing import Protocol, runtime_checkable

from lexloom.runtime.notifying import Message
from lexloom.storage.aliases import ROLLBACK, Move

LONGEST_REASON = 1500  # characters, since chat services refuse long messages


@runtime_checkable
class Release(Protocol):
    """The summary of a run, an import or an extension."""

    name: str
    version: int
    published: bool
    held_back: bool
    reason: str | None


@runtime_checkable
class Receipt(Protocol):
    """The outcome of a request to forget."""

    name: str

    @property
    def run(self) -> Release | None: ...
    @property
    def headline(self) -> str: ...
    @property
    def is_complete(self) -> bool: ...
    @property
    def next_command(self) -> str | None: ...


def _command(line: str, store: str) -> str:
    """The reader has neither the run's folder nor its environment, so each command names the store."""
    return f"{line} --store {shlex.quote(store)}"


def of_move(name: str, move: Move, store: str, reason: str) -> Message:
    """Describe a move of production."""
    label = f"{name}@{move.version}"
    replaced = f" It replaces {name}@{move.previous}." if move.previous not in (None, move.version) else ""
    lines = [f"{label} is in production: {reason}.{replaced}"]
    if move.action == ROLLBACK:
        lines += ["Runs will not replace it until a version is promoted."]
        lines += [f"To end the hold: {_command(f'lexloom promote {label}', store)}"]
        return Message("warning", f"{name} was rolled back to {label}", "\n".join(lines))
    lines += [f"To see it: {_command(f'lexloom show {label}', store)}"]
    if replaced:
        lines += [f"To go back: {_command(f'lexloom rollback {name}', store)}"]
    return Message("success", f"{label} was promoted", "\n".join(lines))


def naming_store(text: str, label: str, store: str) -> str:
    """A reason may give the command that promotes this version, but it knows no store."""
    promote = f"lexloom promote {label}"
    return text.replace(promote, _command(promote, store))


def _held_back(release: Release, store: str) -> str:
    label = f"{release.name}@{release.version}"
    reason = naming_store(release.reason or "", label, store)
    return f"{label} was held back: {reason}\nTo see its gates: {_command(f'lexloom show {label}', store)}"


def of_release(release: Release, move: Move | None, store: str, work: str) -> Message | None:
    """A run has news only if it moved production, or published a version that is held back."""
    if move and getattr(release, "older_versions", None):  # A rollback would bring forgotten text back.
        command = f"{_command(f'lexloom gc {release.name} --keep 0', store)} --work {shlex.quote(work)}"
        body = f"Older versions may still hold forgotten text. To delete them: {command}"
        return Message("warning", f"{release.name}@{release.version} was promoted", body)
    if move:
        return of_move(release.name, move, store, "it passed its gates")
    if not (release.published and release.held_back):
        return None
    label = f"{release.name}@{release.version}"
    advice = f"To put it in production all the same: {_command(f'lexloom promote {label}', store)}"
    return Message("warning", f"{label} was held back", f"{_held_back(release, store)}\n{advice}")


def of_receipt(receipt: Receipt, move: Move | None, store: str, work: str) -> Message | None:
    if (run := receipt.run) is None:
        return None
    if receipt.is_complete:
        # The older versions are gone, so there is nothing to roll back to.
        body = f"{receipt.headline}\n{run.name}@{run.version} is in production.\nTo see it: "
        body += _command(f"lexloom show {run.name}@{run.version}", store)
        return Message("success", f"{run.name}@{run.version} was promoted", body) if move else None
    steps = [
        _command(step, store) + (f" --work {shlex.quote(work)}" if step.startswith("lexloom gc ") else "")
        for step in (receipt.next_command or f"lexloom versions {run.name}").split(" && ")
    ]
    lines = [receipt.headline, *([_held_back(run, store)] if run.held_back else []), f"To finish: {' && '.join(steps)}"]
    return Message("warning", f"{receipt.name} has not yet forgotten the text", "\n".join(lines))


def of_failure(command: str, name: str, reason: str, work: str) -> Message:
    shown = reason if len(reason) <= LONGEST_REASON else f"{reason[:LONGEST_REASON]}…"
    lines = [
        f"lexloom {command} failed for {name}: {shown}",
        "Put that right, and run it again. Finished stages are kept.",
        f"To see the model's runs: {shlex.join(['lexloom', 'runs', name, '--work', work])}",
    ]
    return Message("failure", f"lexloom {command} failed for {name}", "\n".join(lines))
