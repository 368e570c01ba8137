"""Strings whose tokens a version stores, to notice a library upgrade that changes them."""

import warnings
from collections.abc import Container

from lexloom.corpus.chinese import HAN_RUN
from lexloom.corpus.revisions import REVISION
from lexloom.corpus.tokenizer import Tokenized, Tokenizer
from lexloom.settings.sections import TextSettings
from lexloom.versions.manifest import TokenizerRecord

PROBES = [
    "The Ｃ++ coder's iPhone-15 can't play 3.5mm café naïveté, says the U.S. <b>well-known</b> R&amp;D 👍🏽",
    "Straße İstanbul ΟΔΟΣ हिन्दी ﬁne 1,000.50 write to a@example.com or https://example.com/a",
    "蘋果公司發佈了新的作業系統，南京市长江大桥的研究生命起源",
    "他来到了网易杭研大厦，乾隆年间头发和干面都很坏，我买了2件T恤和维生素C",
]
REPLACED_PROBES = 3


class TokenizerChanged(UserWarning):
    """Queries may no longer be split as the corpus was."""


def describe(settings: TextSettings, revision: int = REVISION) -> TokenizerRecord:
    """What a manifest holds of the tokeniser."""
    from importlib.metadata import version  # slow to import, and not needed to load a model

    # These make a release that knows nothing of replacements warn that its tokens differ.
    probes = [*PROBES, *(pattern for pattern, _ in settings.replace[:REPLACED_PROBES])]
    tokens = Tokenizer(settings, revision).tokenize_all(probes)
    libraries = {name: version(name) for name in ("polars", "opencc", "rjieba")}
    return TokenizerRecord(
        settings.model_dump(mode="json"), dict(zip(probes, tokens, strict=True)), libraries, revision
    )


class CheckedTokenizer(Tokenizer):
    """A version's tokeniser. It tries the Chinese probes only once it meets Chinese, which is slow to load."""

    def __init__(self, record: TokenizerRecord, known: Container[str] = ()) -> None:
        # A newer release may have added settings. Had they changed any token, the version's format would say so.
        settings = {key: value for key, value in record.settings.items() if key in TextSettings.model_fields}
        super().__init__(TextSettings(**settings), record.revision, known)
        self._as_stored = Tokenizer(self.settings, self.revision)  # the probes were tokenised with no known words
        self._untried: dict[str, list[str]] = dict(record.probes)
        self._is_checked = False  # by all but the Chinese probes

    def _check(self, texts: list[str]) -> None:
        has_han = bool(self._untried) and any(HAN_RUN.search(text) for text in texts if not text.isascii())
        if self._is_checked and not has_han:
            return
        for probe in [probe for probe in list(self._untried) if has_han or not HAN_RUN.search(probe)]:
            found, stored = self._as_stored.tokenize(probe), self._untried.pop(probe, None)
            if stored not in (None, found):
                message = (
                    f"This version was trained with the tokens {stored}, but the installed libraries give {found}. "
                    "Install the releases that its manifest lists under tokenizer.libraries, or retrain."
                )
                warnings.warn(message, TokenizerChanged, stacklevel=5)
        self._is_checked = True

    def encode_texts(self, texts: list[str]) -> Tokenized:
        self._check(texts)
        return super().encode_texts(texts)

    def tokenize_all(self, texts: list[str]) -> list[list[str]]:
        self._check(texts)
        return super().tokenize_all(texts)
