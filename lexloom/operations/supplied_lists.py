"""Check a block list that a run gives in place of the record that its work folder lacks.

The store cannot say what the list held. But a word that a version lacks must have been on it, if the word is common in
files which that version was trained on, or is one of its base's ordinary words.
"""

import polars as pl

from lexloom.corpus.blocking import BlockList
from lexloom.corpus.columns import read_table
from lexloom.corpus.files import Listing
from lexloom.corpus.ordinary_words import ordinary_words
from lexloom.errors import InputError
from lexloom.loading import open_stored
from lexloom.model.embeddings import Embeddings
from lexloom.model.folder import SOURCES, VOCABULARY
from lexloom.settings import Settings, check_settings
from lexloom.storage.place import Address
from lexloom.storage.registry import Registry
from lexloom.tasks.bases import open_base
from lexloom.tasks.corpus import choose_vocabulary
from lexloom.tasks.preparing import tokenize_corpus
from lexloom.versions.blocking import EVERY_WORD
from lexloom.versions.catalog import inherited_settings, manifests


def _due_from_corpus(model: Embeddings, files: Listing | None, then: Settings) -> list[str]:
    if files is None:
        return []
    corpus, digests = tokenize_corpus(files, then), set(read_table(model.folder / SOURCES)["digest"])
    unchanged = [shard for shard in corpus.shards if digests.issuperset(corpus.shard_sources[shard.ref.entry])]
    if not unchanged:
        return []
    words = read_table(choose_vocabulary(unchanged, then).path / VOCABULARY)
    if len(model) == then.vocabulary.max_size:  # Words up to this count may only have found no room.
        words = words.filter(words["count"] > model.vocabulary["count"].min())
    return words["word"].to_list()


def _due_from_base(model: Embeddings, store: Address | None, then: Settings) -> list[str]:
    try:
        if (base := open_base(then, store)) is None:
            return []
        known = base.words
    except InputError as error:
        raise InputError(
            f"{model.name} has a block list that this work folder lacks, and vocabulary.block cannot be checked "
            f"without the base of {model.label}. Use the --work folder that has the list, or set "
            f'vocabulary.unblock=["{EVERY_WORD}"] to block only what this run names. {error}'
        ) from None
    is_own = ~model.is_of_base | model.vocabulary["word"].is_in(list(then.vocabulary.keep)).to_numpy()
    unlimited = then.vocabulary.model_copy(update={"max_size": None})
    words = ordinary_words(known, base.most_words, model.vocabulary.filter(is_own), unlimited, then.text)
    if len(model) == then.vocabulary.max_size:  # Those after the last one that it has may only have found no room.
        words = words.filter(words.is_in(pl.Series(model.words).implode()).cum_sum(reverse=True) > 0)
    return words.to_list()


def check_supplied_list(
    registry: Registry, store: Address | None, files: Listing | None, settings: Settings, unblocked: BlockList
) -> None:
    trained = (each for each in manifests(registry) if each.block_list and not (each.imported or each.extends))
    if (manifest := next(trained, None)) is None:
        return
    model = open_stored(*registry.resolve(manifest.version))
    then = check_settings({"vocabulary.block": settings.vocabulary.block}, inherited_settings(manifest))
    absent = {*_due_from_corpus(model, files, then), *_due_from_base(model, store, then)} - set(model.words)
    if returning := int((~unblocked.covers(absent)).sum()):
        raise InputError(
            f"{registry.name} has a block list that this work folder lacks, and vocabulary.block is not all of it: "
            f"{returning:,} words that {model.label} left out would come back. Use the --work folder that has the "
            "list, or name every blocked word in vocabulary.block or vocabulary.unblock."
        )
