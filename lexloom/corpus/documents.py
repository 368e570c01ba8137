"""In how many documents each word stands, so that what only one of them says is not published.

A text file may be one ticket or a collection of thousands, and nothing marks where one of those ends. So its
paragraphs count again for a word only after a stretch of text that is longer than a ticket is likely to be.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lexloom._utils.arrays import Flags, Integers
from lexloom._utils.jit import kernel
from lexloom.corpus.files import FORMATS, CorpusFile
from lexloom.corpus.tokenizer import Tokenized

MANY_FILES = 20
# Tokens. The long stretch is about a tenth of the smallest corpus that has it, so that it costs few words.
SHORT_STRETCH, LONG_STRETCH = 2000, 10_000
LARGE_CORPUS = 600_000  # bytes
_BYTES_FOR_A_LEAD_TOKEN = 16  # so that a tiny shard is not all lead


class Spacing(NamedTuple):
    stretch: int  # the tokens after which a word counts again
    lead: int  # the tokens at a shard's start that do not count, since the shard before may have counted their words


class Layout(NamedTuple):
    """Where each segment of a shard comes from."""

    owners: Integers  # its document
    files: Integers
    is_paragraph: Flags  # of a text file that is not one document


class Counted(NamedTuple):
    documents: Integers  # their lengths
    stretches: Integers  # likewise, with a text file's paragraphs joined
    frequencies: dict[str, Integers]  # each word's `documents`, `stretches` and `passages`


def has_many_text_files(files: Sequence[CorpusFile]) -> bool:
    """Tell whether there are so many text files that each is likely one ticket or article, not a collection."""
    formats = (file.source.settings.format or FORMATS.get(file.extension) or "text" for file in files)
    return sum(kind == "text" for kind in formats) >= MANY_FILES


def spacing_of(corpus_bytes: int, shard_size: int, follows_a_shard: bool) -> Spacing:
    """The stretch has only two lengths, so that a growing corpus keeps its cached tokens."""
    stretch = LONG_STRETCH if corpus_bytes >= LARGE_CORPUS else SHORT_STRETCH
    return Spacing(stretch, min(stretch, shard_size // _BYTES_FOR_A_LEAD_TOKEN) if follows_a_shard else 0)


@kernel
def _count(
    tokens: Integers, offsets: Integers, soonest: Integers, latest: Integers, spacing: Spacing, counts: Integers
) -> None:
    """A word counts again after a stretch, but within the bounds that its segment has in `soonest` and `latest`."""
    counts_from = np.full(len(counts), spacing.lead, np.int64)
    for segment in range(len(offsets) - 1):
        for at in range(offsets[segment], offsets[segment + 1]):
            if at >= counts_from[tokens[at]]:
                counts[tokens[at]] += 1
                counts_from[tokens[at]] = min(max(at + spacing.stretch, soonest[segment]), latest[segment])


def _ends(groups: Integers, offsets: Integers) -> Integers:
    """Give the token at which each segment's group ends. The groups' numbers ascend."""
    ends: Integers = offsets[np.searchsorted(groups, groups, "right")]
    return ends


def _lengths(ends: Integers) -> Integers:
    return np.diff(np.union1d([0], ends))


def _stretch_lengths(document_ends: Integers, origin_ends: Integers, stretch: int) -> Integers:
    """Cut each file at the first paragraph's end after every stretch. A short rest joins the stretch before it."""
    lengths = _lengths(origin_ends)
    ends = np.cumsum(lengths)
    cuts = [ends]
    for start, end in zip((ends - lengths)[lengths >= 2 * stretch], ends[lengths >= 2 * stretch], strict=True):
        while (start := document_ends[np.searchsorted(document_ends, start + stretch)]) <= end - stretch:
            cuts.append(np.array([start]))
    return _lengths(np.concatenate(cuts))


def count_documents(tokenized: Tokenized, layout: Layout, spacing: Spacing) -> Counted:
    """Passages are for a corpus of few documents, where even one record counts once for each stretch of it."""
    (words, tokens, offsets), (owners, files, is_paragraph) = tokenized, layout
    # A segment's origin is its record, or else its text file.
    is_same_origin = (np.diff(owners) == 0) | (is_paragraph[1:] & (np.diff(files) == 0))
    origins = np.cumsum(np.append(False, ~is_same_origin))[: len(owners)]
    document_ends, origin_ends = _ends(owners, offsets), _ends(origins, offsets)
    if not is_paragraph[:1].any():  # No record is cut by a shard's edge.
        spacing = spacing._replace(lead=0)

    def counted(soonest: Integers, spacing: Spacing) -> Integers:
        _count(tokens, offsets, soonest, origin_ends, spacing, counts := np.zeros(len(words), np.int64))
        return counts

    frequencies = {
        "documents": counted(document_ends, Spacing(0, 0)),
        "stretches": counted(document_ends, spacing),
        "passages": counted(np.zeros_like(document_ends), spacing),
    }
    return Counted(_lengths(document_ends), _stretch_lengths(document_ends, origin_ends, spacing.stretch), frequencies)
