"""Count what kinds of character each document has, in one pass over a column's bytes."""

import unicodedata
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from lexloom._utils.arrays import Integers
from lexloom._utils.jit import kernel

# The ASCII letters and digits come first, so that one comparison finds them.
VOWEL, CONSONANT, DIGIT, SYMBOL, SPACE, ACCENTED, STRAY, HAN, RARE_HAN, BROKEN, OTHER = range(11)
LONG_RUN = 32
_RECENT = 4096  # strings of 16 characters that are remembered, to notice one that comes again


class Counts(NamedTuple):
    """Each has a number for each document. A run of one symbol, such as a rule of dashes, counts once."""

    vowels: Integers
    consonants: Integers
    digits: Integers
    symbols: Integers  # ASCII ones
    spaces: Integers
    accented: Integers  # the letters that Western code pages have beyond ASCII
    strays: Integers  # symbols beyond ASCII
    han: Integers  # in everyday use
    rare_han: Integers
    broken: Integers  # replacement characters and those for private use
    others: Integers  # other scripts, and emoji
    hex_letters: Integers
    in_long_runs: Integers  # characters of unbroken strings that mix letters and digits
    switches: Integers  # between ASCII letters, digits and symbols that touch
    glued: Integers  # strays that follow an accented letter
    letter_pairs: Integers
    alternations: Integers  # pairs of a vowel and a consonant
    same_order: Integers  # how often a pair of two letters recurs
    reverse_order: Integers  # and how often it recurs the other way round
    repeated: Integers  # characters that end a string which came before


_COLUMNS = len(Counts._fields)


def _everyday_han() -> list[int]:
    """The first levels of the mainland's, Taiwan's and Japan's character sets."""
    levels = ("gb2312", range(0xB0, 0xD8)), ("big5", range(0xA4, 0xC7)), ("euc_jp", range(0xB0, 0xD0))
    trails = [*range(0x40, 0x7F), *range(0xA1, 0xFF)]
    found = (
        bytes([lead, trail]).decode(name, "ignore") for name, leads in levels for lead in leads for trail in trails
    )
    return [ord(each) for each in found if each >= "\u4e00"]


@cache
def _kinds() -> Integers:
    """By code point, where the last stands for all that are higher."""
    kinds = np.full(0x10001, OTHER, np.uint8)
    for code in (*range(0x2C0), *range(0x2010, 0x2600)):
        if not unicodedata.category(chr(code)).startswith("L"):
            kinds[code] = SYMBOL if code < 0x80 else STRAY
        elif code < 0x80:
            kinds[code] = VOWEL if chr(code) in "aeiouyAEIOUY" else CONSONANT
    kinds[0x2C0:0x370] = STRAY
    kinds[[*range(0xC0, 0xD7), *range(0xD8, 0xF7), *range(0xF8, 0x100), *map(ord, "œšžƒŒŠŽ")]] = ACCENTED
    kinds[ord("0") : ord("9") + 1], kinds[ord(" ")] = DIGIT, SPACE
    kinds[0x3400:0xA000] = RARE_HAN
    kinds[_everyday_han()] = HAN
    kinds[0xE000:0xF900] = kinds[0xFFFD] = BROKEN
    return kinds


@kernel
def _count(data: Integers, starts: Integers, ends: Integers, kinds: Integers) -> Integers:
    counts = np.zeros((len(starts), _COLUMNS), np.int64)
    pairs, recent = np.zeros(1024, np.int32), np.zeros(_RECENT, np.int64)
    for document in range(len(starts)):
        own, at, end = counts[document], starts[document], ends[document]
        pairs[:] = 0
        hex_letters = in_long_runs = switches = glued = letter_pairs = alternations = same = reverse = repeated = 0
        before, kind_before, run, run_digits, state = 32, SPACE, 0, 0, 0
        while at < end:
            code: Any = np.int64(data[at])
            at += 1
            if code >= 0x80:
                if code < 0xC0:  # A sample may start inside a character.
                    continue
                more = 1 if code < 0xE0 else 2 if code < 0xF0 else 3
                code &= 0x3F >> more
                for _ in range(more):
                    code = code << 6 | data[at] & 0x3F
                    at += 1
            kind: Any = np.int64(kinds[min(code, 0x10000)])
            state = (state << 4) + code * 0x2545F4914F6CDD1D
            slot = (state >> 40) & (_RECENT - 1)
            repeated += recent[slot] == state + document
            recent[slot] = state + document
            if kind <= CONSONANT and kind_before <= CONSONANT:
                letter_pairs += 1
                alternations += kind != kind_before
                if code != before:
                    pair = (before & 31) << 5 | code & 31
                    same += pairs[pair]
                    reverse += pairs[(code & 31) << 5 | before & 31]
                    pairs[pair] += 1
            elif kind <= SYMBOL and kind_before <= SYMBOL:
                switches += kind != kind_before
            elif kind == STRAY:
                glued += kind_before == ACCENTED
            if kind <= DIGIT or code in (43, 47, 60, 62):  # Base64 has + and /, and masking leaves < and >.
                hex_letters += 97 <= (code | 32) <= 102
                run, run_digits = run + 1, run_digits + (kind == DIGIT)
            else:
                in_long_runs += run * (run >= LONG_RUN and 0 < run_digits < run)
                run = run_digits = 0
            own[kind] += code != before or (kind != SYMBOL and kind != STRAY)
            before, kind_before = code, kind
        in_long_runs += run * (run >= LONG_RUN and 0 < run_digits < run)
        totals = hex_letters, in_long_runs, switches, glued, letter_pairs, alternations, same, reverse, repeated
        for column, total in enumerate(totals):
            own[OTHER + 1 + column] = total
    return counts


def count_characters(data: Integers, starts: Integers, ends: Integers) -> Counts:
    """Of these stretches of UTF-8."""
    return Counts(*_count(data, starts, ends, _kinds()).T)
