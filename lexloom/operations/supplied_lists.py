"""Check a block list that a run gives in place of the record that its work folder lacks.

The store cannot say what the list held. But a word that is common in files which a version was trained on, and that
the version lacks, must have been on it.
"""

from lexloom.corpus.blocking import BlockList
from lexloom.corpus.columns import read_table
from lexloom.corpus.files import Listing
from lexloom.errors import InputError
from lexloom.loading import open_stored
from lexloom.model.folder import SOURCES, VOCABULARY
from lexloom.settings import Settings, check_settings
from lexloom.storage.registry import Registry
from lexloom.tasks.corpus import choose_vocabulary
from lexloom.tasks.preparing import tokenize_corpus
from lexloom.versions.catalog import inherited_settings, manifests


def check_supplied_list(registry: Registry, files: Listing, settings: Settings, unblocked: BlockList) -> None:
    trained = (each for each in manifests(registry) if each.block_list and not (each.imported or each.extends))
    if (manifest := next(trained, None)) is None:
        return
    model = open_stored(*registry.resolve(manifest.version))
    then = check_settings({"vocabulary.block": settings.vocabulary.block}, inherited_settings(manifest))
    corpus, digests = tokenize_corpus(files, then), set(read_table(model.folder / SOURCES)["digest"])
    unchanged = [shard for shard in corpus.shards if digests.issuperset(corpus.shard_sources[shard.ref.entry])]
    if not unchanged:
        return
    words = read_table(choose_vocabulary(unchanged, then).path / VOCABULARY)
    if len(model) == then.vocabulary.max_size:  # Words up to this count may only have found no room.
        words = words.filter(words["count"] > model.vocabulary["count"].min())
    absent = words["word"].filter(~words["word"].is_in(model.words))
    if returning := int((~unblocked.covers(absent)).sum()):
        raise InputError(
            f"{registry.name} has a block list that this work folder lacks, and vocabulary.block is not all of it: "
            f"{returning:,} words that {model.label} left out would come back. Use the --work folder that has the "
            "list, or name every blocked word in vocabulary.block or vocabulary.unblock."
        )
