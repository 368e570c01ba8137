"""A corpus's sources: the files and tables that each stands for, and how they are read and weighed."""

import os
import posixpath
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from lexloom._utils.redaction import redact
from lexloom.corpus.files import Listing, Source, Sources, as_names, find_files
from lexloom.errors import InputError
from lexloom.settings.sections import LOGIN_LEFT_OUT, CorpusSettings, Settings, SourceSettings

NAMED_SOURCES = 10  # More arguments than this are what a shell made of one pattern.


def _name_of(path: str) -> str:
    return posixpath.basename(redact(path).rstrip("/")) or "corpus"


def _same_place(path: str) -> str:
    return redact(path).rstrip("/") if "://" in path else os.path.realpath(os.path.expanduser(path))  # noqa: PTH111


def _source(name: str, own: SourceSettings | None, shared: CorpusSettings, exclusions: Sequence[str]) -> Source:
    given = own.model_fields_set & CorpusSettings.model_fields.keys() if own else ()
    settings = shared.model_copy(update={key: getattr(own, key) for key in given})
    if settings.window_days and not settings.date_column:
        raise InputError(f"corpus.window_days needs corpus.date_column, to know the dates of {name}.")
    first_day = datetime.now(UTC).date() - timedelta(settings.window_days) if settings.window_days else None
    forgotten = () if own and own.exempt_from_forget else tuple(exclusions)
    return Source(name, settings, own.weight if own else 1, forgotten, first_day.isoformat() if first_day else None)


def list_sources(
    corpus: Sources | None, settings: Settings, exclude: Sequence[str] = (), exclusions: Sequence[str] = ()
) -> Listing:
    """List the `sources` of the settings, and then the rest of `corpus`. A file belongs to the first that has it.

    `exclude` has folders that are not corpus, and `exclusions` the conditions of the rows to forget.
    """
    # An argument that names one of the sources may bring the credentials that its settings do not keep.
    arguments = {_same_place(name): name for name in as_names(corpus)} if settings.sources else {}
    parts: list[tuple[list[str], SourceSettings | None]] = [
        ([arguments.get(_same_place(own.path), own.path)], own) for own in settings.sources
    ]
    if lacking := [names[0] for names, _ in parts if names[0].endswith(LOGIN_LEFT_OUT)]:
        raise InputError(f"The login of {redact(lacking[0])} is never stored. Give its whole URL again as a CORPUS.")
    configured = {names[0] for names, _ in parts}
    if rest := [name for name in as_names(corpus) if name not in configured]:
        parts.append((rest, None))
    if not parts:
        raise InputError("There is no corpus. Name one, or give `sources` in a config file.")
    listing, taken = Listing(), set[str]()
    for names, own in parts:
        sources: dict[str, Source] = {}
        for given in names:
            if len(names) <= NAMED_SOURCES or not sources:
                name = (own and own.name) or (_name_of(given) if len(names) <= NAMED_SOURCES else "corpus")
                while name in taken:
                    name += "'"
                taken.add(name)
                source = _source(name, own, settings.corpus, exclusions)
            sources[given] = source
        found = find_files(names, exclude, any_extension=bool(source.settings.format))
        listing.extend(found, [replace(file, source=sources[file.given]) for file in found.files])
    return listing
