"""Which words a block list keeps out of a model: those it lists, and the forms that would give them away."""

import hashlib
import re
import unicodedata
from collections.abc import Iterable, Sequence
from itertools import chain, combinations

import numpy as np
import polars as pl

from lexloom._utils.arrays import Flags
from lexloom.corpus.chinese import HAN_RUN, simplify
from lexloom.corpus.columns import HAN_RANGES
from lexloom.corpus.placeholders import PRIVATE
from lexloom.corpus.replacing import Pair
from lexloom.corpus.tokenizer import Tokenizer
from lexloom.errors import InputError
from lexloom.settings import Settings
from lexloom.settings.sections import TextSettings

DIGEST = "sha256:"  # starts an entry from a format 1 version, which holds only such digests
MIN_PLURAL = 4  # letters of a word that is also blocked with an s
MIN_INSIDE = 8  # characters
_LETTERS = re.compile(r"[^\W\d_]{2,}")
_PHRASE_PART = re.compile(f"[{HAN_RANGES}]+|[^ {HAN_RANGES}]+")


def _digest(word: str) -> str:
    return DIGEST + hashlib.sha256(word.encode()).hexdigest()


def _stems(word: str) -> set[str]:
    """The words that this one spells out: `ann` for `Ann's` and `ann_2024`, but not for `annual`."""
    small = word.lower()
    runs = [] if small.endswith("n't") else _LETTERS.findall(small) + _LETTERS.findall(word)
    singulars = [run[:-1] for run in runs if run.endswith("s") and len(run) > MIN_PLURAL]
    # A format 1 digest is of the word as its model spelled it, which may have had a capital.
    whole = {word, small, small.capitalize()}
    return {*whole, *(each.removesuffix("'s") for each in whole), *runs, *singulars}


def _folded(words: list[str]) -> list[str]:
    """With one kind of apostrophe and one Chinese script, since an import's words are spelled in any way."""
    return [
        word if word.isascii() else simplify(unicodedata.normalize("NFKC", word).replace("’", "'")) for word in words
    ]


def _is_telling(word: str) -> bool:
    """Whether it could hardly stand inside another word by chance, and so is blocked there too."""
    return len(word) >= MIN_INSIDE or (len(word) > 1 and ("_" in word or bool(HAN_RUN.search(word))))


def _joined_runs(parts: list[str]) -> set[str]:
    runs = (parts[first:end] for first, end in combinations(range(len(parts) + 1), 2))
    return {joiner.join(run) for run in runs for joiner in ("_", "-", "")}


def _respelled(words: set[str], pairs: Sequence[Pair]) -> set[str]:
    """Give what becomes of words under the replacements that quote the text, and so would give them away."""
    found: set[str] = set()
    for pair in pairs:
        if pair.quotes_text:
            found.update(pair(pl.Series(list(words | found), dtype=pl.String)).str.replace_all(" ", "_"))
    return found - {""}


class BlockList:
    """Entries are spelled as the corpus's tokens are, and match in any letter case."""

    def __init__(self, entries: Sequence[str], text: TextSettings) -> None:
        unmasked = {"mask_private": False, "mask_patterns": (), "protected_terms": ()}
        self._tokenizer = Tokenizer(text.model_copy(update=unmasked | {"replace": ()}))
        self._digests = {entry for entry in entries if entry.startswith(DIGEST)}
        plain = [entry for entry in entries if entry not in self._digests]
        tokens = self._tokenizer.tokenize_all(plain) if plain else []
        # A name of several words is protected as one token while the corpus is read, so that it can be left out.
        self.phrases = tuple(entry for entry, found in zip(plain, tokens, strict=True) if len(found) > 1)
        if self.phrases and text.pretokenized:
            raise InputError(f"vocabulary.block lists {self.phrases[0]!r}, which is not one word. List single words.")
        self._spellings = {*self._as_tokens(plain), *(found[0] for found in tokens if len(found) == 1)} - {""}
        pairs = Tokenizer(text).replacer.pairs if plain else []
        small = [word.lower() for word in _folded(sorted(self._spellings | _respelled(self._spellings, pairs)))]
        # People also run a name's parts together, as in an account's name.
        self._words = {word.replace("_", joiner) for word in small for joiner in ("_", "-", ".", "")}
        self._unpunctuated = [" ".join(found) for found in tokens if "_".join(found).lower() not in self._words]

    def __bool__(self) -> bool:
        return bool(self._words or self._digests)

    def _as_tokens(self, entries: Sequence[str]) -> list[str]:
        if not entries:
            return []
        return self._tokenizer.spelled(pl.Series(list(entries))).str.replace_all(" ", "_").to_list()

    def _is_listed(self, word: str) -> bool:
        return word.lower() in self._words or (bool(self._digests) and _digest(word) in self._digests)

    def lists(self, entries: Sequence[str]) -> list[bool]:
        """Whether each is itself on the list."""
        return [self._is_listed(word) for word in _folded(self._as_tokens(entries))]

    def without(self, entries: Sequence[str]) -> list[str]:
        """The entries of another list that are not on this one."""
        digests = set(map(_digest, self._spellings)) | self._digests
        return [
            entry
            for entry, is_listed in zip(entries, self.lists(entries), strict=True)
            if not is_listed and entry not in digests
        ]

    def covers(self, words: Iterable[str]) -> Flags:
        """Whether each word is on the list, or spells out one that is."""
        words = list(words)
        if not self:
            return np.zeros(len(words), bool)
        words = _folded(words)
        found = [set(filter(self._is_listed, _stems(word))) for word in words]
        is_covered = np.array(list(map(bool, found)), bool)
        if telling := [word.lower() for word in self._words.union(*found) if _is_telling(word)]:
            is_covered |= pl.Series(words, dtype=pl.String).str.to_lowercase().str.contains_any(telling).to_numpy()
        return is_covered

    def mentions(self, texts: Sequence[str]) -> list[bool]:
        """Whether each of these strings, which would be published as they are, has a blocked word."""
        return list(self.covers(self._as_tokens(texts))) if self else [False] * len(texts)

    def inside(self, phrases: Sequence[str]) -> Flags:
        """Whether each phrase holds a blocked word, or a blocked name with its parts joined in any way."""
        found = np.zeros(len(phrases), bool)
        if self and phrases:
            forms = [
                _joined_runs(_PHRASE_PART.findall(phrase)) | {phrase, *"".join(HAN_RUN.findall(phrase))}
                for phrase in phrases
            ]
            owners = np.repeat(np.arange(len(phrases)), list(map(len, forms)))
            # A phrase has no punctuation, so "Acme, Inc." must find "acme inc".
            for blocked in filter(None, [self, BlockList(self._unpunctuated, self._tokenizer.settings)]):
                found[owners[blocked.covers(chain(*forms))]] = True
        return found

    def unnamed(self, pairs: Sequence[tuple[str, str]]) -> tuple[tuple[str, str], ...]:
        """Give the pairs of `text.replace` that name no blocked word on either side, however a pattern spells it."""
        entries = [word.replace("_", " ") for word in self._spellings] + list(self._spellings)
        compiled = Tokenizer(self._tokenizer.settings.model_copy(update={"replace": pairs})).replacer.pairs
        return tuple(
            written
            for written, pair in zip(pairs, compiled, strict=True)
            if not any(self.mentions([*written, pair.words])) and not any(map(pair.names, entries))
        )

    def hide(self, names: Sequence[str]) -> list[str]:
        """Files' names as they may be published, which is without those that have a blocked word."""
        return [PRIVATE if found else name for name, found in zip(names, self.mentions(names), strict=True)]


def without_blocked(settings: Settings) -> Settings:
    """The settings' other lists get published, so they lose the entries that name a blocked word."""
    blocked = BlockList(settings.vocabulary.block, settings.text)
    if not blocked:
        return settings
    if any(blocked.mentions(settings.text.mask_patterns)):
        raise InputError("text.mask_patterns names a blocked word, and the patterns get published. Take it out there.")

    def unmentioned(entries: Sequence[str]) -> tuple[str, ...]:
        return tuple(entry for entry, found in zip(entries, blocked.mentions(entries), strict=True) if not found)

    text, keep, stopwords = settings.text, settings.vocabulary.keep, settings.count.stopwords
    changes: dict[str, dict[str, object]] = {
        "text": {
            "protected_terms": unmentioned(text.protected_terms),
            "dictionary": unmentioned(text.dictionary),
            "replace": blocked.unnamed(text.replace),
        },
        # Keeping a word is the way to spare one that only looks like a form of a blocked word.
        "vocabulary": {"keep": tuple(blocked.without(keep))},
        "count": {"stopwords": stopwords and unmentioned(stopwords)},
        "evaluate": {
            "probes": unmentioned(settings.evaluate.probes),
            "opposites": tuple(pair for pair in settings.evaluate.opposites if unmentioned(pair) == pair),
        },
    }
    return settings.model_copy(
        update={name: getattr(settings, name).model_copy(update=values) for name, values in changes.items()}
    )
