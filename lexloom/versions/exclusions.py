"""The conditions that name the rows a model must forget. They hold for every later run."""

from typing import NamedTuple

from lexloom.errors import InputError
from lexloom.storage.place import Address, Place, work_address
from lexloom.storage.private_lists import EXCLUSIONS, PrivateList
from lexloom.storage.registry import Registry
from lexloom.versions.catalog import manifests

EVERY_CONDITION = "*"


class Exclusions(NamedTuple):
    conditions: list[str]
    id: str | None  # for the manifest


def _list_of(registry: Registry, work: Address | None) -> tuple[PrivateList, str | None]:
    """Give the list and its id. If a store was copied without its notices, the newest version still names the list."""
    records = PrivateList(registry.store, Place.at(work_address(work)), registry.name, EXCLUSIONS)
    if records.last.number:
        return records, records.last.id
    trained = (each.exclusions for each in manifests(registry) if not (each.extends or each.imported))
    return records, next(trained, None)


def read_exclusions(registry: Registry, work: Address | None) -> Exclusions:
    records, identity = _list_of(registry, work)
    if (conditions := records.read(identity) if identity else []) is None:
        assert identity
        raise InputError(
            f"{records.name} has forgotten some rows, and this work folder lacks the record of which, so they would "
            f"come back. Use the --work folder that has it, or copy {records.file(identity)} from there. If it is "
            f"lost, run `lexloom forget --undo --where '{EVERY_CONDITION}'`, and then repeat each request whose rows "
            "the corpus still has."
        )
    return Exclusions(conditions, identity)


def known_exclusions(registry: Registry, work: Address | None) -> list[str] | None:
    """Give a model's conditions, or None if it has some that this work folder lacks."""
    records, identity = _list_of(registry, work)
    return records.read(identity) if identity else []


def _write(registry: Registry, work: Address | None, conditions: list[str]) -> None:
    _list_of(registry, work)[0].write(conditions, max(registry.versions(), default=0))


def add_exclusion(registry: Registry, work: Address | None, condition: str) -> None:
    if condition not in (conditions := read_exclusions(registry, work).conditions):
        _write(registry, work, [*conditions, condition])


def withdraw_exclusion(registry: Registry, work: Address | None, condition: str) -> None:
    if condition == EVERY_CONDITION:
        return _write(registry, work, [])
    conditions, identity = read_exclusions(registry, work)
    if condition not in conditions:
        listed = f" They are in {_list_of(registry, work)[0].file(identity)}." if identity else ""
        raise InputError(f"That is none of the conditions by which {registry.name} forgets rows.{listed}")
    return _write(registry, work, [each for each in conditions if each != condition])
