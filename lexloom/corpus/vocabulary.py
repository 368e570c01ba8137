"""Which words get a vector of their own."""

from collections.abc import Iterable

import numpy as np
import polars as pl

from lexloom.arrays import Floats, Integers
from lexloom.corpus.tokenizer import Tokenizer
from lexloom.errors import InputError
from lexloom.settings import VocabularySettings


def total_counts(shards: Iterable[pl.DataFrame]) -> pl.DataFrame:
    """Sum tables of `word` and `count`, whenever those waiting outweigh the sum so far."""

    def summed(tables: list[pl.DataFrame]) -> pl.DataFrame:
        return pl.concat(tables).group_by("word").agg(pl.col("count").sum())

    tables = [pl.DataFrame(schema={"word": pl.String, "count": pl.Int64})]
    for shard in shards:
        tables.append(shard)
        if sum(map(len, tables[1:])) > len(tables[0]):
            tables = [summed(tables)]
    return summed(tables)


def _as_words(entries: Iterable[str], tokenizer: Tokenizer, setting: str) -> list[str]:
    words = []
    for entry in entries:
        word = tokenizer.as_word(entry)
        if word is None:
            raise InputError(
                f"{setting} lists {entry!r}, which is not one word but {tokenizer.tokenize(entry)}. "
                "List single words, or add it to text.protected_terms."
            )
        words.append(word)
    return words


def listed_words(settings: VocabularySettings, tokenizer: Tokenizer) -> tuple[list[str], list[str]]:
    """The words to keep and to block, spelled as tokens are."""
    keep = _as_words(settings.keep, tokenizer, "vocabulary.keep")
    return keep, _as_words(settings.block, tokenizer, "vocabulary.block")


def choose_words(counts: pl.DataFrame, settings: VocabularySettings, tokenizer: Tokenizer) -> pl.DataFrame:
    """The vocabulary's `word` and `count`, commonest first and then alphabetical."""
    keep, block = listed_words(settings, tokenizer)
    unseen = pl.DataFrame({"word": keep, "count": [0] * len(keep)}, schema=counts.schema)
    kept = pl.col("word").is_in(keep)
    words = (
        total_counts([counts, unseen])
        .filter((kept | (pl.col("count") >= settings.min_count)) & ~pl.col("word").is_in(block))
        .sort(~kept, -pl.col("count"), "word")
    )
    size = max(settings.max_size or len(words), words.select(kept.sum()).item())
    return words.head(size).sort(-pl.col("count"), "word")


def check_size(seen: int, tokens: int, dim: int, settings: VocabularySettings) -> None:
    if seen > dim:
        return
    if settings.max_size is not None and settings.max_size <= dim:
        raise InputError(
            f"vocabulary.max_size ({settings.max_size}) is too small for dim {dim}. Raise it, or lower dim."
        )
    raise InputError(
        f"The corpus is too small for dim {dim}: its {tokens:,} tokens give {seen:,} words at "
        f"vocabulary.min_count {settings.min_count}, and there must be more words than dimensions. "
        "Add text, or lower dim or vocabulary.min_count."
    )


def keep_probabilities(counts: Integers, sample: float) -> Floats:
    """word2vec's chance that an occurrence of each word survives subsampling."""
    if not sample:
        return np.ones(len(counts))
    ratios = sample * counts.sum() / np.maximum(counts, 1)
    chances: Floats = np.minimum(np.sqrt(ratios) + ratios, 1)
    return chances
