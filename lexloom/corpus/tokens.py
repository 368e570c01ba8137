"""A shard's tokens, and the training text that is made from all the shards."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import repeat
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from lexloom._utils.arrays import Flags, Floats, Hashes, Integers, among, offsets_of, ranges
from lexloom._utils.spooling import spooled
from lexloom.corpus.columns import as_arrow, numbers_in, read_table, take_runs
from lexloom.corpus.hashing import hash_runs, hash_texts
from lexloom.corpus.tokenizer import Tokenized

# Longer segments are cut, never truncated, so that a corpus of one line can be shuffled and held out.
SEGMENT_TOKENS = 2000
HELD_OUT_ONE_IN = 100
SAMPLE_TOKENS = 100_000
MIN_RECURRENCES = 1000
SCAN_TOKENS = 4_000_000
TOKENS, SEGMENT_HASHES, HELD_OUT = "tokens.parquet", "segments.parquet", "held_out.parquet"
FILES, DOCUMENT_LENGTHS, STRETCH_LENGTHS = "files.npy", "document_lengths.npy", "stretch_lengths.npy"
BREAKS = "breaks.npy"  # a bit for each token, set if it follows punctuation


class Segments(NamedTuple):
    tokens: Integers  # word numbers
    offsets: Integers  # where each segment starts, then where the last ends

    @staticmethod
    def joined(parts: Sequence["Segments"]) -> "Segments":
        lengths = np.concatenate([np.diff(part.offsets) for part in parts])
        return Segments(np.concatenate([part.tokens for part in parts]), offsets_of(lengths))

    def where(self, wanted: Flags) -> "Segments":
        lengths = np.diff(self.offsets)
        return Segments(self.tokens[np.repeat(wanted, lengths)], offsets_of(lengths[wanted]))

    def take(self, chosen: Integers) -> "Segments":
        return Segments(*take_runs(self.tokens, self.offsets, chosen))

    def _stretches(self) -> Iterator[tuple[int, Integers]]:
        """Yield a few million tokens at a time, since all of them may not fit in memory."""
        return ((start, self.tokens[start : start + SCAN_TOKENS]) for start in range(0, len(self.tokens), SCAN_TOKENS))

    def words_present(self, words: int) -> Flags:
        present = np.zeros(words, bool)
        for _, tokens in self._stretches():
            present[tokens] = True
        return present

    def positions_of(self, wanted: Flags) -> Integers:
        found = [start + np.flatnonzero(wanted[tokens]) for start, tokens in self._stretches()]
        return np.concatenate([np.zeros(0, np.int64), *found])

    def renumbered(self, numbers: Integers) -> "Segments":
        """Give each word its new number, and drop those whose new number is negative."""
        tokens = numbers[self.tokens]
        unknown = np.flatnonzero(tokens < 0)
        return Segments(tokens[tokens >= 0], self.offsets - np.searchsorted(unknown, self.offsets))


@dataclass(frozen=True)
class TokenShard:
    words: pl.Series  # the shard's own, which its tokens index
    segments: Segments
    hashes: Hashes  # of each segment's words

    @classmethod
    def of(cls, tokenized: Tokenized) -> Self:
        words, tokens, offsets = tokenized
        pieces = -(-np.diff(offsets) // SEGMENT_TOKENS)
        starts = np.repeat(offsets[:-1], pieces) + ranges(np.zeros_like(pieces), pieces) * SEGMENT_TOKENS
        offsets = np.append(starts, len(tokens))
        return cls(words, Segments(tokens, offsets), hash_runs(hash_texts(words.to_list())[tokens], offsets))

    @property
    def held_out(self) -> Flags:
        """Flag the held-out segments. Content decides, so that any two versions have text that neither has seen."""
        return np.equal(self.hashes % HELD_OUT_ONE_IN, 0)

    def text(self) -> bytes:
        """Give a line of UTF-8 for each segment, with spaces between its words."""
        tokens, offsets = self.segments
        spelled = pl.concat([self.words + " ", self.words + "\n"])
        is_last = np.zeros(len(tokens), np.int32)
        is_last[offsets[1:] - 1] = len(self.words)
        _, ends, data = as_arrow(spelled).take(tokens + is_last).buffers()
        return bytes((data or b"")[: np.frombuffer(ends, np.int64)[len(tokens)]])

    def save(self, folder: Path, **columns: Integers) -> None:
        """Write the shard to a folder. The `columns` are added to its table of words."""
        counts = np.bincount(self.segments.tokens, minlength=len(self.words))
        pl.DataFrame({"word": self.words, "count": counts, **columns}).write_parquet(folder / "words.parquet")
        pl.DataFrame({"token": self.segments.tokens}).write_parquet(folder / TOKENS, compression_level=1)
        np.save(folder / "offsets.npy", self.segments.offsets)
        np.save(folder / "hashes.npy", self.hashes)

    @classmethod
    def load(cls, folder: Path) -> Self:
        tokens = read_table(folder / TOKENS)["token"].to_numpy(writable=True)
        offsets, hashes = (np.load(folder / f"{name}.npy") for name in ("offsets", "hashes"))
        return cls(word_counts(folder)["word"], Segments(tokens, offsets), hashes)


def save_segment_files(folder: Path, files: Integers, tokenized: Tokenized) -> None:
    """Given each text's file. Most shards come from one file, and need no such record."""
    if files.any():
        np.save(folder / FILES, np.repeat(files, -(-np.diff(tokenized.offsets) // SEGMENT_TOKENS)))


def segment_files(folder: Path, segments: int) -> Integers:
    """Which file of its group each of a shard's segments came from."""
    if not (folder / FILES).exists():
        return np.zeros(segments, np.int64)
    files: Integers = np.load(folder / FILES)
    return files.astype(np.int64)


def word_counts(folder: Path, *columns: str) -> pl.DataFrame:
    return read_table(folder / "words.parquet", ["word", "count", *columns])


def training_text(
    shards: Sequence[Path], weights: Sequence[float], vocabulary: pl.Series, scratch: Path
) -> tuple[Segments, Hashes, Floats, Segments]:
    """Give the text to train on, mapped from `scratch`, its segments' hashes and weights, and the text held out."""
    lengths, hashes, held_out = [], [], []

    def trained_on() -> Iterator[Integers]:
        for shard in map(TokenShard.load, shards):
            segments = shard.segments.renumbered(numbers_in(vocabulary, shard.words))
            has_context = np.diff(segments.offsets) > 1
            held_out.append(segments.where(has_context & shard.held_out))
            tokens, offsets = segments.where(has_context & ~shard.held_out)
            lengths.append(np.diff(offsets))
            hashes.append(shard.hashes[has_context & ~shard.held_out])
            yield tokens

    tokens = spooled(trained_on(), np.int32, scratch / "training")
    text, repeats = Segments(tokens, offsets_of(np.concatenate(lengths))), np.repeat(weights, list(map(len, lengths)))
    return text, np.concatenate(hashes), repeats, Segments.joined(held_out)


def index_segments(shards: Iterable[TokenShard], weights: Sequence[float]) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Give each segment's `hash` and weighted `tokens`, and the `hash` and `words` of a sample of the held-out ones."""
    tables, sample = [], pl.DataFrame(schema={"hash": pl.UInt64, "words": pl.List(pl.String)})
    for shard, weight in zip(shards, weights, strict=True):
        tables.append(pl.DataFrame({"hash": shard.hashes, "tokens": np.diff(shard.segments.offsets) * float(weight)}))
        held = TokenShard(shard.words, shard.segments.where(shard.held_out), shard.hashes[shard.held_out])
        words = pl.Series(held.text().decode().split("\n")[:-1], dtype=pl.String).str.split(" ")
        sample = pl.concat([sample, pl.DataFrame({"hash": held.hashes, "words": words})]).unique("hash").sort("hash")
        sample = sample.filter(pl.col("words").list.len().cum_sum() <= SAMPLE_TOKENS)
    # The sums are rounded, so that they do not depend on the order in which they were added up.
    return pl.concat(tables).group_by("hash").agg(pl.col("tokens").sum().round(4)).sort("hash"), sample.rechunk()


def tokens_changed(old: pl.DataFrame, new: pl.DataFrame) -> tuple[int, int]:
    """Count the tokens that were added and those that were removed, between two tables of segments."""
    signed = pl.concat([new, old.with_columns(-pl.col("tokens").cast(pl.Float64))])  # Format 1 has integers.
    both = signed.group_by("hash").agg(pl.col("tokens").sum())["tokens"].to_numpy()
    return math.ceil(both.clip(min=0).sum()), math.ceil(-both.clip(max=0).sum())


def segments_of(lists: pl.Series, vocabulary: pl.Series) -> Segments:
    """Build segments from a list of words for each, dropping the words that the vocabulary lacks."""
    words = lists.explode(empty_as_null=False)
    return Segments(np.arange(len(words)), offsets_of(lists.list.len().to_numpy())).renumbered(
        numbers_in(vocabulary, words)
    )


def word_order(shards: Iterable[TokenShard]) -> float | None:
    """Measure how much more often word pairs recur in order than reversed: near 1 in prose, 0 if shuffled."""
    same = reverse = 0
    for shard in shards:
        tokens = shard.segments.tokens[:SAMPLE_TOKENS].astype(np.int64)
        left, right = (part[tokens[:-1] != tokens[1:]] for part in (tokens[:-1], tokens[1:]))
        pairs, counts = np.unique(left << 32 | right, return_counts=True)
        flipped = right << 32 | left
        same += int((counts * (counts - 1)).sum())
        reverse += int(counts[np.searchsorted(pairs, flipped[among(flipped, pairs)])].sum())
    return round(max(1 - reverse / same, 0), 3) if same >= MIN_RECURRENCES else None


def sample_text(shards: Sequence[Path], vocabulary: pl.Series, share: float, weights: Sequence[float] = ()) -> Segments:
    """Take about this share of the text that is not held out, chosen by content so that it outlasts a refresh.

    A shard's share is multiplied by its weight, if `weights` are given.
    """
    parts = []
    for shard, weight in zip(map(TokenShard.load, shards), weights or repeat(1), strict=False):
        chosen = shard.segments.where((shard.hashes / 2**64 <= share * weight) & ~shard.held_out)
        parts.append(chosen.renumbered(numbers_in(vocabulary, shard.words)))
    return Segments.joined(parts)


def some_tokens(shards: Iterable[TokenShard], wanted: int, total: int) -> list[str]:
    """About `wanted` of the `total` tokens: held-out text, and other text only if there is too little of that."""
    tokens = []
    for shard in shards:
        order = (shard.hashes % HELD_OUT_ONE_IN + shard.hashes / 2**64) / HELD_OUT_ONE_IN
        tokens += shard.words.gather(shard.segments.where(order <= wanted / total).tokens).to_list()
    return tokens
