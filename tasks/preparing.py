"""The stages that every command runs on a corpus: read and clean, deduplicate, tokenise."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import chain, groupby, islice
from typing import Any, NamedTuple

import polars as pl

from lexloom.corpus.accounts import Documents, SourceAccount, Unit, cleaning_of
from lexloom.corpus.blocking import BlockList
from lexloom.corpus.columns import read_table
from lexloom.corpus.documents import has_many_text_files, spacing_of
from lexloom.corpus.files import CorpusFile, Listing, Source, group_files
from lexloom.corpus.filtering import OWN
from lexloom.corpus.removals import REMOVED
from lexloom.corpus.revisions import REVISION
from lexloom.corpus.shards import CLEANING_STEPS, SEGMENTS, Written
from lexloom.corpus.snapshots import fetch_tables
from lexloom.corpus.tokenizer import Tokenizer
from lexloom.corpus.tokens import BREAKS, DOCUMENT_LENGTHS, STRETCH_LENGTHS
from lexloom.corpus.vocabulary import document_unit
from lexloom.errors import InputError
from lexloom.model.folder import VOCABULARY
from lexloom.runtime.runner import current_runner
from lexloom.runtime.stage import Output, cache_key, run_all
from lexloom.runtime.watching import Size
from lexloom.settings import Settings
from lexloom.storage.place import draft_folder
from lexloom.tasks import corpus as stages
from lexloom.tasks.corpus import Duplicates, SegmentIndex, TextShard, Tokens, Vocabulary
from lexloom.tasks.corpus_summary import CorpusSummary
from lexloom.tasks.reading import FileGroup, Texts, read

_TOKENIZED_FROM = SEGMENTS, *stages.LAYOUT
# Only the text table and the phrases need to know of documents and punctuation, so the rest is reused without.
_KEPT_APART = DOCUMENT_LENGTHS, STRETCH_LENGTHS, BREAKS


class FileRead(NamedTuple):
    digest: str
    columns: tuple[str, ...]  # that its text was taken from, if it is a table
    characters: int  # of its text, before cleaning
    left_out: int  # the characters of its rows that a condition or the window left out
    table: str | None  # the source, if the file is a chunk of a table that was fetched


@dataclass(frozen=True)
class TokenizedCorpus:
    shards: list[Output[Tokens]]
    summary: CorpusSummary
    sources: dict[str, FileRead]  # by each file's name
    shard_sources: dict[str, list[str]]  # the digests of the files behind each shard, by its cache entry
    shard_files: dict[str, list[str]]  # and their names

    @property
    def content(self) -> int:
        """A digest of the kept text and its weights, however it is ordered and sharded.

        The size of the rows with no date is part of it. Otherwise a delivery of only those would face no gate.
        """
        factors = (1 if shard.facts.weight == 1 else 2 * round(1e6 * shard.facts.weight) + 1 for shard in self.shards)
        kept = sum(shard.facts.content * factor for shard, factor in zip(self.shards, factors, strict=True))
        return (kept + sum(source.undated for source in self.summary.sources)) % 2**64


@dataclass(frozen=True)
class Corpus(TokenizedCorpus):
    """A corpus that is ready to learn from."""

    index: Output[SegmentIndex]
    vocabulary: Output[Vocabulary]
    document_unit: Unit
    document_lengths: list[Output[None]]  # of each shard
    stretch_lengths: list[Output[None]]  # likewise
    breaks: list[Output[None]]  # likewise

    @property
    def size(self) -> Size:
        return Size(self.summary.tokens, "tokens")

    def read_vocabulary(self) -> pl.DataFrame:
        return read_table(self.vocabulary.path / VOCABULARY)


@cache_key.register
def _by_tokens(corpus: Corpus) -> Any:
    return cache_key([corpus.shards, corpus.vocabulary])


def _empty(listing: Listing, groups: list[Output[Texts]]) -> InputError:
    first, *others = dict.fromkeys(file.shown for file in listing.files)
    names = first + (f" and {len(others):,} more" if others else "")
    junk = sorted({reason for group in groups for reason in group.facts.written.removed} - {"empty", "bad_record"})
    if own := [reason.removeprefix(OWN) for reason in junk if reason.startswith(OWN)]:
        return InputError(f"The corpus is empty: your filter {own[0]} left no document of {names}.")
    if junk:
        return InputError(
            f"The corpus is empty: the documents of {names} are no prose ({', '.join(junk)}). Check corpus.encoding, "
            "or set corpus.filter_junk=false to keep them."
        )
    if any(any(group.facts.written.left_out) for group in groups):
        skipped = sum((Counter(group.facts.written.skipped) for group in groups), Counter[str]())
        counts = ", ".join(f"{reason.replace('_', ' ')} {count:,}" for reason, count in skipped.items())
        return InputError(
            f"The corpus is empty: the rows of {names} were left out ({counts}). Check corpus.where and the window. "
            "`lexloom forget --undo` withdraws a condition of rows to forget."
        )
    return InputError(f"The corpus is empty: no words are left of {names}. Give files that hold text.")


def _with_blocked_phrases(settings: Settings) -> Settings:
    terms = settings.text.protected_terms + BlockList(settings.vocabulary.block, settings.text).phrases
    return settings.model_copy(update={"text": settings.text.model_copy(update={"protected_terms": terms})})


def _accounts(
    grouped: list[list[CorpusFile]], groups: list[Output[Texts]], shards: list[Output[Tokens]]
) -> list[SourceAccount]:
    """`shards` are those of all the groups, in order."""
    remaining, parts = iter(shards), defaultdict[Source, list[tuple[Written, list[Tokens]]]](list)
    for files, group in zip(grouped, groups, strict=True):
        own = islice(remaining, len(group.facts.written.shards))
        parts[files[0].source].append((group.facts.written, [shard.facts for shard in own]))
    accounts = []
    for source, found in parts.items():
        days = sum((Counter(written.days) for written, _ in found), Counter[str]())
        undated = sum(written.undated for written, _ in found)
        is_left_out = all(any(each.left_out) and not any(each.characters["read"]) for each, _ in found)
        if is_left_out and not (days or undated):
            continue  # A condition left all of it out, and its name may be that of a forgotten customer.
        recent = {day: size for day, size in sorted(days.items()) if source.first_day and day >= source.first_day}
        accounts.append(
            SourceAccount(
                source.name,
                source.weight,
                documents=sum(each.documents for _, tokens in found for each in tokens),
                tokens=sum(each.tokens for _, tokens in found for each in tokens),
                characters=sum(sum(written.characters["read"]) for written, _ in found),
                first_day=source.first_day,
                days=recent,
                too_old=days.total() - sum(recent.values()),
                undated=undated,
            )
        )
    return accounts


def _summary(
    listing: Listing,
    groups: list[Output[Texts]],
    duplicates: Duplicates,
    removals: Output[None],
    sources: list[SourceAccount],
    dictionary_faults: list[str],
) -> CorpusSummary:
    runner, written = current_runner(), [group.facts.written for group in groups]
    documents = sum(each.documents for each in written)
    removed = sum((Counter(each.removed) for each in written), Counter[str]()) + Counter(duplicates.removed)
    characters = {step: [n for each in written for n in each.characters[step]] for step in ("read", *CLEANING_STEPS)}
    return CorpusSummary(
        documents=Documents(documents, documents - removed.total(), dict(removed)),
        tokens=sum(source.tokens for source in sources),
        sources=sources,
        template_lines=duplicates.template_lines,
        removed_path=str(runner.cache.work / removals.ref.folder / REMOVED),
        columns=Counter(name for each in written for names in each.columns for name in names),
        cleaning=cleaning_of(list(map(listing.label, listing.files)), characters.pop("read"), characters),
        skipped_records=sum((Counter(each.skipped) for each in written), Counter[str]()),
        dictionary_faults=dictionary_faults,
        skipped_files=listing.skipped,
        ignored_files=listing.ignored,
        stages=runner.stages,
    )


@contextmanager
def _as_files(listing: Listing) -> Iterator[Listing]:
    """A table's rows are raw text, so they stay in a draft, which the next run deletes if this one is killed."""
    if not listing.tables:
        yield listing
        return
    runner = current_runner()
    with draft_folder(runner.cache.drafts) as folder:
        yield fetch_tables(listing, folder, lambda fetches: runner.run_uncached("fetch", Size(1, "tables"), *fetches))


def _read(grouped: list[list[CorpusFile]], settings: Settings, revision: int, whole_files: bool) -> list[Output[Texts]]:
    """The drafts of a remote work folder are on this machine alone, so a cluster cannot read the chunks there."""
    is_shared, here = bool(current_runner().cache.work.local), replace(read, per_shard=False)
    return [
        output
        for is_private, alike in groupby(grouped, lambda files: files[0].is_chunk and not is_shared)
        for output in run_all(
            (here if is_private else read).call(FileGroup(files), settings, revision, whole_files) for files in alike
        )
    ]


def tokenize_corpus(listing: Listing, settings: Settings, revision: int = REVISION) -> TokenizedCorpus:
    """Its shards are in the corpus's order."""
    with _as_files(listing) as listing:
        grouped = group_files(listing.files)
        groups = _read(grouped, settings, revision, has_many_text_files(listing.files))
    texts = [
        TextShard(group / number, Size(size, "B"))
        for group in groups
        for number, size in enumerate(group.facts.written.shards)
    ]
    if not texts:
        raise _empty(listing, groups)
    duplicates = stages.deduplicate(texts, settings)
    names = [list(map(listing.label, files)) for files in grouped]
    removals = stages.list_removals(groups, names, duplicates)
    spelling = _with_blocked_phrases(settings)
    # The documents' lines and ids are left out, so that the tokens are reused when only those change.
    texts = [replace(text, folder=text.folder.only(lambda name: name.endswith(_TOKENIZED_FROM))) for text in texts]
    corpus_bytes = sum(sum(group.facts.written.shards) for group in groups)
    spacings = [
        spacing_of(corpus_bytes, files[0].source.settings.shard_size, follows_a_shard=number > 0)
        for files, group in zip(grouped, groups, strict=True)
        for number in range(len(group.facts.written.shards))
    ]
    shards = run_all(
        stages.tokenize.call(text, duplicates / f"{number}.npy", spacings[number], spelling, revision)
        for number, text in enumerate(texts)
    )
    if not any(shard.facts.tokens for shard in shards):
        raise _empty(listing, groups)
    faults = Tokenizer(settings.text, revision).dictionary.faults
    sources, weights = list[FileRead](), list[float]()
    for files, group in zip(grouped, groups, strict=True):
        written = group.facts.written
        tables = [file.source.name if file.is_chunk else None for file in files]
        sizes = written.characters["read"], written.left_out
        sources += map(FileRead, group.facts.digests, written.columns, *sizes, tables)
        weights += [files[0].source.weight] * len(written.shards)
    shards = [replace(shard, facts=replace(shard.facts, weight=w)) for shard, w in zip(shards, weights, strict=True)]
    behind = [group.facts.digests for group in groups for _ in group.facts.written.shards]
    named = [own for own, group in zip(names, groups, strict=True) for _ in group.facts.written.shards]
    return TokenizedCorpus(
        [shard for shard in shards if shard.facts.tokens],
        _summary(listing, groups, duplicates.facts, removals, _accounts(grouped, groups, shards), faults),
        dict(zip(chain(*names), sources, strict=True)),
        {shard.ref.entry: digests for shard, digests in zip(shards, behind, strict=True)},
        {shard.ref.entry: own for shard, own in zip(shards, named, strict=True)},
    )


def prepare_corpus(listing: Listing, settings: Settings, revision: int = REVISION) -> Corpus:
    tokenized = tokenize_corpus(listing, settings, revision)
    parts = [(shard.only(lambda name: name not in _KEPT_APART), shard) for shard in tokenized.shards]
    # Neither the files' names nor the way that tokens are stored may change what is learned.
    parts.sort(key=lambda part: (part[0].facts.content, part[0].ref.digest))
    shards = [shard for shard, _ in parts]
    index, vocabulary = stages.index_text(shards), stages.choose_vocabulary(shards, settings)
    documents = sum(shard.facts.documents for shard in shards)
    has_paragraphs = any(shard.facts.has_paragraphs for shard in shards)
    unit = document_unit(documents, has_many_text_files(listing.files), has_paragraphs, settings.vocabulary)
    return Corpus(
        shards,
        tokenized.summary,
        tokenized.sources,
        tokenized.shard_sources,
        tokenized.shard_files,
        index,
        vocabulary,
        unit,
        [whole / DOCUMENT_LENGTHS for _, whole in parts],
        [whole / STRETCH_LENGTHS for _, whole in parts],
        [whole / BREAKS for _, whole in parts],
    )
