"""Whether a published version goes into production."""

from collections.abc import Callable
from typing import NamedTuple

from lexloom.storage.aliases import LATEST, PRODUCTION, ROLLBACK, Move
from lexloom.storage.registry import Registry
from lexloom.storage.versions import FORMAT
from lexloom.versions.manifest import Gate, Manifest

FORMAT_GATE = "format"


class Outcome(NamedTuple):
    promoted: bool  # whether the version is in production
    held_back: bool = False
    reason: str | None = None  # why it is not in production


def format_gates(production: Manifest | None) -> list[Gate]:
    """A failed gate if production has an older format, since its consumers may have a lexloom that reads no other."""
    if production is None or production.format == FORMAT:
        return []
    reason = (
        f"it has format {FORMAT}, which a lexloom that only reads production's format {production.format} refuses to "
        "load. Upgrade lexloom in all the model's consumers first"
    )
    return [Gate(FORMAT_GATE, "fail", reason)]


def _failure(manifest: Manifest) -> str:
    reason = "it failed " + "; ".join(f"{gate.name} ({gate.reason})" for gate in manifest.failed_gates)
    names = {gate.name for gate in manifest.failed_gates}
    if FORMAT_GATE in names:
        reason += f". Once they are upgraded, run: lexloom promote {manifest.label}"
    elif names <= {"space", "consumers"}:
        reason += f". Once its consumers are ready to be fitted again, run: lexloom promote {manifest.label}"
    return reason


def move_aliases(
    registry: Registry, manifest: Manifest, promote: bool, announce: Callable[[Registry, str, Move | None], None]
) -> Outcome:
    """This is also done for a version that was published earlier, whose run may have died before this step."""
    version, last = manifest.version, registry.production.last()
    announce(registry, LATEST, registry.latest.advance(version))
    if last.version == version:
        return Outcome(True)
    if manifest.failed_gates:
        return Outcome(False, True, _failure(manifest))
    if not promote:
        return Outcome(False, False, "it is a candidate")
    if last.action == ROLLBACK:
        return Outcome(False, True, f"production is held at version {last.version} since a rollback")
    if any(move.version == version for move in registry.production.history()):
        return Outcome(False, False, f"version {last.version} has replaced it")
    if last.version == manifest.compared_with and (move := registry.production.move(last, version, "publish")):
        announce(registry, PRODUCTION, move)
        return Outcome(True)
    return Outcome(False, True, "production is no longer the version that it was aligned and gated against")
