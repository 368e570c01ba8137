"""What can be refused before any work starts."""

import shlex
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import product
from math import prod
from typing import Any, NamedTuple

from lexloom._utils.redaction import redact
from lexloom.corpus.files import Listing, Sources, as_names, identity
from lexloom.corpus.sources import list_sources
from lexloom.corpus.tokenizer import Tokenizer
from lexloom.corpus.vocabulary import with_canonical_keep
from lexloom.errors import InputError
from lexloom.evaluate.scores import COVERAGE, HALVES, HELD_OUT
from lexloom.evaluate.set_files import files_of, read_sets
from lexloom.evaluate.sets import names_of
from lexloom.evaluate.standard import standard_sets
from lexloom.model.embeddings import Embeddings
from lexloom.settings import Settings, check_settings
from lexloom.settings.sections import SET_KINDS, EvaluateSettings
from lexloom.storage.place import Address, Place, lasting_address, store_address, work_address
from lexloom.storage.registry import Registry
from lexloom.tasks.release import EvaluationSets
from lexloom.versions.catalog import inherited_settings
from lexloom.versions.exclusions import read_exclusions
from lexloom.versions.forgotten_rows import list_without_forgotten
from lexloom.versions.manifest import Manifest

MAX_POINTS = 1000


def find_corpus(
    corpus: Sources | None,
    store: Address | None,
    work: Address | None,
    settings: Settings,
    exclusions: Sequence[str] | None = None,
) -> Listing:
    """`exclusions` are a model's conditions to forget. Work that belongs to no model obeys those of all."""
    if exclusions is None:
        return list_without_forgotten(corpus, settings, store, work)
    return list_sources(corpus, settings, [store_address(store), work_address(work)], exclusions)


def _checked_sets(settings: EvaluateSettings, listing: Listing) -> EvaluateSettings:
    corpus = {identity(file.fs, file.path) for file in listing.files}
    # The texts of a labelled set may be learned from, since their labels are not. These would give the answers away.
    for source in (*settings.similarity, *settings.analogy, *settings.new_words):
        if both := [each.file.path for each in files_of(source) if identity(each.file.fs, each.file.path) in corpus]:
            raise InputError(f"{both[0]} is an evaluation set, so it cannot be trained on. Move it out of the corpus.")
    lasting = {
        kind: tuple(each.model_copy(update={"path": lasting_address(each.path)}) for each in getattr(settings, kind))
        for kind in SET_KINDS
    }
    return settings.model_copy(update=lasting)


class Inputs(NamedTuple):
    listing: Listing
    settings: Settings
    sets: EvaluationSets


def settings_for(model: Embeddings, given: dict[str, Any]) -> Settings:
    """The model's own, apart from its sets, whose files are its owner's, and from how its corpus was saved."""
    owners = "corpus.", *(f"evaluate.{key}" for key in (*SET_KINDS, "seeds"))
    own = {key: value for key, value in inherited_settings(model.manifest).items() if not key.startswith(owners)}
    settings = check_settings(given, own)
    if settings.text != model.tokenizer.settings:
        raise InputError(f"{model.label} keeps its tokeniser. Leave out the settings under text.")
    return settings


def check_inputs(
    corpus: Sources | None,
    store: Address | None,
    work: Address | None,
    settings: Settings,
    exclusions: Sequence[str] | None = None,
) -> Inputs:
    vocabulary = with_canonical_keep(settings.vocabulary, Tokenizer(settings.text))
    listing = find_corpus(corpus, store, work, settings, exclusions)
    evaluate = _checked_sets(settings.evaluate, listing)
    sets = read_sets(evaluate)
    Place.at(work_address(work)).prepare("--work")
    settings = settings.model_copy(update={"vocabulary": vocabulary, "evaluate": evaluate})
    return Inputs(listing, settings, EvaluationSets(sets))


def check_run(
    corpus: Sources | None,
    name: str,
    store: Address | None,
    work: Address | None,
    settings: Settings,
    more_exclusions: Sequence[str] = (),
) -> Inputs:
    exclusions = [*read_exclusions(Registry(store, name), work).conditions, *more_exclusions]
    inputs = check_inputs(corpus, store, work, settings, exclusions)
    Place.at(store_address(store)).prepare("--store")
    return inputs


def refusal_to_refresh(
    imported: Manifest, corpus: Sources | None, store: Address | None, work: Address | None
) -> InputError:
    """An import has no training to continue from, so a refresh would replace its words with the corpus's."""
    command = ["lexloom", "run", *as_names(corpus), "--name", f"{imported.name}-own", "--set", f"base={imported.label}"]
    for option, address in ("--store", store), ("--work", work):
        command += [option, str(address)] if address else []
    return InputError(
        f"{imported.label} was imported, so a refresh would throw its words away. To learn from your text and keep "
        f"them, use it as a base: {shlex.join(redact(str(part)) for part in command)}"
    )


def check_sweep(
    corpus: Sources | None,
    grid: Mapping[str, Sequence[Any]],
    store: Address | None,
    work: Address | None,
    given: dict[str, Any],
    metrics: Sequence[str],
) -> list[dict[str, Any]]:
    """The values of each point. One whose settings are wrong fails when its turn comes, unless all would."""
    if not grid or not all(isinstance(values, list | tuple) and values for values in grid.values()):
        raise InputError("A sweep needs the values to try for at least one setting, such as --grid dim=50,100,200.")
    if (size := prod(map(len, grid.values()))) > MAX_POINTS:
        raise InputError(f"The grid has {size:,} points, and the limit is {MAX_POINTS:,}. Try fewer values.")
    points = [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]
    for values in points:
        with suppress(InputError):
            check_settings(given | values)
            break
    sets = check_inputs(corpus, store, work, check_settings(given | values)).sets.all
    known = [HELD_OUT, COVERAGE, *HALVES, *(name for each in [*standard_sets(), *sets] for name in names_of(each))]
    if wrong := [name for name in metrics if name not in known or name.startswith("new_words/")]:
        raise InputError(
            f"Quality cannot be the score {wrong[0]!r}. Choose, other than a rank, from: {', '.join(known)}."
        )
    return points
