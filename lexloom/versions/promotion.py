"""Move the aliases after a run, and tell Prefect."""

from typing import NamedTuple

from lexloom.runtime.events import announce
from lexloom.storage.aliases import LATEST, PRODUCTION, ROLLBACK
from lexloom.storage.registry import Registry
from lexloom.storage.versions import FORMAT, Manifest

FORMAT_GATE = "format"


class Outcome(NamedTuple):
    promoted: bool  # whether the version is in production
    held_back: bool = False
    reason: str | None = None  # why it is not in production


def format_gates(registry: Registry) -> list[dict[str, str]]:
    """A failed gate if production has an older format, since its consumers may have a lexloom that reads no other."""
    version = registry.production.last().version
    older = next((each["format"] for each in registry.manifests() if each["version"] == version), FORMAT)
    reason = (
        f"it has format {FORMAT}, which a lexloom that only reads production's format {older} refuses to load. "
        "Upgrade lexloom in all the model's consumers first"
    )
    return [{"name": FORMAT_GATE, "status": "fail", "reason": reason}] if older < FORMAT else []


def settle(registry: Registry, manifest: Manifest, promote: bool) -> Outcome:
    """Also for a version that was published earlier, whose run may have died before this step."""
    version, last = manifest["version"], registry.production.last()
    announce(registry, LATEST, registry.latest.advance(version))
    if last.version == version:
        return Outcome(True)
    if failed := [f"{gate['name']} ({gate['reason']})" for gate in manifest["gates"] if gate["status"] == "fail"]:
        reason = f"it failed {'; '.join(failed)}"
        if any(gate["name"] == FORMAT_GATE for gate in manifest["gates"]):
            reason += f". Once they are upgraded, run: lexloom promote {registry.name}@{version}"
        return Outcome(False, True, reason)
    if not promote:
        return Outcome(False, False, "it is a candidate")
    if last.action == ROLLBACK:
        return Outcome(False, True, f"production is held at version {last.version} since a rollback")
    if any(move.version == version for move in registry.production.history()):
        return Outcome(False, False, f"version {last.version} has replaced it")
    if last.version == manifest["compared_with"] and (move := registry.production.move(last, version, "publish")):
        announce(registry, PRODUCTION, move)
        return Outcome(True)
    return Outcome(False, True, "production is no longer the version that it was aligned and gated against")
