"""What can be refused before any work starts, or any server."""

from lexloom.corpus.files import Listing, Sources, find_files
from lexloom.corpus.tokenizer import Tokenizer
from lexloom.corpus.vocabulary import with_canonical_lists
from lexloom.settings import Settings
from lexloom.storage.place import Address, Place, store_address, work_address
from lexloom.storage.registry import check_name


def find_corpus(corpus: Sources, store: Address | None, work: Address | None, settings: Settings) -> Listing:
    return find_files(corpus, [store_address(store), work_address(work)], any_extension=bool(settings.corpus.format))


def check_run(
    corpus: Sources, name: str, store: Address | None, work: Address | None, settings: Settings
) -> tuple[Listing, Settings]:
    check_name(name)
    vocabulary = with_canonical_lists(settings.vocabulary, Tokenizer(settings.text))
    listing = find_corpus(corpus, store, work, settings)
    Place.at(store_address(store)).prepare("--store")
    Place.at(work_address(work)).prepare("--work")
    return listing, settings.model_copy(update={"vocabulary": vocabulary})
