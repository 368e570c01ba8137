"""The conditions that name the rows a model must forget. They hold for every later run."""

from typing import NamedTuple

from lexloom.errors import InputError
from lexloom.storage.place import Address, Place, work_address
from lexloom.storage.private_lists import EXCLUSIONS, PrivateList
from lexloom.storage.registry import Registry


class Exclusions(NamedTuple):
    conditions: list[str]
    id: str | None  # for the manifest


def _list_of(registry: Registry, work: Address | None) -> PrivateList:
    return PrivateList(registry.store, Place.at(work_address(work)), registry.name, EXCLUSIONS)


def _conditions(records: PrivateList) -> list[str]:
    if not (identity := records.last.id):
        return []
    if (conditions := records.read(identity)) is None:
        raise InputError(
            f"{records.name} has forgotten some rows, and this work folder lacks the record of which, so they would "
            f"come back. Use the --work folder that has it, or copy {records.file(identity)} from there. If it is "
            f"lost, delete {records.notices}, and repeat each `lexloom forget` whose rows the corpus still has."
        )
    return conditions


def read_exclusions(registry: Registry, work: Address | None) -> Exclusions:
    records = _list_of(registry, work)
    return Exclusions(_conditions(records), records.last.id)


def add_exclusion(registry: Registry, work: Address | None, condition: str) -> None:
    records = _list_of(registry, work)
    if condition not in (conditions := _conditions(records)):
        records.write([*conditions, condition], max(registry.versions(), default=0))
