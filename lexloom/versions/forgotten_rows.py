"""Keep forgotten rows out of work that is no run of the model that forgot them, such as an index or a sweep."""

from lexloom.corpus.files import FORMATS, CorpusFile, Listing, Sources
from lexloom.corpus.partitions import partitions_of
from lexloom.corpus.sources import list_sources
from lexloom.errors import InputError
from lexloom.settings import Settings
from lexloom.storage.place import Address, Place, store_address, work_address
from lexloom.storage.private_lists import PRIVATE, recorded_exclusions
from lexloom.storage.registry import Registry, model_names
from lexloom.versions.catalog import manifests
from lexloom.versions.exclusions import known_exclusions
from lexloom.versions.manifest import Manifest


def _may_have_columns(file: CorpusFile) -> bool:
    """A file with no extension may be Parquet."""
    kind = file.source.settings.format or FORMATS.get(file.extension)
    return kind in ("jsonl", "json", "csv", "parquet") or not (kind or file.extension) or bool(partitions_of(file))


def _sources_of_rows(listing: Listing) -> set[str]:
    """Name the sources in which a condition could match anything."""
    sources = [table.source for table in listing.tables]
    sources += [file.source for file in listing.files if _may_have_columns(file)]
    return {source.name for source in sources if not source.is_exempt}


def _refusal(name: str, sources: set[str]) -> InputError:
    return InputError(
        f"{name} has forgotten some rows, which {min(sources)} may still have, and this work folder lacks the record "
        f"of which. Use the model's own --store and --work. If {min(sources)} holds no such text, declare that with "
        "exempt_from_forget = true on its [[sources]] entry in the config file."
    )


def exclusions_of(model: Manifest, store: Address | None, work: Address | None) -> list[str] | None:
    """Give the conditions of a version's model, or None if it has some that this work folder lacks."""
    if (registry := Registry(store, model.name)).versions():
        return known_exclusions(registry, work)
    # The version was named by its folder, so its store is unknown.
    return recorded_exclusions(Place.at(work_address(work)), model.name) or (None if model.exclusions else [])


def check_no_rows(listing: Listing, name: str) -> None:
    """This is for a model whose conditions are unknown, so that any row may be one that it has forgotten."""
    if sources := _sources_of_rows(listing):
        raise _refusal(name, sources)


def _check_records(listing: Listing, store: Address | None, work: Address | None) -> None:
    """A store may be shared, so only a model that was trained on a source of the same name stops the work."""
    if not (sources := _sources_of_rows(listing)):
        return
    for name in model_names(Place.at(store_address(store))):
        if known_exclusions(registry := Registry(store, name), work) is None:
            trained_on = {source.name for manifest in manifests(registry) for source in manifest.sources}
            if shared := sources & trained_on:
                raise _refusal(name, shared)


def list_without_forgotten(
    corpus: Sources | None,
    settings: Settings,
    store: Address | None,
    work: Address | None,
    model: Manifest | None = None,
) -> Listing:
    """List a corpus under the conditions of all the work folder's models. Every source needs the `model`'s columns."""
    folder = Place.at(work_address(work))
    of_all = [each for name in sorted((folder / PRIVATE).names()) for each in recorded_exclusions(folder, name)]
    own = exclusions_of(model, store, work) if model else []
    listing = list_sources(corpus, settings, [store_address(store), work_address(work)], own or (), of_all)
    if model and own is None:
        check_no_rows(listing, model.name)
    _check_records(listing, store, work)
    return listing
