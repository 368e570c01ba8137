"""Which words get a vector of their own."""

import hashlib
from collections.abc import Iterable, Sequence

import polars as pl

from lexloom.corpus.tokenizer import Tokenizer
from lexloom.errors import InputError
from lexloom.settings.sections import VocabularySettings

DIGEST = "sha256:"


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


def _as_words(entries: Sequence[str], tokenizer: Tokenizer, setting: str) -> list[str]:
    # A protected term's token, as inherited settings have it, is not always found again as it is spelled.
    found, spaced = (tokenizer.tokenize_all([e.replace("_", gap) for e in entries]) if entries else [] for gap in "_ ")
    found = [again if again == [entry] else tokens for entry, tokens, again in zip(entries, found, spaced, strict=True)]
    for entry, tokens in zip(entries, found, strict=True):
        if len(tokens) != 1:
            raise InputError(
                f"{setting} lists {entry!r}, which is not one word but {tokens}. "
                "List single words, or add it to text.protected_terms."
            )
    return [tokens[0] for tokens in found]


def _digest(word: str) -> str:
    return DIGEST + hashlib.sha256(word.encode()).hexdigest()


def with_canonical_lists(settings: VocabularySettings, tokenizer: Tokenizer) -> VocabularySettings:
    """The words to keep spelled as tokens are, and those to block as digests, since settings get published."""
    inherited = {entry for entry in settings.block if entry.startswith(DIGEST)}
    block = inherited | set(
        map(_digest, _as_words(sorted({*settings.block} - inherited), tokenizer, "vocabulary.block"))
    )
    keep = {word for word in _as_words(settings.keep, tokenizer, "vocabulary.keep") if _digest(word) not in block}
    return settings.model_copy(update={"keep": tuple(sorted(keep)), "block": tuple(sorted(block))})


def choose_words(counts: pl.DataFrame, settings: VocabularySettings) -> pl.DataFrame:
    """The vocabulary's `word` and `count`, commonest first and then alphabetical. The lists must be canonical."""
    keep, digests = list(settings.keep), set(settings.block)
    frequent = counts.filter(pl.col("count") >= settings.min_count)["word"]
    block = [word for word in frequent if _digest(word) in digests] if digests else []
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
