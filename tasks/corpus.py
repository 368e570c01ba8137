"""Stages from files to tokens and a vocabulary."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from lexloom.corpus import dedup, shards, vocabulary
from lexloom.corpus.columns import read_table
from lexloom.corpus.documents import count_documents
from lexloom.corpus.files import CorpusFile
from lexloom.corpus.removals import REMOVED, TEMPLATES, explain
from lexloom.corpus.tokenizer import Tokenizer
from lexloom.corpus.tokens import HELD_OUT, SEGMENT_HASHES, TokenShard, index_segments, word_order
from lexloom.model.folder import VOCABULARY
from lexloom.runtime.stage import Facts, Keyed, stage, unkeyed
from lexloom.settings import Settings
from lexloom.settings.sections import CorpusSettings, DedupSettings, TextSettings, VocabularySettings
from lexloom.storage.cache import Cache, Ref, digest_of
from lexloom.storage.digests import file_digests


@stage(
    "read",
    version=2,
    libraries=("polars", "mwparserfromhell", "opencc", "python-stdnum", "rjieba", "selectolax", "w3lib"),
    per_shard=True,
)
def read(
    out: Path,
    files: Sequence[CorpusFile],
    settings: CorpusSettings,
    text: TextSettings,
    revision: int,
    whole_files: bool,
    threads: int,
) -> Facts:
    reading = shards.Reading(files, settings, whole_files)
    return shards.write_shards(reading, settings.shard_size, Tokenizer(text, revision), out, threads)


def read_group(
    files: Sequence[CorpusFile], settings: Settings, revision: int, whole_files: bool, threads: int, cache: Cache
) -> tuple[Ref, bool]:
    """`read`, keyed by the files' content. Hashing them is part of the task, so that it is retried too."""
    memory = cache.work / "cache/digests" / f"{digest_of(files[0].path)}.json"
    digests = file_digests(files, memory)
    content = [(digest, file.extension, file.compression) for digest, file in zip(digests, files, strict=True)]
    # Reading only cleans, so a new dictionary entry does not repeat it.
    cleaning = Keyed(settings.text, settings.text.model_dump(exclude={"protected_terms", "chinese", "dictionary"}))
    given = {"files": Keyed(files, content), "settings": settings.corpus, "text": cleaning, "threads": unkeyed(threads)}
    ref, cached = read.run(given | {"revision": revision, "whole_files": whole_files}, cache)
    return replace(ref, facts=ref.facts | {"digests": digests}), cached


@stage("deduplicate", version=1)
def deduplicate(out: Path, texts: list[Path], settings: DedupSettings, threads: int) -> Facts:
    with TemporaryDirectory(dir=out) as scratch:
        verdict = dedup.find_duplicates(texts, settings, Path(scratch), threads)
    for number, segments in enumerate(verdict.dropped):
        np.save(out / f"{number}.npy", segments)
    verdict.removed.write_parquet(out / REMOVED)
    verdict.templates.write_parquet(out / TEMPLATES)
    removed = dict(sorted(verdict.removed["reason"].value_counts().rows()))
    return {"removed": removed, "template_lines": len(verdict.templates)}


@stage("removals", version=1)
def list_removals(out: Path, groups: list[Path], names: list[list[str]], verdict: Path) -> Facts:
    """Apart from `deduplicate`, because only this depends on the files' names."""
    tables = read_table(verdict / REMOVED), read_table(verdict / TEMPLATES)
    removed, templates = explain(list(zip(groups, names, strict=True)), *tables)
    removed.write_parquet(out / REMOVED)
    templates.write_parquet(out / TEMPLATES)
    return {}


@stage("tokenize", version=2, libraries=("polars", "rjieba"), per_shard=True)
def tokenize(out: Path, segments: Path, owners: Path, dropped: Path, text: TextSettings, revision: int) -> Facts:
    texts = read_table(segments)["text"]
    kept = np.delete(np.arange(len(texts)), np.load(dropped))
    tokenized = Tokenizer(text, revision).encode(texts.gather(kept))
    documents, frequencies = count_documents(tokenized, np.load(owners)[kept])
    shard = TokenShard.of(tokenized)
    shard.save(out, **frequencies)
    # A sum does not depend on how the segments are ordered or sharded.
    return {"tokens": len(shard.segments.tokens), "content": int(shard.hashes.sum()), "documents": documents}


@stage("index", version=1)
def index(out: Path, tokens: list[Path]) -> Facts:
    """What later versions compare their text with."""
    hashes, held_out = index_segments(map(TokenShard.load, tokens))
    hashes.write_parquet(out / SEGMENT_HASHES)
    held_out.write_parquet(out / HELD_OUT)
    largest = sorted(tokens, key=lambda shard: -(shard / "tokens.npy").stat().st_size)[:8]
    return {"word_order": word_order(map(TokenShard.load, largest))}


@stage("vocabulary", version=2)
def choose_vocabulary(
    out: Path, tokens: list[Path], documents: int, settings: VocabularySettings, text: TextSettings
) -> Facts:
    words, too_few_documents = vocabulary.choose_words(tokens, documents, settings, text)
    words.rechunk().write_parquet(out / VOCABULARY)
    return {"words": len(words), "seen": int((words["count"] > 0).sum()), "too_few_documents": too_few_documents}
