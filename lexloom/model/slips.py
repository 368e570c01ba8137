"""The common words that an unseen one may be a misspelling of, each with its chance.

This is a noisy channel (Kernighan, Church and Gale 1990): a slip of a common word is weighed against a new word.
"""

import re
from collections import Counter
from collections.abc import Container, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import OSA
from rapidfuzz.process import cpdist

from lexloom._utils.arrays import Flags, Floats, Hashes, Integers, offsets_of, ranges, unit_rows, weighted_sums
from lexloom.model.stems import LETTERS, letters_of

_PLAIN = re.compile(f"[a-z']{{2,{LETTERS}}}")  # A code, or a word of another script, is never corrected.
LEAST_TO_SPARE = 1, 5, 5  # letters of each form, since a shorter one says too little without one
LEAST_STEM, LONGEST_AFFIX = 4, 5
AFFIXES, AFFIX_SAMPLE = 60, 10_000  # The commonest affixes are found in so many words.
MOST_WORDS, LEAST_COUNT = 30_000, 10
_SOUNDS = [
    (re.compile(pattern), sound)
    for pattern, sound in [
        ("'|(?<=.)gh|(?<=[wr])h", ""),
        ("ph", "f"),
        ("(?<=.)[tsc]i(?=[aou])", "sh"),
        ("s?c(?=[eiy])|z", "s"),
        ("[cq]", "k"),
        ("x", "ks"),
        ("[aeiouy]+", "a"),
        (r"(.)\1+", r"\1"),
    ]
]
_POWERS = np.uint64(0x9E3779B97F4A7C15) ** np.arange(1, LETTERS + 1, dtype=np.uint64)
# What each sign adds to the log odds that a word is a slip of a common one, and not a word of its own.
WEIGHTS = {
    "frequency": 0.5,
    "edits a letter": -8.4,
    "edits of consonants": -1.4,
    "same sounds": 0.4,
    "another first letter": -1.7,
    "another last letter": -0.7,
    "letters changed places": 0.6,
    "letters doubled": 1.0,
    "length of the common word": 0.9,
    "length": -2.2,
    "under four letters": -1.3,
    "a known word with an affix": -3.0,
    "any": 6.3,
}
# The fewer common words a model has, the more of the unseen ones are real.
SMALL_VOCABULARY = 0.7
LEAST_CHANCE = 0.2  # under which a word keeps the vector of its form
SHARPNESS, FORM_WEIGHT = 3, 0.5  # The likeliest word takes most of the chance, since a mix of two means neither.


class Guesses(NamedTuple):
    owners: Integers  # the unseen words, in order
    rows: Integers  # of the vocabulary
    chances: Floats

    def of_best(self, words: int) -> Floats:
        """Give each word's chance of being a slip of its likeliest common word."""
        best = np.zeros(words, np.float32)
        np.maximum.at(best, self.owners, self.chances)
        return best

    def correct(self, vectors: Floats, meant: Floats) -> None:
        """Mix the rows of the words that were `meant` into the unseen words' unit `vectors`, in place."""
        slips, owners = np.unique(self.owners, return_inverse=True)
        chances, shares = np.bincount(owners, self.chances), self.chances**SHARPNESS
        shares /= np.bincount(owners, shares)[owners]
        corrected = weighted_sums(meant, np.arange(len(meant)), shares, offsets_of(np.bincount(owners)))
        forms = FORM_WEIGHT * (1 - chances[:, None]) * vectors[slips]
        vectors[slips] = unit_rows(forms + chances[:, None] * unit_rows(corrected))


def _forms(words: Sequence[str]) -> list[np.ndarray]:
    """Spell each word as it is, as it roughly sounds, and by those sounds' consonants."""
    sounds = "\n".join(words)
    for pattern, sound in _SOUNDS:
        sounds = pattern.sub(sound, sounds)
    forms = words, sounds.split("\n"), re.sub("(?<=.)a", "", sounds).split("\n")
    return [np.array(form, f"U{LETTERS}") for form in forms]


def _have_same_letters(first: Integers, second: Integers) -> Flags:
    alike: Flags = (np.sort(first) == np.sort(second)).all(axis=1)
    return alike


def _undoubled(letters: Integers) -> Integers:
    return np.where(letters == np.roll(letters, 1, axis=1), 0, letters)


def _edits(first: np.ndarray, second: np.ndarray) -> Integers:
    edits: Integers = cpdist(first.tolist(), second.tolist(), scorer=OSA.distance, dtype=np.int32)
    return edits


def _keys(forms: list[np.ndarray]) -> tuple[Hashes, Integers]:
    """Give the keys that a word shares with its slips, and whose each is.

    They are its forms, and those with each letter left out in turn, as in Garbe's SymSpell.
    """
    keys, owners = [], []
    for number, (form, least) in enumerate(zip(forms, LEAST_TO_SPARE, strict=True)):
        letters = letters_of(form)
        terms = letters * _POWERS
        keys.append(terms.sum(axis=1) + np.uint64(number))
        owners.append(np.arange(len(form)))
        moved_up = np.zeros_like(terms)
        moved_up[:, :-1] = letters[:, 1:] * _POWERS[:-1]
        without = terms.cumsum(axis=1) - terms + moved_up[:, ::-1].cumsum(axis=1)[:, ::-1]
        is_wanted = (letters > 0) & (letters[:, least - 1, None] > 0)
        keys.append(without[is_wanted] + np.uint64(number))
        owners.append(np.nonzero(is_wanted)[0])
    return np.concatenate(keys), np.concatenate(owners)


def _affixes(word: str, stems: Container[str]) -> Iterator[str]:
    """Yield each suffix or prefix whose removal leaves a known word, as `ness>` does of `baseness`."""
    for size in range(1, min(len(word) - LEAST_STEM, LONGEST_AFFIX) + 1):
        if (stem := word[:-size]) in stems or (size > 1 and stem + "e" in stems):
            yield word[-size:] + ">"
        if size > 1 and word[size:] in stems:
            yield "<" + word[:size]


class Slips:
    def __init__(self, words: Sequence[str], frequencies: Floats, tokens: int) -> None:
        """`frequencies` are the words' shares of a corpus of so many `tokens`."""
        common = np.argsort(-frequencies, kind="stable")[:MOST_WORDS]
        common = common[frequencies[common] * tokens >= LEAST_COUNT].tolist()
        self._rows = np.array([row for row in common if _PLAIN.fullmatch(words[row])], np.int64)
        self._log_frequencies = np.log(frequencies[self._rows])
        self._forms = _forms([words[row] for row in self._rows] or [""])
        self._stems = set(words)
        found = Counter(affix for row in self._rows[-AFFIX_SAMPLE:] for affix in _affixes(words[row], self._stems))
        self._affixes = {
            affix for affix, count in found.most_common(AFFIXES) if count > 2 and (affix == "s>" or affix[2:])
        }
        keys, owners = _keys(self._forms)
        order = np.argsort(keys)
        self._keys, self._owners = keys[order], owners[order]

    def signs(self, words: Sequence[str]) -> tuple[Integers, Integers, dict[str, np.ndarray]]:
        """Pair each word with the common words that share a key with it, and describe each pair."""
        keys, owners = _keys(forms := _forms(words))
        first, end = (self._keys.searchsorted(keys, side) for side in ("left", "right"))
        pairs = np.unique(np.repeat(owners, end - first) << 32 | self._owners[ranges(first, end - first)])
        owners, found = pairs >> 32, pairs & 0xFFFFFFFF
        length = np.strings.str_len(forms[0])[owners]
        edits = _edits(forms[0][owners], self._forms[0][found])
        owners, found, length, edits = (column[2 * edits <= length + 1] for column in (owners, found, length, edits))
        typed, meant = letters_of(forms[0])[owners], letters_of(self._forms[0])[found]
        meant_length, pair = np.count_nonzero(meant, axis=1), np.arange(len(owners))
        is_derived = np.array([not self._affixes.isdisjoint(_affixes(word, self._stems)) for word in words])
        signs = {
            "frequency": self._log_frequencies[found],
            "edits a letter": edits / length,
            "edits of consonants": _edits(forms[2][owners], self._forms[2][found]),
            "same sounds": forms[1][owners] == self._forms[1][found],
            "another first letter": typed[:, 0] != meant[:, 0],
            "another last letter": typed[pair, length - 1] != meant[pair, meant_length - 1],
            "letters changed places": _have_same_letters(typed, meant),
            "letters doubled": _have_same_letters(_undoubled(typed), _undoubled(meant)),
            "length of the common word": meant_length,
            "length": np.log(length),
            "under four letters": length < 4,
            "a known word with an affix": is_derived[owners],
            "any": np.ones(len(owners)),
        }
        return owners, found, signs

    def guesses(self, words: Sequence[str]) -> Guesses:
        """A word's chances sum to less than 1. The rest is the chance that it is a word of its own."""
        plain = np.array([at for at, word in enumerate(words) if _PLAIN.fullmatch(word)], np.int64)
        if not (len(plain) and len(self._rows)):
            return Guesses(plain[:0], plain[:0], np.zeros(0, np.float32))
        owners, found, signs = self.signs([words[at] for at in plain])
        prior = SMALL_VOCABULARY * np.log(len(self._rows) / MOST_WORDS)
        odds = np.exp(prior + sum(WEIGHTS[name] * sign for name, sign in signs.items()))
        totals = np.bincount(owners, odds)[owners]
        chances = odds / (1 + totals)
        is_likely = (chances > 0.02) & (totals / (1 + totals) > LEAST_CHANCE)
        return Guesses(plain[owners[is_likely]], self._rows[found[is_likely]], chances[is_likely].astype(np.float32))
