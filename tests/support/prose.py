"""Made-up text with a grammar, so that it has word order and function words as prose does."""

import random

_PATTERNS = [
    "the A N of the N was V by a N",
    "a N is V in the A N",
    "it has been V with this N",
    "that N will be V for the N",
    "they V the N from an A N",
    "N are V at the N",
]
_JOINS = ["and", "but", "so", "as", "if", "or"]


def _words(rng, count):
    syllables = [first + second for first in "bdgklmnprstv" for second in "aeiou"]
    return ["".join(rng.choices(syllables, k=3)) for _ in range(count)]


def prose(count, seed=0, subject=0, language=0):
    """Each subject has its own nouns, verbs and adjectives, and each language its own function words too."""
    rng, lexicon = random.Random(seed), random.Random(f"{subject} {language}")
    kinds = {"N": _words(lexicon, 900), "V": _words(lexicon, 300), "A": _words(lexicon, 300)}

    def spelled(word):
        if word in kinds:
            return kinds[word][int(len(kinds[word]) * rng.random() ** 2)]
        return _words(random.Random(f"{word} {language}"), 1)[0][:4] if language else word

    def paragraph():
        clauses = [f"{rng.choice(_JOINS)} {rng.choice(_PATTERNS)}" for _ in range(rng.randint(2, 4))]
        return " ".join(map(spelled, " ".join(clauses).split()[1:])) + "."

    return [paragraph() for _ in range(count)]


def shuffled(texts, seed=0):
    rng = random.Random(seed)
    return [" ".join(rng.sample(words, len(words))) for words in (text.rstrip(".").split() for text in texts)]
