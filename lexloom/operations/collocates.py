"""Look into the counts behind a version."""

from pathlib import Path
from tempfile import TemporaryDirectory

from lexloom.errors import InputError
from lexloom.learn.svd import strongest_contexts
from lexloom.model.embeddings import Embeddings
from lexloom.runtime.runner import using_cache
from lexloom.storage.cache import Cache
from lexloom.storage.place import Address, Place, work_address
from lexloom.tasks.states import find_state


def collocates(model: Embeddings, word: str, k: int, work: Address | None) -> list[tuple[str, float, float]]:
    """The word's strongest contexts, each with its PPMI and weight."""
    label, place = model.label, Place.at(work_address(work))
    if (number := model.index(word)) is None:
        raise InputError(f"{word!r} is not in the vocabulary of {label}, so it has no counts.")
    if model.manifest.imported:
        raise InputError(f"{label} has no counts, since it was imported.")
    if not model.vocabulary["count"][number]:
        raise InputError(f"{word!r} has a row in {label}, but not from its corpus, so it has no counts.")
    if (recipe := model.manifest.settings["recipe"]) in ("cbow", "skipgram"):
        raise InputError(f"{label} has no counts, since its recipe is {recipe}. Train with recipe fused or svd.")
    with TemporaryDirectory() as scratch, using_cache(cache := Cache(place, Path(scratch))):
        state = find_state(model.manifest)
        merged = cache.find(state.facts.counts) if state and state.facts.counts else None
        if not merged:
            raise InputError(f"The counts of {label} are not in {place}. Check --work, or repeat its run for them.")
        found = strongest_contexts(cache.fetch(merged), number, k)
    return [(model.words[at], ppmi, weight) for at, ppmi, weight in found]
