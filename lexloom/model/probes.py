"""Strings whose tokens a version stores, to notice a library upgrade that changes them."""

import warnings
from collections.abc import Container, Mapping
from typing import Any

from lexloom.corpus.chinese import HAN_RUN
from lexloom.corpus.revisions import REVISION
from lexloom.corpus.tokenizer import Tokenized, Tokenizer
from lexloom.settings.sections import TextSettings

PROBES = [
    "The Ｃ++ coder's iPhone-15 can't play 3.5mm café naïveté, says the U.S. <b>well-known</b> R&amp;D 👍🏽",
    "Straße İstanbul ΟΔΟΣ हिन्दी ﬁne 1,000.50 write to a@example.com or https://example.com/a",
    "蘋果公司發佈了新的作業系統，南京市长江大桥的研究生命起源",
    "他来到了网易杭研大厦，乾隆年间头发和干面都很坏，我买了2件T恤和维生素C",
]


class TokenizerChanged(UserWarning):
    """Queries may no longer be split as the corpus was."""


def describe(settings: TextSettings, has_han: bool = True, revision: int = REVISION) -> dict[str, Any]:
    """What a manifest holds of the tokeniser. How it splits Chinese is nothing to a model with no Han in it."""
    from importlib.metadata import version  # slow to import, and not needed to load a model

    probes = [probe for probe in PROBES if has_han or not HAN_RUN.search(probe)]
    tokens = Tokenizer(settings, revision).tokenize_all(probes)
    return {
        "revision": revision,
        "settings": settings.model_dump(mode="json"),
        "probes": dict(zip(probes, tokens, strict=True)),
        "libraries": {name: version(name) for name in ("polars", "opencc", "rjieba")},
    }


def revision_of(description: Mapping[str, Any]) -> int:
    """Format 1 does not store it, since there was only one."""
    return int(description.get("revision", 1))


class CheckedTokenizer(Tokenizer):
    """A version's tokeniser. It tries the Chinese probes only once it meets Chinese, which is slow to load."""

    def __init__(self, description: Mapping[str, Any], known: Container[str] = ()) -> None:
        super().__init__(TextSettings(**description["settings"]), revision_of(description), known)
        self._as_stored = Tokenizer(self.settings, self.revision)  # the probes were tokenised with no known words
        self._untried: dict[str, list[str]] = dict(description["probes"])

    def encode_texts(self, texts: list[str]) -> Tokenized:
        has_han = bool(self._untried) and any(HAN_RUN.search(text) for text in texts if not text.isascii())
        for probe in [probe for probe in self._untried if has_han or not HAN_RUN.search(probe)]:
            words, tokens, _ = self._as_stored.encode_texts([probe])
            stored, found = self._untried.pop(probe, None), words.gather(tokens).to_list()
            if stored not in (None, found):
                message = (
                    f"This version was trained with the tokens {stored}, but the installed libraries give {found}. "
                    "Install the releases that its manifest lists under tokenizer.libraries, or retrain."
                )
                warnings.warn(message, TokenizerChanged, stacklevel=4)
        return super().encode_texts(texts)
