"""files → read, clean → deduplicate → tokenise"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import NamedTuple

from lexloom.corpus.accounts import cleaning_of
from lexloom.corpus.blocking import BlockList
from lexloom.corpus.documents import has_many_text_files
from lexloom.corpus.files import CorpusFile, Listing, group_files
from lexloom.corpus.removals import REMOVED
from lexloom.corpus.revisions import REVISION
from lexloom.corpus.shards import CLEANING_STEPS, OWNERS, SEGMENTS
from lexloom.corpus.tokenizer import Tokenizer
from lexloom.errors import InputError
from lexloom.operations.summary import CorpusSummary, Documents
from lexloom.runtime.runner import Runner, Size
from lexloom.runtime.stage import unkeyed
from lexloom.settings import Settings
from lexloom.storage.cache import Cache, Ref
from lexloom.tasks import corpus


class Source(NamedTuple):
    digest: str
    columns: list[str]  # that its text was taken from, if it is a table


def tokenize_corpus(
    runner: Runner, listing: Listing, settings: Settings, revision: int = REVISION
) -> tuple[list[Ref], CorpusSummary, dict[str, Source]]:
    """The token shards in the corpus's order, what became of the text, and each file by its name."""

    def size_of(files: Sequence[CorpusFile]) -> Size:
        return Size(sum(file.size for file in files), "B")

    grouped = group_files(listing.files)
    whole_files = has_many_text_files(listing.files, settings.corpus)
    whole = max(size_of(listing.files).amount, 1)

    def reading(files: Sequence[CorpusFile]) -> Callable[[Cache], tuple[Ref, bool]]:
        """A file that is much of the corpus gets as much of the threads."""
        threads = max(round(runner.threads * size_of(files).amount / whole), 1)
        return partial(corpus.read_group, files, settings, revision, whole_files, threads)

    groups = runner.calls(corpus.read, [(size_of(files), reading(files)) for files in grouped])
    shards = [
        (Size(size, "B"), group / number) for group in groups for number, size in enumerate(group.facts["shards"])
    ]
    empty = InputError(f"The corpus is empty: no words are left of {_names(listing)}. Give files that hold text.")
    if not shards:
        raise empty
    total = Size(sum(size.amount for size, _ in shards), "B")
    verdict = runner.one(
        corpus.deduplicate,
        total,
        texts=[shard for _, shard in shards],
        settings=settings.dedup,
        threads=unkeyed(runner.threads),
    )
    names = [[listing.label(file) for file in files] for files in grouped]
    removals = runner.one(corpus.list_removals, total, groups=groups, names=names, verdict=verdict)
    terms = settings.text.protected_terms + BlockList(settings.vocabulary.block, settings.text).phrases
    spelling = {"text": settings.text.model_copy(update={"protected_terms": terms}), "revision": revision}
    calls = [
        (
            size,
            {"segments": shard / SEGMENTS, "owners": shard / OWNERS, "dropped": verdict / f"{number}.npy"} | spelling,
        )
        for number, (size, shard) in enumerate(shards)
    ]
    tokens = runner.each(corpus.tokenize, calls)
    tokens = [shard for shard in tokens if shard.facts["tokens"]]
    if not tokens:
        raise empty
    read = sum(group.facts["documents"] for group in groups)
    removed = sum((Counter(output.facts["removed"]) for output in [*groups, verdict]), Counter[str]())
    labels = list(chain.from_iterable(names))
    digests, columns = ([each for group in groups for each in group.facts[key]] for key in ("digests", "columns"))
    characters = {
        key: [count for group in groups for count in group.facts["characters"][key]]
        for key in ("read", *CLEANING_STEPS)
    }
    summary = CorpusSummary(
        documents=Documents(read=read, kept=read - removed.total(), removed=removed),
        tokens=sum(shard.facts["tokens"] for shard in tokens),
        template_lines=verdict.facts["template_lines"],
        removed_path=str(runner.cache.work / removals.folder / REMOVED),
        columns=Counter(chain.from_iterable(columns)),
        cleaning=cleaning_of(labels, characters.pop("read"), characters),
        skipped_records=sum((Counter(group.facts["skipped"]) for group in groups), Counter[str]()),
        dictionary_faults=Tokenizer(settings.text, revision).dictionary.faults,
        skipped_files=listing.skipped,
        ignored_files=listing.ignored,
        stages=runner.stages,
    )
    return tokens, summary, dict(zip(labels, map(Source, digests, columns), strict=True))


@dataclass(frozen=True)
class Corpus:
    tokens: list[Ref]
    index: Ref
    vocabulary: Ref
    summary: CorpusSummary
    sources: dict[str, Source]


def content_of(tokens: list[Ref]) -> int:
    """A digest of the kept text, however it is ordered and sharded."""
    return int(sum(shard.facts["content"] for shard in tokens)) % 2**64


def choose_vocabulary(runner: Runner, tokens: list[Ref], settings: Settings) -> Ref:
    total, documents = (sum(shard.facts[key] for shard in tokens) for key in ("tokens", "documents"))
    options = {"documents": documents, "settings": settings.vocabulary, "text": settings.text}
    return runner.one(corpus.choose_vocabulary, Size(total, "tokens"), tokens=tokens, **options)


def index_corpus(runner: Runner, listing: Listing, settings: Settings, revision: int = REVISION) -> Corpus:
    tokens, summary, sources = tokenize_corpus(runner, listing, settings, revision)
    tokens.sort(key=lambda shard: shard.digest)  # from here on, file names make no difference
    index = runner.one(corpus.index, Size(summary.tokens, "tokens"), tokens=tokens)
    return Corpus(tokens, index, choose_vocabulary(runner, tokens, settings), summary, sources)


def _names(listing: Listing) -> str:
    others = len(listing.files) - 1
    return listing.files[0].path + (f" and {others:,} more" if others else "")
