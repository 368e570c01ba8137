"""64-bit content hashes that are the same on every machine and in every release."""

from collections.abc import Iterable

import numpy as np
import xxhash

from lexloom._utils.arrays import STRETCH, Floats, Hashes, Integers, blocks, ranges

_STEP = np.uint64(0x9E3779B97F4A7C15)


def _scrambled(states: Hashes) -> Hashes:
    """Mix the bits with SplitMix64's constants. This overwrites `states`."""
    for multiplier in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
        states ^= states >> np.uint64(30)
        states *= np.uint64(multiplier)
    return states ^ (states >> np.uint64(31))


def extended(hashes: Hashes, values: Integers) -> Hashes:
    """Give the hash of each sequence with one more value. An empty sequence's hash is 0."""
    return _scrambled(hashes + values + _STEP)


def hash_texts(texts: Iterable[str]) -> Hashes:
    return np.fromiter(map(xxhash.xxh3_64_intdigest, map(str.encode, texts)), np.uint64)


def hash_runs(hashes: Hashes, offsets: Integers) -> Hashes:
    """Give one hash for each run of `hashes`, which depends on their order. No run may be empty."""
    result = np.empty(len(offsets) - 1, np.uint64)
    for first, end in blocks(offsets, STRETCH):
        lengths = np.diff(offsets[first : end + 1])
        mixed = ranges(np.zeros_like(lengths), lengths).view(np.uint64)
        mixed *= _STEP
        mixed += hashes[offsets[first] : offsets[end]]
        result[first:end] = np.add.reduceat(_scrambled(mixed), offsets[first:end] - offsets[first])
    return result


def random_signs(texts: Iterable[str], seed: int, size: int) -> Floats:
    """Give a row of ±1 for each text, which depends on nothing but the text and the seed."""
    steps = np.arange(-(-size // 64), dtype=np.uint64) * _STEP
    states = hash_texts(f"{seed} {text}" for text in texts)[:, None] + steps
    bits = np.unpackbits(_scrambled(states).astype("<u8").view(np.uint8), axis=1, count=size)
    return np.array([-1, 1], np.float32)[bits]
