"""How much of someone's vocabulary a model has, and what may be wrong if it is little."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from lexloom._utils.arrays import Flags, Integers
from lexloom.corpus.chinese import HAN_RUN
from lexloom.model.lookup import Lookup

MAX_MISSING_TOKENS, MAX_MISSING_WORDS = 0.15, 0.5
COMMON_WORDS, MAX_UNUSED = 100, 0.25
MAX_SPLIT_OTHERWISE = 0.05
LISTED = 20


class CoverageWarning(UserWarning):
    """The model may not suit this vocabulary."""


@dataclass(frozen=True)
class Coverage:
    words: int
    missing: int
    missing_by_word: float  # a share
    missing_by_token: float | None  # None without counts
    commonest_missing: list[str]
    warnings: list[str]

    def __str__(self) -> str:
        by_token = "" if self.missing_by_token is None else f", and {self.missing_by_token:.1%} of the tokens"
        lines = [f"Missing: {self.missing:,} of {self.words:,} words ({self.missing_by_word:.1%}){by_token}"]
        if self.missing:
            lines.append(f"Commonest missing: {', '.join(self.commonest_missing)}")
        return "\n".join([*lines, *(f"Warning: {warning}" for warning in self.warnings)])


def _split_otherwise(model: Lookup, missing: list[str]) -> Flags:
    """Flag the missing words that the model's tokeniser splits into known ones."""
    parts = model.tokenizer.tokenize_all(missing)
    flat = list({token for tokens in parts for token in tokens})
    known = {token for token, row in zip(flat, model.places(flat), strict=True) if row >= 0}
    return np.array([len(tokens) > 1 and known.issuperset(tokens) for tokens in parts], bool)


def _is_by_character(words: Sequence[str]) -> bool | None:
    """Tell whether the Chinese words among these are single characters, or give None if there are few."""
    lengths = [len(word) for word in words[:5000] if HAN_RUN.fullmatch(word)]
    return max(lengths) == 1 if len(lengths) >= max(50, len(words[:5000]) / 2) else None


def _lacks_common_words(model: Lookup, places: Integers) -> bool:
    """Most of a large vocabulary is rare words that any model lacks. But it has its own domain's commonest words."""
    return bool(np.isin(np.arange(min(COMMON_WORDS, len(model))), places, invert=True).mean() > MAX_UNUSED)


def coverage(model: Lookup, words: list[str], counts: Mapping[str, int] | None) -> Coverage:
    """Measure how many of the words the model lacks. Without `counts`, they are taken to be commonest first."""
    is_missing = (places := model.places(words)) < 0
    weights = np.array([counts.get(word, 0) for word in words], float) if counts else np.ones(len(words))
    total = max(weights.sum(), 1)
    order = np.flatnonzero(is_missing)[np.argsort(-weights[is_missing], kind="stable")]
    missing, share, warnings = [words[at] for at in order], float(weights[order].sum() / total), []
    is_split = _split_otherwise(model, missing)
    advice = f"The tokeniser seems to differ from {model.label}'s. Split texts with emb.tokenize."
    if weights[order[is_split]].sum() / total > max(MAX_SPLIT_OTHERWISE, share / 2):
        example = missing[int(is_split.argmax())]
        warnings.append(
            f"Many missing words are several of its own, as {example!r} is {model.tokenize(example)}. {advice}"
        )
    elif {_is_by_character(words), _is_by_character(model.words)} == {True, False}:
        warnings.append(f"One splits Chinese into characters, and the other into words. {advice}")
    if share > (MAX_MISSING_TOKENS if counts else MAX_MISSING_WORDS) and (counts or _lacks_common_words(model, places)):
        warnings.append(
            f"{share:.0%} of the {'tokens' if counts else 'words'} are missing from {model.label}, which suggests a "
            "domain mismatch. Extend it with your text, or train on that."
        )
    by_word = len(missing) / max(len(words), 1)
    return Coverage(len(words), len(missing), by_word, share if counts else None, missing[:LISTED], warnings)
