"""One vector for a text, from its words' vectors."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from lexloom._utils.arrays import Floats, Integers, equal_pieces, offsets_of, reduce_runs, unit_rows

Pooling = Literal["weighted", "common", "mean", "max"]
BY_FREQUENCY = "weighted", "common"

SMOOTHING = 1e-3
PASSAGE = 300  # words at most; a longer text is cut into equal passages
# These are common, but a text means the opposite without them.
NEGATIONS = {
    *("no", "not", "never", "nor", "neither", "none", "nothing", "without", "cannot"),
    *("不", "没", "沒", "无", "無", "别", "別", "未", "非", "没有", "不是", "不太", "不会", "并不"),
}


def word_weights(words: Sequence[str], shares: Floats, pooling: Pooling = "weighted") -> Floats:
    """From each word's share of the corpus. `weighted` is smooth inverse frequency (Arora, Liang and Ma 2017)."""
    rarity = SMOOTHING / (SMOOTHING + shares.clip(min=1e-7))
    weights = rarity if pooling == "weighted" else (1 - rarity) ** 0.25
    negates = [word.lower() in NEGATIONS or word.endswith("n't") for word in words]
    return np.where(negates, 1, weights).astype(np.float32)


def _means(table: Floats, rows: Integers, offsets: Integers) -> Floats:
    return reduce_runs(table, rows, offsets, np.add) / np.diff(offsets).clip(min=1).astype(np.float32)[:, None]


def pool(table: Floats, tokens: Integers, offsets: Integers, pooling: Pooling) -> Floats:
    """`table` has a row for each word, already weighted. Each passage of a long text has an equal say."""
    edges, counts = equal_pieces(offsets, PASSAGE)
    passages = reduce_runs(table, tokens, edges, np.maximum) if pooling == "max" else _means(table, tokens, edges)
    if pooling in BY_FREQUENCY:
        passages = unit_rows(passages)
    if len(passages) == len(counts):
        return passages
    texts = _means(passages, np.arange(len(passages)), offsets_of(counts))
    return unit_rows(texts) if pooling in BY_FREQUENCY else texts
