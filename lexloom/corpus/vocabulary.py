"""Which words get a vector of their own."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import polars as pl

from lexloom.corpus.accounts import Unit
from lexloom.corpus.blocking import BlockList
from lexloom.corpus.tokenizer import Tokenizer
from lexloom.corpus.tokens import word_counts
from lexloom.errors import InputError
from lexloom.settings.sections import TextSettings, VocabularySettings

USUAL_MIN_DOCUMENTS = 2
MANY_DOCUMENTS = 20


def total_counts(shards: Iterable[pl.DataFrame]) -> pl.DataFrame:
    """Sum tables of a `word` and its numbers, whenever those waiting outweigh the sum so far."""

    def summed(tables: list[pl.DataFrame]) -> pl.DataFrame:
        return pl.concat(tables).group_by("word").sum()

    tables: list[pl.DataFrame] = []
    for shard in shards:
        tables.append(shard)
        if sum(map(len, tables[1:])) > len(tables[0]):
            tables = [summed(tables)]
    return summed(tables)


def _as_words(entries: Sequence[str], tokenizer: Tokenizer, setting: str) -> list[str]:
    if not entries:
        return []
    # A protected term's token, as inherited settings have it, is not always found again as it is spelled.
    found = tokenizer.tokenize_all(list(entries))
    spaced = tokenizer.tokenize_all([entry.replace("_", " ") for entry in entries])
    found = [again if again == [entry] else tokens for entry, tokens, again in zip(entries, found, spaced, strict=True)]
    for entry, tokens in zip(entries, found, strict=True):
        if len(tokens) != 1:
            raise InputError(
                f"{setting} lists {entry!r}, which is not one word but {tokens}. "
                "List single words, or add it to text.protected_terms."
            )
    return [tokens[0] for tokens in found]


def with_canonical_keep(settings: VocabularySettings, tokenizer: Tokenizer) -> VocabularySettings:
    """Give the settings with the words to keep spelled as tokens are."""
    keep = set(_as_words(settings.keep, tokenizer, "vocabulary.keep"))
    return settings.model_copy(update={"keep": tuple(sorted(keep))})


def least_documents(settings: VocabularySettings) -> int:
    return settings.min_documents or min(USUAL_MIN_DOCUMENTS, settings.min_count)


def _counts_passages(documents: int, settings: VocabularySettings) -> bool:
    return settings.min_documents is None and documents < MANY_DOCUMENTS


def document_unit(documents: int, whole_files: bool, has_paragraphs: bool, settings: VocabularySettings) -> Unit:
    if _counts_passages(documents, settings):
        return "passage"
    if whole_files:
        return "file"
    return "stretch" if has_paragraphs else "record"


class Choice(NamedTuple):
    words: pl.DataFrame  # each `word` and its `count`, commonest first and then alphabetical
    too_few_documents: int  # how many words were left out for that reason alone


def choose_words(shards: Sequence[Path], documents: int, settings: VocabularySettings, text: TextSettings) -> Choice:
    """Choose the vocabulary of token shards that hold so many `documents`. The words to keep must be canonical."""
    spread = "passages" if _counts_passages(documents, settings) else "stretches"
    counts = total_counts(word_counts(shard, spread) for shard in shards)
    keep, least = list(settings.keep), least_documents(settings)
    # A word that stands only in a shard's lead has not been counted.
    kept, is_spread = pl.col("word").is_in(keep), pl.col(spread).clip(lower_bound=1) >= least
    frequent = counts.filter(~kept, pl.col("count") >= settings.min_count)
    frequent = frequent.filter(~BlockList(settings.block, text).covers(frequent["word"]))
    unseen = pl.DataFrame({"word": keep, "count": [0] * len(keep)}, schema={"word": pl.String, "count": pl.Int64})
    words = total_counts([frequent.filter(is_spread).drop(spread), counts.filter(kept).drop(spread), unseen])
    size = max(settings.max_size or len(words), len(keep))
    words = words.sort(~kept, -pl.col("count"), "word").head(size).sort(-pl.col("count"), "word")
    return Choice(words, len(frequent.filter(~is_spread)))


def check_size(seen: int, too_few_documents: int, tokens: int, dim: int, settings: VocabularySettings) -> None:
    if seen > dim:
        return
    if settings.max_size is not None and settings.max_size <= dim:
        raise InputError(
            f"vocabulary.max_size ({settings.max_size}) is too small for dim {dim}. Raise it, or lower dim."
        )
    if seen + too_few_documents > dim:
        raise InputError(
            f"The corpus has too few documents for dim {dim}: only {seen:,} words stand in enough of them, and there "
            "must be more words than dimensions. Add documents, or lower dim. If no document holds anything private, "
            "set vocabulary.min_documents=1."
        )
    raise InputError(
        f"The corpus is too small for dim {dim}: its {tokens:,} tokens give {seen:,} words at "
        f"vocabulary.min_count {settings.min_count}, and there must be more words than dimensions. "
        "Add text, or lower dim or vocabulary.min_count."
    )
