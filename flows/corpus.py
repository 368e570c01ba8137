"""files → read, clean → deduplicate → tokenise"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain

from lexloom.corpus.files import CorpusFile, Listing, group_files
from lexloom.corpus.removals import REMOVED
from lexloom.corpus.shards import SEGMENTS
from lexloom.errors import InputError
from lexloom.flows.runner import Runner, Size
from lexloom.flows.summary import CorpusSummary, Documents
from lexloom.settings import Settings
from lexloom.storage.cache import Cache, Ref
from lexloom.tasks import corpus
from lexloom.tasks.stage import unkeyed


def tokenize_corpus(
    runner: Runner, listing: Listing, settings: Settings
) -> tuple[list[Ref], CorpusSummary, dict[str, str]]:
    """The token shards in the corpus's order, what became of the text, and each file's digest."""

    def size_of(files: Sequence[CorpusFile]) -> Size:
        return Size(sum(file.size for file in files), "B")

    grouped = group_files(listing.files)
    whole = max(size_of(listing.files).amount, 1)

    def reading(files: Sequence[CorpusFile]) -> Callable[[Cache], tuple[Ref, bool]]:
        """A file that is much of the corpus gets as much of the threads."""
        return partial(
            corpus.read_group, files, settings, max(round(runner.threads * size_of(files).amount / whole), 1)
        )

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
    tokens = runner.each(
        corpus.tokenize,
        [
            (size, {"segments": shard / SEGMENTS, "dropped": verdict / f"{number}.npy", "text": settings.text})
            for number, (size, shard) in enumerate(shards)
        ],
    )
    tokens = [shard for shard in tokens if shard.facts["tokens"]]
    if not tokens:
        raise empty
    read = sum(group.facts["documents"] for group in groups)
    removed = sum((Counter(output.facts["removed"]) for output in [*groups, verdict]), Counter[str]())
    summary = CorpusSummary(
        documents=Documents(read=read, kept=read - removed.total(), removed=removed),
        tokens=sum(shard.facts["tokens"] for shard in tokens),
        template_lines=verdict.facts["template_lines"],
        removed_path=str(runner.cache.work / removals.folder / REMOVED),
        skipped_files=listing.skipped,
        stages=runner.stages,
    )
    digests = (digest for group in groups for digest in group.facts["digests"])
    return tokens, summary, dict(zip(chain.from_iterable(names), digests, strict=True))


@dataclass(frozen=True)
class Corpus:
    tokens: list[Ref]
    index: Ref
    summary: CorpusSummary
    sources: dict[str, str]


def content_of(tokens: list[Ref]) -> int:
    """A digest of the kept text, however it is ordered and sharded."""
    return int(sum(shard.facts["content"] for shard in tokens)) % 2**64


def index_corpus(runner: Runner, listing: Listing, settings: Settings) -> Corpus:
    tokens, summary, sources = tokenize_corpus(runner, listing, settings)
    tokens.sort(key=lambda shard: shard.digest)  # from here on, file names make no difference
    return Corpus(tokens, runner.one(corpus.index, Size(summary.tokens, "tokens"), tokens=tokens), summary, sources)


def _names(listing: Listing) -> str:
    others = len(listing.files) - 1
    return listing.files[0].path + (f" and {others:,} more" if others else "")
