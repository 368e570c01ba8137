"""A model's block list as a run needs it: what was blocked before, with this run's changes, and on record."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from lexloom.corpus.blocking import BlockList, without_blocked
from lexloom.errors import InputError
from lexloom.settings import Settings
from lexloom.storage.place import Address, Place, work_address
from lexloom.storage.private_lists import PrivateList
from lexloom.storage.registry import Registry
from lexloom.versions.catalog import manifests
from lexloom.versions.manifest import Manifest

EVERY_WORD = "*"


class Blocking(NamedTuple):
    settings: Settings  # whose `vocabulary.block` is the whole list
    id: str | None  # for the manifest
    warnings: list[str]


def _format_1_entries(versions: Iterable[Manifest], after: int = 0) -> set[str]:
    old = (manifest for manifest in versions if manifest.format == 1 and manifest.version > after)
    return {entry for manifest in old for entry in manifest.settings["vocabulary"]["block"]}


def _recorded(records: PrivateList, identity: str, settings: Settings) -> list[str] | None:
    """None if the work folder lacks the list, and the run's own settings stand in for it."""
    if (words := records.read(identity)) is not None:
        return words
    if EVERY_WORD in settings.vocabulary.unblock:
        return None
    name, file = records.name, records.file(identity)
    if outdated := records.outdated():
        raise InputError(
            f"The block list of {name} was changed from another work folder. Copy {file} from there. "
            f"If that is lost, delete the older {outdated}, and give the whole list as vocabulary.block."
        )
    if not settings.vocabulary.block:
        raise InputError(
            f"{name} has a block list, and this work folder lacks it. Use the --work folder that has it, or copy "
            f"{file} from there, or give the whole list again as vocabulary.block. "
            f'To go on with no list, set vocabulary.unblock=["{EVERY_WORD}"].'
        )
    return None


def _changed(earlier: set[str], settings: Settings) -> list[str]:
    block, unblock = settings.vocabulary.block, settings.vocabulary.unblock
    freed = BlockList(unblock, settings.text)
    if both := [entry for entry, is_freed in zip(block, freed.lists(block), strict=True) if is_freed]:
        raise InputError(f"{both[0]!r} is in both vocabulary.block and vocabulary.unblock. Take it out of one.")
    if EVERY_WORD in unblock:
        return sorted(set(block))
    # Format 1 needed a blocked name of several words among the protected terms, which it is about to leave.
    terms = settings.text.protected_terms
    listed = BlockList(sorted(earlier), settings.text).lists(terms)
    spelled_out = {term for term, is_listed in zip(terms, listed, strict=True) if is_listed}
    return sorted({*freed.without(sorted(earlier | spelled_out)), *block})


def settle_block_list(
    registry: Registry,
    work: Address | None,
    settings: Settings,
    base: Manifest | None = None,
    check_supplied: Callable[[Settings, BlockList], None] | None = None,
) -> Blocking:
    """It is recorded before any training, so it holds whatever becomes of the run.

    `base` is the manifest of a version to extend, whose model's list applies too. `check_supplied` may refuse a
    list that stands in for a missing record, given the settings with that list and the words to unblock.
    """
    folder = Place.at(work_address(work))
    records = PrivateList(registry.store, folder, registry.name)
    notice = records.last
    recorded = _recorded(records, notice.id, settings) if notice.id else []
    is_supplied = recorded is None
    earlier = {*(recorded or []), *_format_1_entries(manifests(registry), 0 if is_supplied else notice.latest)}
    if base and base.name != registry.name:
        own = PrivateList(registry.store, folder, base.name)
        if not own.last.number:
            earlier |= _format_1_entries([base, *manifests(registry.sibling(base.name))])
        if identity := own.last.id if own.last.number else base.block_list:
            earlier |= set(_recorded(own, identity, settings) or [])
    words, unblock = _changed(earlier, settings), settings.vocabulary.unblock
    whole = settings.vocabulary.model_copy(update={"block": tuple(words), "unblock": ()})
    settings = without_blocked(settings.model_copy(update={"vocabulary": whole}))
    if is_supplied and check_supplied and EVERY_WORD not in unblock:
        check_supplied(settings, BlockList(unblock, settings.text))
    if words != recorded or earlier != set(words):
        notice = records.write(words, max(registry.versions(), default=0))
    warning = (
        f"This work folder lacked the block list of {registry.name}, so the list is now what this run gave. "
        "Any other word that was blocked before is no longer."
    )
    return Blocking(settings, notice.id, [warning] if is_supplied else [])
