"""Find the runs of two to five tokens that act as one term.

Such a run recurs more than its parts would by chance, and the words around it vary. The second test keeps out both
the pieces of a longer term and the pieces of a sentence that many documents repeat.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from lexloom._utils.arrays import STRETCH, Flags, Floats, Hashes, Integers, offsets_of, row_slices
from lexloom._utils.parallel import in_threads
from lexloom.corpus.columns import HAN
from lexloom.corpus.hashing import extended
from lexloom.corpus.stopwords import LINKS, OUTSIDE_PHRASES
from lexloom.learn.clauses import GAP, UNKNOWN, Clauses, per_token

LONGEST = 5
PARTS = 8  # It does not follow the threads, so that the result does not either.
LEAST_USES = 4  # occurrences that differ in the words around them
REACH = 3  # tokens on each side that tell one use from another
FRAME = 6  # places on each side in which the fixed words of a template are looked for
COHESION, LINKED_COHESION = 0.35, 0.5  # the least normalised PMI; a phrase with a function word in it needs more
BOUND = 0.85  # the share of its uses from which a word or a run belongs to its neighbour
_SCHEMA = pl.Schema(
    {
        "tokens": pl.List(pl.Int32),
        "count": pl.Int64(),
        "documents": pl.Int64(),
        "uses": pl.Int64(),
        "cohesion": pl.Float64(),
    }
)


class Runs(NamedTuple):
    """The occurrences of several runs of tokens, which all have one length."""

    positions: Integers  # where they start, grouped by run
    counts: Integers  # of each run

    @property
    def owners(self) -> Integers:
        return np.repeat(np.arange(len(self.counts)), self.counts)

    @property
    def firsts(self) -> Integers:
        return self.positions[offsets_of(self.counts)[:-1]]

    @staticmethod
    def joined(parts: Sequence["Runs"]) -> "Runs":
        return Runs(*map(np.concatenate, zip(*parts, strict=True)))

    def where(self, wanted: Flags) -> "Runs":
        return Runs(self.positions[np.repeat(wanted, self.counts)], self.counts[wanted])


class Candidates(NamedTuple):
    table: pl.DataFrame  # each one's `tokens`, `count`, `documents`, `uses` and `cohesion`
    positions: Integers  # where its uses start, one candidate after another


class _Roles(NamedTuple):
    """What each token may do in a phrase."""

    is_content: Flags  # may end one
    is_link: Flags
    is_number: Flags
    is_function: Flags
    is_han: Flags


def _roles(words: pl.Series) -> _Roles:
    small = words.str.to_lowercase()
    is_function = small.is_in(list(OUTSIDE_PHRASES)) | small.str.contains(r"n't$|'(?:m|re|ve|ll|d)$|^(?:it|that)'s$")
    # This leaves out placeholders, emoji, and the punctuation of pretokenised text.
    is_word = small.str.contains(r"^\.?[\p{L}\p{N}](?:.*[\p{L}\p{N}\p{M}+#])?[+#]?$") & ~small.str.contains("[<>]")
    is_number = is_word & ~small.str.contains(r"\p{L}")
    flags = is_word & ~is_function, small.is_in(list(LINKS)), is_number, is_function, small.str.contains(HAN)
    return _Roles(*(per_token(each.to_numpy()) for each in flags))


def _starts(tokens: Integers, roles: _Roles, counts: Integers, words: pl.Series) -> Integers:
    """Where a phrase may start. A word that hardly occurs without a preposition, as in "in vitro", brings it along."""
    may_start, found = roles.is_content & ~roles.is_number, []
    for link in np.flatnonzero(words.str.to_lowercase().is_in(["in", "on", "at"]).to_numpy()):
        at = np.flatnonzero(tokens == link)
        is_bound = may_start & (np.bincount(tokens[at + 1] % len(counts), minlength=len(counts)) > BOUND * counts)
        may_start &= ~is_bound
        found.append(at[is_bound[tokens[at + 1]]])
    return np.concatenate([np.flatnonzero(may_start[tokens]), *found]).astype(np.int32)


def _grouped(keys: Integers) -> tuple[Integers, Integers]:
    """Return the order that sorts the keys, and how often each distinct one occurs."""
    order = np.argsort(keys)
    ordered = keys[order]
    return order, np.diff(np.flatnonzero(np.concatenate([[True], ordered[1:] != ordered[:-1], [len(keys) > 0]])))


def _recurring(tokens: Integers, starts: Integers, roles: _Roles, least: int) -> Iterator[Runs]:
    """Yield the runs of each length that occur `least` times. Only the extensions of those can do so too."""
    positions, owners, may_follow = starts, tokens[starts], roles.is_content | roles.is_link
    for last in range(1, LONGEST):
        following = tokens[positions + last]
        goes_on = may_follow[following]
        order, counts = _grouped(owners[goes_on].astype(np.int64) << 32 | following[goes_on])
        runs = Runs(positions[goes_on][order], counts).where(counts >= least)
        positions, owners = runs.positions, runs.owners
        yield runs


def _recurring_in_parts(tokens: Integers, starts: Integers, roles: _Roles, least: int, threads: int) -> Iterator[Runs]:
    """Runs that start with different words have nothing to do with each other, so threads can find them apart."""
    part_of = (tokens[starts] % PARTS).astype(np.uint8)
    parts = [_recurring(tokens, starts[part_of == part], roles, least) for part in range(PARTS)]
    for _ in range(1, LONGEST):
        yield Runs.joined(list(in_threads(next, parts, threads)))


def _hashes(rows: Integers) -> Hashes:
    """Hash each row of tokens, passing over its gaps."""
    hashes = np.zeros(len(rows), np.uint64)
    for column in rows.T:
        hashes = np.where(column == GAP, hashes, extended(hashes, column.astype(np.uint64)))
    return hashes


class _Counts:
    """How often each word and each recurring run occurs."""

    def __init__(self, of_words: Integers) -> None:
        self.total = int(of_words[:GAP].sum())
        self._hashes: Hashes = np.zeros(0, np.uint64)
        self._counts: Integers = np.zeros(0, np.int64)
        self.add(np.arange(len(of_words))[:UNKNOWN, None], of_words[:UNKNOWN])

    def add(self, rows: Integers, counts: Integers) -> None:
        hashes = np.append(self._hashes, _hashes(rows))
        order = np.argsort(hashes)
        self._hashes, self._counts = hashes[order], np.append(self._counts, counts)[order]

    def of(self, rows: Integers) -> Integers:
        """A run that was not counted, since no phrase starts like it, gets the count of its rarest word."""
        hashes = _hashes(rows)
        at = np.searchsorted(self._hashes, hashes).clip(max=len(self._hashes) - 1)
        counts = np.where(self._hashes[at] == hashes, self._counts[at], self.total)
        if rows.shape[1] > 1 and (is_missing := counts == self.total).any():
            counts[is_missing] = np.min([self.of(column[:, None]) for column in rows[is_missing].T], axis=0)
        return counts


def _cohesion(rows: Integers, counts: Integers, known: _Counts, roles: _Roles) -> Floats:
    """Normalised pointwise mutual information (Bouma 2009), at the weakest place to cut each run in two."""
    is_link, length = roles.is_link[rows], rows.shape[1]
    most = np.zeros(len(rows))
    for cut in range(1, length):
        # A link at the start of the second part was never counted with it.
        right = np.where(np.logical_and.accumulate(is_link[:, cut:], axis=1), GAP, rows[:, cut:])
        expected = known.of(rows[:, :cut]) / known.total * known.of(right)
        most = np.maximum(most, np.where(is_link[:, 0] & (cut == 1) & (length > 2), 0, expected))
    cohesion: Floats = np.log(counts / most) / np.log((known.total + 1) / counts)
    return cohesion


def _is_shaped_like_a_term(rows: Integers, roles: _Roles) -> Flags:
    """Several numbers may be an account's, and one among Chinese words is nearly always a date or an amount."""
    has_few_numbers = roles.is_number[rows].sum(axis=1) <= ~roles.is_han[rows].any(axis=1)
    is_shaped: Flags = roles.is_content[rows[:, -1]] & has_few_numbers & np.diff(rows).all(axis=1)
    return is_shaped


def _side(tokens: Integers, nearest: Integers, step: int, roles: _Roles) -> tuple[Hashes, Integers]:
    """Hash the clause's next few tokens in one direction, and give the first that is no function word."""
    hashes, anchors = np.zeros(len(nearest), np.uint64), np.full(len(nearest), GAP)
    is_inside, is_sought = np.ones(len(nearest), bool), np.ones(len(nearest), bool)
    # Numbers, placeholders and rare words all count as one, since they fill the slots of a template.
    is_named = (roles.is_content & ~roles.is_number) | roles.is_function
    for distance in range(REACH):
        found = tokens[nearest + step * distance]
        is_inside &= found != GAP
        found = np.where(is_inside, np.where(is_named[found], found, UNKNOWN), GAP)
        hashes = extended(hashes, found.astype(np.uint64))
        anchors = np.where(is_sought, found, anchors)
        is_sought &= roles.is_function[found]
    return hashes, np.where(is_sought, GAP, anchors)


def _tallies(owners: Integers, values: Integers) -> tuple[Integers, Integers]:
    """For each distinct pair of an owner and a value, give the owner and how often the pair occurs."""
    pairs, counts = np.unique(owners.astype(np.int64) << 32 | values, return_counts=True)
    return pairs >> 32, counts


def _fixed_words(tokens: Integers, uses: Runs, length: int, roles: _Roles) -> Integers:
    """Count the places near each run that nearly always hold the same word, even beyond a slot or punctuation."""
    edges, fixed = offsets_of(uses.counts), np.zeros(len(uses.counts), np.int64)
    for step in *range(-FRAME, 0), *range(length, length + FRAME):
        found = tokens[uses.positions + step]
        # A word that most uses have is all but sure to be in the first or the last.
        guesses = found[edges[:-1]], found[edges[1:] - 1]
        times = (
            roles.is_content[word] * np.add.reduceat(found == word.repeat(uses.counts), edges[:-1]) for word in guesses
        )
        fixed += np.maximum(*times) > BOUND * uses.counts
    return fixed


def _standing_alone(text: Clauses, runs: Runs, length: int, roles: _Roles) -> tuple[Runs, Flags]:
    """Keep one occurrence of each use, and flag the runs that have enough uses and belong to nothing longer."""
    owners, size = runs.owners, len(runs.counts)
    before, left = _side(text.tokens, runs.positions - 1, -1, roles)
    after, right = _side(text.tokens, runs.positions + length, 1, roles)
    # The uses come out in the order of their hashes, so any first few are a fair sample.
    keys = owners.astype(np.int64) << 32 | (extended(extended(before, before), after) >> np.uint64(32)).astype(np.int64)
    order, repeats = _grouped(keys)
    starts = offsets_of(repeats)[:-1]
    chosen = order[starts]
    uses = Runs(np.minimum.reduceat(runs.positions[order], starts), np.bincount(owners[chosen], minlength=size))
    commonest = np.zeros(size, np.int64)
    for anchors in left[chosen], right[chosen]:
        np.maximum.at(commonest, *_tallies(owners[chosen][anchors >= 0], anchors[anchors >= 0]))
    # One fixed word may be an abbreviation in brackets, but two are a template.
    is_bound = (commonest > BOUND * uses.counts) | (_fixed_words(text.tokens, uses, length, roles) > 1)
    return uses, (uses.counts >= LEAST_USES) & ~is_bound


def find_candidates(
    text: Clauses, words: pl.Series, min_count: int, min_documents: int, threads: int = 1
) -> Candidates:
    tokens, roles = text.tokens, _roles(words)
    parts = (tokens[part] - UNKNOWN for part in row_slices(len(tokens), STRETCH))
    of_words = np.roll(sum(np.bincount(part, minlength=len(words) + 2) for part in parts), UNKNOWN)
    documents_at = np.repeat(text.documents.astype(np.int32), np.diff(text.offsets))

    def cohesive() -> Iterator[tuple[Runs, Integers, Floats]]:
        """Yield the runs of each length that may be terms, with their tokens and their cohesion."""
        known, starts = _Counts(of_words), _starts(tokens, roles, of_words, words)
        recurring = _recurring_in_parts(tokens, starts, roles, max(min_count, LEAST_USES), threads)
        for length, runs in enumerate(recurring, 2):
            rows = tokens[runs.firsts[:, None] + np.arange(length)]
            known.add(rows, runs.counts)
            cohesion = _cohesion(rows, runs.counts, known, roles)
            least = np.where(roles.is_link[rows[:, 1:]].any(axis=1), LINKED_COHESION, COHESION)
            if (is_fit := _is_shaped_like_a_term(rows, roles) & (cohesion >= least)).any():
                yield runs.where(is_fit), rows[is_fit], cohesion[is_fit]

    def standing(job: tuple[Runs, Integers, Floats]) -> Candidates:
        runs, rows, cohesion = job
        documents = np.bincount(_tallies(runs.owners, documents_at[runs.positions])[0])
        uses, is_kept = _standing_alone(text, runs, rows.shape[1], roles)
        is_kept &= documents >= min_documents
        table = {
            "tokens": pl.Series(rows).arr.to_list(),
            "count": runs.counts,
            "documents": documents,
            "uses": uses.counts,
            "cohesion": cohesion,
        }
        return Candidates(pl.DataFrame(table).filter(is_kept), uses.where(is_kept).positions)

    found = [Candidates(pl.DataFrame(schema=_SCHEMA), tokens[:0]), *in_threads(standing, [*cohesive()], threads)]
    return Candidates(pl.concat(each.table for each in found), np.concatenate([each.positions for each in found]))
