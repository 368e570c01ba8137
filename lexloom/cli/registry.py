"""Commands that list, check, move and delete versions."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from lexloom.cli.alerting import given_alert_url
from lexloom.cli.options import AsJson, Assignments, Config, Model, ModelName, Store, Work, print_json
from lexloom.cli.process import quiet_prefect
from lexloom.errors import LexloomError

if TYPE_CHECKING:
    from lexloom.operations.aliasing import AliasMove


def versions(name: ModelName, store: Store = None, as_json: AsJson = False) -> None:
    """List a model's versions."""
    from lexloom.operations.aliasing import list_versions
    from lexloom.storage.aliases import ROLLBACK
    from lexloom.storage.registry import Registry

    listed = list_versions(name, store)
    if as_json:
        return print_json(listed)
    print(f"{'':>7}  {'created (UTC)':<16}  {'space':<12}  {'words':>9}  {'tokens':>13}  parent  status")
    for row in listed:
        if "unreadable" in row:
            print(f"{row['version']:>7}  damaged, or of a newer format  {', '.join(row['aliases'])}")
            continue
        notes = row["aliases"] + ([f"failed {', '.join(row['failed_gates'])}"] if row["failed_gates"] else [])
        sizes = f"{row['words']:>9,}  {row['tokens'] or 0:>13,}  {row['parent'] or '-':>6}"
        print(
            f"{row['version']:>7}  {row['created'][:16].replace('T', ' ')}  {row['space']}  {sizes}  {', '.join(notes)}"
        )
    if Registry(store, name).production.last().action == ROLLBACK:
        print("Production is held since a rollback. Promote a version to release it.")
    return None


def show(model: Model, store: Store = None, as_json: AsJson = False) -> None:
    """Show a version's size, settings, scores and gates."""
    from lexloom.storage.registry import locate

    folder, stored = locate(model, store)
    if as_json:
        return print_json(stored | {"path": str(folder)})
    from lexloom.model.differences import unusual_settings
    from lexloom.model.folder import REPORT
    from lexloom.operations.describing import describe_size, gate_lines, score_lines
    from lexloom.versions.catalog import inherited_settings
    from lexloom.versions.manifest import Manifest

    manifest = Manifest.from_json(stored)
    corpus = f", from {manifest.tokens:,} tokens" if manifest.tokens else ""
    start = f"by continuing from version {manifest.parent}" if manifest.parent else "from scratch"
    print(
        f"{manifest.label}, published {manifest.created[:16].replace('T', ' ')} UTC",
        f"  size     {describe_size(manifest.words, manifest.phrases, manifest.dim)}{corpus}",
        f"  space    {manifest.space}",
        f"  imported {manifest.imported.file}" if manifest.imported else f"  trained  {start}",
        f"  settings {unusual_settings(inherited_settings(manifest)) or 'the defaults'}",
        *score_lines(manifest.metrics),
        *gate_lines(manifest.gates),
        f"  version  {folder}",
        f"  report   {folder}/{REPORT}",
        sep="\n",
    )
    return None


def verify(model: Model, store: Store = None, as_json: AsJson = False) -> None:
    """Check a version's files against their checksums."""
    from lexloom.storage.registry import locate
    from lexloom.storage.versions import damaged_files

    folder, manifest = locate(model, store)
    damaged, label = damaged_files(folder, manifest), f"{manifest['name']}@{manifest['version']}"
    if as_json:
        print_json({"name": manifest["name"], "version": manifest["version"], "ok": not damaged, "damaged": damaged})
    if damaged:
        raise LexloomError(f"{label} is damaged: {', '.join(damaged)} in {folder}. Restore it, or use another version.")
    if not as_json:
        print(f"{label} is whole: {len(manifest['files'])} files match their checksums.")


def _report(move: "AliasMove", as_json: bool, note: str = "") -> None:
    if as_json:
        print_json(asdict(move))
    else:
        print(move.headline + note)


def promote(
    model: Model, store: Store = None, config: Config = None, assignments: Assignments = None, as_json: AsJson = False
) -> None:
    """Put a version in production, even if it failed a gate.

    After a rollback, this also lets runs replace production again.
    """
    from lexloom.operations import aliasing

    quiet_prefect()
    move = aliasing.promote(model, store, alert_url=given_alert_url(config, assignments))
    note = f" It already was, and is not held. For the newest: {move.name}@latest"
    _report(move, as_json, note if move.previous == move.version else "")


def rollback(
    name: ModelName,
    to: Annotated[int | None, Option(help="The version to go back to. [default: the one before]")] = None,
    store: Store = None,
    config: Config = None,
    assignments: Assignments = None,
    as_json: AsJson = False,
) -> None:
    """Put the previous version back in production.

    No run replaces it until you promote a version.
    """
    from lexloom.operations import aliasing

    quiet_prefect()
    move = aliasing.rollback(name, store, to=to, alert_url=given_alert_url(config, assignments))
    _report(move, as_json, " Runs will not replace it until you promote a version.")


def alias(
    model: Model,
    alias: Annotated[str, Argument(metavar="ALIAS", help="A consumer's own name for the version, such as search.")],
    delete: Annotated[bool, Option("--delete", help="Delete the alias of the model NAME.")] = False,
    store: Store = None,
    as_json: AsJson = False,
) -> None:
    """Pin a version under an alias of your own.

    A consumer loads it as NAME@ALIAS, and gc keeps it. An alias that already exists is moved.
    """
    from lexloom.operations import aliasing

    quiet_prefect()
    _report((aliasing.delete_alias if delete else aliasing.alias)(model, alias, store), as_json)


def gc(
    name: Annotated[str | None, Argument(metavar="NAME", help="One model. [default: all]")] = None,
    keep: Annotated[
        int | None, Option(min=0, help="Also delete versions, except aliased ones and this many of the newest.")
    ] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Only say what would be deleted.")] = False,
    store: Store = None,
    work: Work = None,
    as_json: AsJson = False,
) -> None:
    """Delete unused work files and, with --keep, old versions.

    It keeps what the latest version, production and runs in progress need.
    """
    from lexloom.storage.cleanup import collect_garbage

    found = collect_garbage(store, work, name, keep, dry_run)
    if as_json:
        return print_json(found._asdict() | {"dry_run": dry_run})
    versions = f", and the versions {', '.join(found.versions)}" if found.versions else ""
    verb = "Would delete" if dry_run else "Deleted"
    print(f"{verb} {len(found.folders)} work folders{versions}: {found.bytes / 1e6:,.1f} MB.")
    for sentence in found.remains:
        print(sentence)
    return None
