"""A request to forget rows: what it matches, what it deletes, and its receipt."""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from pydantic import BaseModel
from rich.filesize import decimal

from lexloom.corpus.files import Listing, Sources
from lexloom.corpus.shards import FORGOTTEN, Reading
from lexloom.corpus.snapshots import fetch_tables
from lexloom.errors import InputError, LexloomError
from lexloom.operations.checks import find_corpus
from lexloom.operations.summary import RunSummary
from lexloom.runtime.runner import running
from lexloom.settings import check_resources
from lexloom.storage.aliases import LATEST
from lexloom.storage.cleanup import collect_garbage, work_of
from lexloom.storage.place import Address, draft_folder
from lexloom.storage.registry import Registry
from lexloom.tasks.corpus_summary import some
from lexloom.versions.exclusions import read_exclusions
from lexloom.versions.inheriting import inherit_settings


class Receipt(BaseModel):
    """It never holds the condition, which may name a customer."""

    name: str
    dry_run: bool
    rows: dict[str, int]  # that the condition matches, by source
    versions: list[int]  # that were deleted, or would be
    work_folders: int
    bytes: int
    pinned: dict[str, int]  # the consumers' aliases that keep a version which may hold the text
    production: int | None = None  # its version, if that may still hold the text
    remains: list[str] = []
    run: RunSummary | None = None

    @property
    def held_back(self) -> bool:
        return self.run is not None and self.run.held_back

    @property
    def is_complete(self) -> bool:
        return not (self.dry_run or self.pinned or self.production)

    @property
    def headline(self) -> str:
        rows = f"{sum(self.rows.values()):,} rows"
        if self.dry_run:
            return f"Would forget {rows} of {self.name}. Nothing was changed."
        if self.production:
            return f"Not yet forgotten: production, {self.name}@{self.production}, still holds the text of {rows}."
        if self.pinned:
            return f"Not yet forgotten: the versions pinned by {some(self.pinned)} still hold the text of {rows}."
        return f"Forgot {rows} of {self.name}. Every later run leaves them out."

    @property
    def next_command(self) -> str | None:
        if self.run is None or self.is_complete:
            return None
        new = f"{self.name}@{self.run.version}"
        moves = [f"lexloom promote {new}"] if self.production else []
        moves += [f"lexloom alias {new} {alias}" for alias in self.pinned]
        return " && ".join([*moves, f"lexloom gc {self.name} --keep 0"])

    def lines(self, every_gate: bool = False) -> Iterator[str]:
        yield from self.run.lines(every_gate) if self.run else []
        yield self.headline
        yield f"  rows     {some(f'{count:,} in {source}' for source, count in self.rows.items())}"
        versions = f"the versions {', '.join(map(str, self.versions))} and " if self.versions else ""
        verb = "to go  " if self.dry_run else "deleted"
        yield f"  {verb}  {versions}{self.work_folders:,} work folders, {decimal(self.bytes)} in all"
        for alias, version in self.pinned.items() if self.dry_run else []:  # Otherwise `remains` says so.
            yield f"  pinned   {self.name}@{version} stays for as long as the alias {alias} names it"
        yield from (f"  remains  {sentence}" for sentence in self.remains)
        if self.next_command:
            yield f"To finish: {self.next_command}"


def _matching_rows(listing: Listing) -> dict[str, int]:
    rows, is_any_left = Counter[str](), False
    for source, files in groupby(listing.files, lambda file: file.source):
        if source.exclusions:
            left = sum(map(len, (reading := Reading(list(files))).tables()))
            rows[source.name] += reading.skipped[FORGOTTEN]
        is_any_left = is_any_left or not source.exclusions or left > 0
    if not is_any_left:
        raise InputError("The condition leaves no row to train on, so nothing was changed. Check it.")
    return dict(rows)


def preview(
    corpus: Sources | None, name: str, where: str, store: Address | None, work: Address | None, given: dict[str, Any]
) -> Receipt:
    """Count the rows and list what would go, and change nothing. A request that cannot be meant stops here."""
    registry = Registry(store, name)
    registry.resolve(LATEST)  # A mistyped name must not start a model.
    if not where.strip():
        raise InputError("""Say which rows to forget, as in --where "customer = 'c17'".""")
    listing = find_corpus(corpus, store, work, inherit_settings(given, registry, work), [where])
    is_repeated = where in read_exclusions(registry, work).conditions
    with running(work, check_resources(given)) as runner, draft_folder(runner.cache.drafts) as folder:
        rows = _matching_rows(fetch_tables(listing, folder))
    if not any(rows.values()) and not is_repeated:
        raise InputError(
            "The condition matches no row, so nothing was changed. Check its spelling and letter case. If the rows "
            f"have already left the corpus, run `lexloom refresh --forget` and then `lexloom gc {name} --keep 0`."
        )
    pinned, (folders, size) = registry.pinned(), work_of(work, registry)
    doomed = {each["version"]: each for each in registry.manifests() if each["version"] not in pinned.values()}
    size += sum(file["size"] for manifest in doomed.values() for file in manifest["files"].values())
    return Receipt(
        name=name, dry_run=True, rows=rows, versions=sorted(doomed), work_folders=folders, bytes=size, pinned=pinned
    )


def delete_older_versions(planned: Receipt, run: RunSummary, store: Address | None, work: Address | None) -> Receipt:
    """This follows the run, which has deleted its own work files and given up its lease."""
    registry, garbage = Registry(store, run.name), collect_garbage(store, work, run.name, 0, dry_run=False)
    assert run.forgotten
    production, pinned = registry.production.last().version, registry.pinned()
    # Another run may have begun meanwhile, and gc then leaves the model's versions alone.
    if left := [at for at in registry.versions() if at < run.version and at not in (production, *pinned.values())]:
        raise LexloomError(f"The versions {some(left)} could not be deleted. {' '.join(garbage.remains)}")
    return Receipt(
        name=run.name,
        dry_run=False,
        rows=planned.rows,
        versions=sorted(int(label.rpartition("@")[2]) for label in garbage.versions),
        work_folders=run.forgotten.folders + len(garbage.folders),
        bytes=run.forgotten.bytes + garbage.bytes,
        pinned={alias: at for alias, at in pinned.items() if at < run.version},
        production=production if production and production < run.version else None,
        remains=list(dict.fromkeys([*run.forgotten.remains, *garbage.remains])),
        run=run.model_copy(update={"older_versions": None, "forgotten": None}),
    )
