"""The stage that reads and cleans files."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from lexloom.corpus import shards
from lexloom.corpus.files import CorpusFile
from lexloom.corpus.filtering import document_filter
from lexloom.corpus.selection import selection_of
from lexloom.corpus.tokenizer import Tokenizer
from lexloom.runtime.runner import current_cache
from lexloom.runtime.stage import Context, cache_key, stage
from lexloom.runtime.watching import Size
from lexloom.settings import Settings
from lexloom.settings.sections import TextSettings
from lexloom.storage.cache import digest_of
from lexloom.storage.digests import file_digests

_READERS = "polars", "mwparserfromhell", "opencc", "python-stdnum", "rjieba", "selectolax", "sqlglot", "w3lib"


@dataclass(frozen=True)
class FileGroup:
    """The files that one task reads, which are all of one source."""

    files: list[CorpusFile]

    @property
    def size(self) -> Size:
        return Size(sum(file.size for file in self.files), "B")

    @cached_property
    def digests(self) -> list[str]:
        memory = current_cache().work / "cache/digests" / f"{digest_of(self.files[0].path)}.json"
        return file_digests(self.files, memory)


@cache_key.register
def _by_content(group: FileGroup) -> Any:
    source, files = group.files[0].source, zip(group.digests, group.files, strict=True)
    contents = [(digest, file.extension, file.compression) for digest, file in files]
    partitions = [selection.partitions for file in group.files if (selection := selection_of(file))]
    choice = [source.exclusions, source.loose_exclusions, source.first_day]
    return [contents, partitions, cache_key(source.settings), choice]


@dataclass(frozen=True)
class Texts:
    written: shards.Written
    digests: list[str]  # of the files

    @property
    def size(self) -> Size:
        return Size(sum(self.written.shards), "B")


@stage("read", version=11, libraries=_READERS, per_shard=True)
def read(context: Context, group: FileGroup, settings: Settings, revision: int, whole_files: bool) -> Texts:
    """Read and clean the files into shards of text."""
    own = group.files[0].source.settings
    unwanted = document_filter(own.filter_junk and not settings.text.pretokenized, settings.steps.filters)
    reading = shards.Reading(group.files, whole_files, unwanted)
    tokenizer = Tokenizer(TextSettings(**vars(settings.text)), revision)  # with defaults for what does not reach it
    written = shards.write_shards(reading, own.shard_size, tokenizer, context.out, context.threads)
    return Texts(written, group.digests)
