"""Draw a sample of a corpus's new text, with the file that each segment came from."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from lexloom._utils.arrays import Flags, Hashes, among
from lexloom.corpus.columns import numbered
from lexloom.corpus.tokens import Segments, TokenShard, segment_files
from lexloom.evaluate.delivery import Sample
from lexloom.evaluate.delivery_signs import Text

NEW_TOKENS, OLD_TOKENS, SHARD_TOKENS = 300_000, 150_000, 20_000


class Shard(NamedTuple):
    folder: Path
    names: Sequence[str]  # of the files behind it
    is_changed: Sequence[bool]  # whether production lacks each of them as it now is


def _some(shard: TokenShard, wanted: Flags, tokens: float) -> tuple[Flags, float]:
    """About so many tokens of the wanted segments, chosen by content, and their share of those."""
    share = min(tokens / max(int(np.diff(shard.segments.offsets)[wanted].sum()), 1), 1)
    return wanted & (shard.hashes / 2**64 <= share), share


def draw_sample(shards: Sequence[Shard], seen: Hashes, corpus_tokens: int) -> Sample | None:
    """`seen` has the sorted hashes of production's segments, if they are known. None if no text is new."""
    changed = [shard for shard in shards if any(shard.is_changed)]
    if not changed:
        return None
    used = changed + [shard for shard in shards if not any(shard.is_changed)][: OLD_TOKENS // SHARD_TOKENS]
    words, parts, files, weights, names, first_word = [], [], [], [], list[str](), 0
    for folder, own_names, is_changed in used:
        shard = TokenShard.load(folder)
        own = segment_files(folder, len(shard.hashes))
        is_new = np.array(is_changed)[own] & ~among(shard.hashes, seen)
        new, share = _some(shard, is_new, max(NEW_TOKENS / len(changed), SHARD_TOKENS))
        chosen = np.flatnonzero(new | _some(shard, ~is_new, OLD_TOKENS / len(used))[0])
        tokens, offsets = shard.segments.take(chosen)
        is_present = np.bincount(tokens, minlength=len(shard.words)) > 0
        words.append(shard.words.filter(is_present))
        parts.append(Segments((np.cumsum(is_present) - 1 + first_word)[tokens], offsets))
        files.append(np.where(is_new, own + len(names), -1)[chosen])
        weights.append(np.diff(offsets) / share)
        names += own_names
        first_word += len(words[-1])
    if (np.concatenate(files) < 0).all():
        return None
    # The tokens keep their case if the settings say so, and the signs do not depend on it.
    distinct, numbers = numbered(pl.concat(words).str.to_lowercase())
    text = Text(distinct, Segments.joined(parts).renumbered(numbers))
    return Sample(text, np.concatenate(files), np.concatenate(weights), names, corpus_tokens)
