"""64-bit content hashes that are the same on every machine and in every release."""

from collections.abc import Iterable

import numpy as np
import xxhash

from lexloom.arrays import STRETCH, Hashes, Integers, blocks, ranges


def hash_texts(texts: Iterable[str]) -> Hashes:
    return np.fromiter(map(xxhash.xxh3_64_intdigest, map(str.encode, texts)), np.uint64)


def hash_runs(hashes: Hashes, offsets: Integers) -> Hashes:
    """One hash for each run of `hashes`, which depends on their order. No run may be empty."""
    result = np.empty(len(offsets) - 1, np.uint64)
    for first, end in blocks(offsets, STRETCH):
        lengths = np.diff(offsets[first : end + 1])
        mixed = ranges(np.zeros_like(lengths), lengths).view(np.uint64)
        mixed *= np.uint64(0x9E3779B97F4A7C15)
        mixed += hashes[offsets[first] : offsets[end]]
        for multiplier in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):  # SplitMix64's constants
            mixed ^= mixed >> np.uint64(30)
            mixed *= np.uint64(multiplier)
        result[first:end] = np.add.reduceat(mixed ^ (mixed >> np.uint64(31)), offsets[first:end] - offsets[first])
    return result
