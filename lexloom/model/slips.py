"""The common words that an unseen one may be a misspelling of, each with its chance.

This is a noisy channel (Kernighan, Church and Gale 1990): a slip of a common word is weighed against a new word.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Sequence

import numpy as np
from rapidfuzz.distance import OSA

from lexloom._utils.arrays import Floats, Hashes, Integers, listed_sums, unit_rows
from lexloom.model.stems import LETTERS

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
        (r"(.)(?=\1)", ""),
    ]
]
_LATER_VOWEL = re.compile("a(?<=.a)")
_POWERS = np.uint64(0x9E3779B97F4A7C15) ** np.arange(1, LETTERS + 1, dtype=np.uint64)
# A product with this hashes a form and the number after it: without each letter in turn, and then whole.
_HASHING = np.array([np.insert(_POWERS, at, 0) for at in range(LETTERS + 1)]).T
_HASHING[LETTERS] = 1
# These flags say which of those hashes are keys, by the form's number and length.
_ARE_KEYS = [
    [bytes([length >= least] * length).ljust(LETTERS, b"\0") + b"\1" for length in range(LETTERS + 1)]
    for least in LEAST_TO_SPARE
]
# What each sign adds to the log odds that a word is a slip of a common one, and not a word of its own.
ANY = 6.3
FREQUENCY = 0.5
EDITS_A_LETTER = -8.4
EDITS_OF_CONSONANTS = -1.4
SAME_SOUNDS = 0.4
ANOTHER_FIRST_LETTER = -1.7
ANOTHER_LAST_LETTER = -0.7
LETTERS_CHANGED_PLACES = 0.6
LETTERS_DOUBLED = 1.0
LENGTH_OF_THE_COMMON_WORD = 0.9
LENGTH = -2.2
UNDER_FOUR_LETTERS = -1.3
KNOWN_WORD_WITH_AN_AFFIX = -3.0
# The fewer common words a model has, the more of the unseen ones are real.
SMALL_VOCABULARY = 0.7
LEAST_ODDS = 0.25  # under which a word keeps the vector of its form
SHARPNESS, FORM_WEIGHT = 3, 0.5  # The likeliest word takes most of the chance, since a mix of two means neither.


type Forms = tuple[str, str, str]


def corrected(forms: Floats, guesses: list[dict[int, float]], vectors: Floats) -> Floats:
    """Mix the `vectors` of the words that may be meant into the unit vectors of the slips' `forms`."""
    shares = [[chance**SHARPNESS for chance in chances.values()] for chances in guesses]
    meant = unit_rows(listed_sums(vectors, list(map(list, guesses)), shares))
    sure = np.array([[sum(chances.values())] for chances in guesses], np.float32)
    return unit_rows(FORM_WEIGHT * (1 - sure) * forms + sure * meant)


def _forms(words: Sequence[str]) -> list[Forms]:
    """Spell each word as it is, as it roughly sounds, and by those sounds' consonants."""
    sounds = "\n".join(words)
    for pattern, sound in _SOUNDS:
        sounds = pattern.sub(sound, sounds)
    forms = zip(words, sounds.split("\n"), _LATER_VOWEL.sub("", sounds).split("\n"), strict=False)
    return [(word, sound[:LETTERS], consonants[:LETTERS]) for word, sound, consonants in forms]


def _undoubled(word: str) -> list[str]:
    padded = word.ljust(LETTERS)
    return sorted(letter for at, letter in enumerate(word) if letter != padded[at - 1])


def _keys(words: list[Forms]) -> tuple[Hashes, Integers]:
    """Give the keys that a word shares with its slips, and whose each is.

    They are its forms, and those with each letter left out in turn, as in Garbe's SymSpell.
    """
    forms = [each for forms in words for each in enumerate(forms)]
    spelled = "".join([form.ljust(LETTERS, "\0") + chr(number) for number, form in forms]).encode()
    hashes = np.frombuffer(spelled, np.uint8).reshape(-1, LETTERS + 1) @ _HASHING
    places = np.frombuffer(b"".join([_ARE_KEYS[number][len(form)] for number, form in forms]), bool).nonzero()[0]
    return hashes.take(places), places // (len(LEAST_TO_SPARE) * (LETTERS + 1))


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
        self._rows = [row for row in common if _PLAIN.fullmatch(words[row])]
        self._forms = _forms([words[row] for row in self._rows])
        lengths = np.array([len(words[row]) for row in self._rows])
        self._merits = (FREQUENCY * np.log(frequencies[self._rows]) + LENGTH_OF_THE_COMMON_WORD * lengths).tolist()
        self._prior = SMALL_VOCABULARY * math.log(max(len(self._rows), 1) / MOST_WORDS)
        self._stems = set(words)
        found = Counter(affix for row in self._rows[-AFFIX_SAMPLE:] for affix in _affixes(words[row], self._stems))
        self._affixes = {
            affix for affix, count in found.most_common(AFFIXES) if count > 2 and (affix == "s>" or affix[2:])
        }
        keys, owners = _keys(self._forms)
        order = np.argsort(keys)
        self._keys, starts = np.unique(keys[order], return_index=True)
        # Python reads a memory view's items faster than an array's.
        self._owners, self._starts = owners[order].astype(np.int32).data, np.append(starts, len(keys)).data

    def candidates(self, words: list[Forms]) -> dict[int, set[int]]:
        """Give the common words that share a key with each word that has any. Both go by their numbers."""
        keys, owners = _keys(words)
        found: dict[int, set[int]] = defaultdict(set)
        places = self._keys.searchsorted(keys)
        is_shared = self._keys.take(places, mode="clip") == keys
        for owner, at in zip(owners[is_shared].tolist(), places[is_shared].tolist(), strict=True):
            found[owner].update(self._owners[self._starts[at] : self._starts[at + 1]])
        return found

    def _odds(self, forms: Forms, candidates: set[int]) -> dict[int, float]:
        """Give the odds that a word is a slip of each candidate, by the candidate's row."""
        (word, sounds, consonants), odds = forms, {}
        length, letters = len(word), set(word)
        base = self._prior + ANY + LENGTH * math.log(length) + UNDER_FOUR_LETTERS * (length < 4)
        for number in candidates:
            meant, meant_sounds, meant_consonants = self._forms[number]
            if 2 * (edits := OSA.distance(word, meant)) > length + 1:
                continue
            log_odds = (
                base
                + self._merits[number]
                + EDITS_A_LETTER * edits / length
                + EDITS_OF_CONSONANTS * OSA.distance(consonants, meant_consonants)
                + (SAME_SOUNDS if sounds == meant_sounds else 0)
                + (ANOTHER_FIRST_LETTER if word[0] != meant[0] else 0)
                + (ANOTHER_LAST_LETTER if word[-1] != meant[-1] else 0)
            )
            if letters.issuperset(meant):
                log_odds += LETTERS_CHANGED_PLACES * (sorted(word) == sorted(meant))
                log_odds += LETTERS_DOUBLED * (_undoubled(word) == _undoubled(meant))
            odds[self._rows[number]] = math.exp(log_odds)
        return odds

    def _chances(self, forms: Forms, candidates: set[int]) -> dict[int, float]:
        odds = self._odds(forms, candidates)
        # An affix only lowers the odds, so it is looked for last.
        if (total := sum(odds.values())) <= LEAST_ODDS:
            return {}
        is_derived = not self._affixes.isdisjoint(_affixes(forms[0], self._stems))
        new_word = math.exp(-KNOWN_WORD_WITH_AN_AFFIX * is_derived)
        if total / new_word <= LEAST_ODDS:
            return {}
        return {row: chance for row, each in odds.items() if (chance := each / (new_word + total)) > 0.02}

    def guesses(self, words: Sequence[str]) -> dict[int, dict[int, float]]:
        """For each likely slip's index, give the chance of each row that may be meant.

        A word's chances sum to less than 1. The rest is the chance that it is a word of its own.
        """
        if not (plain := [at for at, word in enumerate(words) if _PLAIN.fullmatch(word)]) or not self._rows:
            return {}
        forms = _forms([words[at] for at in plain])
        found = ((plain[at], self._chances(forms[at], candidates)) for at, candidates in self.candidates(forms).items())
        return {at: chances for at, chances in found if chances}
