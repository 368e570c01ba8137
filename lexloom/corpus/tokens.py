"""A shard's tokens, and the training text that is made from all the shards."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from lexloom.arrays import Flags, Hashes, Integers, offsets_of, ranges, spooled
from lexloom.corpus.columns import as_arrow, numbers_in, read_table
from lexloom.corpus.hashing import hash_runs, hash_texts
from lexloom.corpus.tokenizer import Tokenized

# Longer segments are cut, never truncated, so that a corpus of one line can be shuffled and held out.
SEGMENT_TOKENS = 2000
HELD_OUT_ONE_IN = 100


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

    def renumbered(self, numbers: Integers) -> "Segments":
        """Each word by its new number, without those that have a negative one."""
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
        return cls(words, Segments(tokens, offsets), hash_runs(hash_texts(words)[tokens], offsets))

    @property
    def held_out(self) -> Flags:
        """Chosen by content, so that any two versions have text that neither has seen."""
        return np.equal(self.hashes % HELD_OUT_ONE_IN, 0)

    def text(self) -> bytes:
        """A line of UTF-8 for each segment, with spaces between its words."""
        tokens, offsets = self.segments
        spelled = pl.concat([self.words + " ", self.words + "\n"])
        is_last = np.zeros(len(tokens), np.int32)
        is_last[offsets[1:] - 1] = len(self.words)
        _, ends, data = as_arrow(spelled).take(tokens + is_last).buffers()
        return bytes(data[: np.frombuffer(ends, np.int64)[len(tokens)]])

    def save(self, folder: Path) -> None:
        counts = np.bincount(self.segments.tokens, minlength=len(self.words))
        pl.DataFrame({"word": self.words, "count": counts}).write_parquet(folder / "words.parquet")
        np.save(folder / "tokens.npy", self.segments.tokens)
        np.save(folder / "offsets.npy", self.segments.offsets)
        np.save(folder / "hashes.npy", self.hashes)

    @classmethod
    def load(cls, folder: Path) -> Self:
        tokens, offsets, hashes = (np.load(folder / f"{name}.npy") for name in ("tokens", "offsets", "hashes"))
        return cls(word_counts(folder)["word"], Segments(tokens, offsets), hashes)


def word_counts(folder: Path) -> pl.DataFrame:
    return read_table(folder / "words.parquet")


def training_text(shards: Sequence[Path], vocabulary: pl.Series, scratch: Path) -> tuple[Segments, Segments]:
    """The text to train on and the text held out, in the vocabulary's numbers, mapped from `scratch`."""
    lengths, held_out = [], []

    def trained_on() -> Iterator[Integers]:
        for shard in map(TokenShard.load, shards):
            segments = shard.segments.renumbered(numbers_in(vocabulary, shard.words))
            has_context = np.diff(segments.offsets) > 1
            held_out.append(segments.where(has_context & shard.held_out))
            tokens, offsets = segments.where(has_context & ~shard.held_out)
            lengths.append(np.diff(offsets))
            yield tokens

    tokens = spooled(trained_on(), np.int32, scratch / "training")
    return Segments(tokens, offsets_of(np.concatenate(lengths))), Segments.joined(held_out)
