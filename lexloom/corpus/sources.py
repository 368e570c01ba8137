"""A corpus's sources: the files and tables that each stands for, and how they are read and weighed."""

import os
import posixpath
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any

from lexloom._utils.database_urls import database_kind, sqlite_file
from lexloom._utils.redaction import redact
from lexloom.corpus.arguments import parts_of
from lexloom.corpus.files import Listing, Source, Sources, TableSource, delta_address, find_files
from lexloom.errors import InputError
from lexloom.settings.sections import LOGIN_LEFT_OUT, CorpusSettings, Settings, SourceSettings

NAMED_SOURCES = 10  # More arguments than this are what a shell made of one pattern.


def _name_of(path: str) -> str:
    """A partition's value is left out, since it may name a customer."""
    return posixpath.basename(redact(path).rstrip("/")).partition("=")[0] or "corpus"


def _same_place(path: str) -> str:
    path = str(sqlite_file(path)) if database_kind(path) == "sqlite" else path
    return redact(path).rstrip("/") if "://" in path else os.path.realpath(os.path.expanduser(path))  # noqa: PTH111


def _source(
    name: str, own: SourceSettings | None, shared: CorpusSettings, exclusions: Sequence[str], loose: Sequence[str]
) -> Source:
    given = own.model_fields_set & CorpusSettings.model_fields.keys() if own else ()
    settings = shared.model_copy(update={key: getattr(own, key) for key in given})
    if settings.window_days and not settings.date_column:
        raise InputError(f"corpus.window_days needs corpus.date_column, to know the dates of {name}.")
    first_day = datetime.now(UTC).date() - timedelta(settings.window_days) if settings.window_days else None
    source = Source(name, settings, own.weight if own else 1, first_day=first_day.isoformat() if first_day else None)
    if own and own.exempt_from_forget:
        return replace(source, is_exempt=True)
    others = tuple(condition for condition in loose if condition not in exclusions)
    return replace(source, exclusions=tuple(exclusions), loose_exclusions=others)


def _named_table(address: str, source: Source) -> TableSource:
    """The modules for tables are imported only here, since their libraries are large."""
    if database_kind(address):
        from lexloom.corpus.databases import check_database, query_batches

        check_database(address, source.settings.query)
        file = str(sqlite_file(address)) if database_kind(address) == "sqlite" else None
        return TableSource(source, partial(query_batches, address, source.settings.query or ""), file)
    from lexloom.corpus.delta import check_delta, delta_batches

    check_delta(address)
    return TableSource(source, lambda _: delta_batches(address))


def _object_table(value: Any, named: Callable[[str], Source]) -> TableSource:
    from lexloom.corpus.objects import is_table, object_batches

    source = named("table" if is_table(value) else "texts")
    if not is_table(value):  # The columns that the settings name are those of other sources.
        source = replace(source, settings=source.settings.model_copy(update={"text_columns": (), "id_column": None}))
    return TableSource(source, partial(object_batches, value))


def _names_and_objects(corpus: Any) -> tuple[list[str], list[Any]]:
    names, values = list[str](), []
    for part in parts_of(corpus):
        if isinstance(part, str):
            names.append(part)
            continue
        from lexloom.corpus.objects import check_object, file_names

        check_object(part)
        if files := file_names(part):
            names += files
        else:
            values.append(part)
    return names, values


def _add(listing: Listing, names: list[str], named: Callable[[str], Source], exclude: Sequence[str]) -> None:
    """Add what the names stand for. `named` makes a source, given the name that it has by default."""
    tables = {name: address for name in names if (address := name if database_kind(name) else delta_address(name))}
    for address in dict.fromkeys(tables.values()):
        listing.tables.append(_named_table(address, named(_name_of(address))))
    if not (names := [name for name in names if name not in tables]):
        return
    if len(names) <= NAMED_SOURCES:
        sources = {name: named(_name_of(name)) for name in names}
    else:
        sources = dict.fromkeys(names, named("corpus"))
    found = find_files(names, exclude, any_extension=bool(sources[names[0]].settings.format))
    listing.extend(found, [replace(file, source=sources[file.given]) for file in found.files])


def _check_queries(settings: Settings, names: Sequence[str]) -> None:
    """A query that nothing runs would let in the rows that it was meant to leave out."""
    is_unused = settings.corpus.query and not any(map(database_kind, [*names, *(own.path for own in settings.sources)]))
    if is_unused or any(own.query and not database_kind(own.path) for own in settings.sources):
        raise InputError(
            "A query is set for a corpus that is no database. Name one, as in sqlite:///tickets.db. "
            'To filter other tables, use corpus.where, and set corpus.query="".'
        )


def list_sources(
    corpus: Sources | None,
    settings: Settings,
    exclude: Sequence[str] = (),
    exclusions: Sequence[str] = (),
    loose_exclusions: Sequence[str] = (),
) -> Listing:
    """List the `sources` of the settings, and then the rest of `corpus`. A file belongs to the first that has it.

    `exclude` has folders that are not corpus, and `exclusions` the conditions of the rows to forget. A file need not
    have the columns of the `loose_exclusions`. Tables are only recognised here, and not read.
    """
    names, values = _names_and_objects(corpus)
    if not (names or values or settings.sources):
        raise InputError("There is no corpus. Name one, or give `sources` in a config file.")
    _check_queries(settings, names)
    # An argument that names one of the sources may bring the credentials that its settings do not keep.
    arguments = {_same_place(name): name for name in names} if settings.sources else {}
    configured = [arguments.get(_same_place(own.path), own.path) for own in settings.sources]
    if lacking := [name for name in configured if name.endswith(LOGIN_LEFT_OUT)]:
        raise InputError(f"The login of {redact(lacking[0])} is never stored. Give its whole URL again as a CORPUS.")
    listing, taken = Listing(), set[str]()

    def named(default: str, own: SourceSettings | None = None) -> Source:
        name = (own and own.name) or default
        while name in taken:
            name += "'"
        taken.add(name)
        return _source(name, own, settings.corpus, exclusions, loose_exclusions)

    for name, own in zip(configured, settings.sources, strict=True):
        _add(listing, [name], partial(named, own=own), exclude)
    _add(listing, [name for name in names if name not in configured], named, exclude)
    listing.tables += [_object_table(value, named) for value in values]
    return listing
