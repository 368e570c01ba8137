"""Replace what could identify a person or open an account with a placeholder, since the vocabulary gets published.

Each kind of secret has a module, whose `SIGN` is found in any text that holds one. Polars and Python both read a sign.
Python is slow at that, so it first tries the module's `HINT`, a quicker pattern that is found wherever the sign is.
"""

import re
from collections.abc import Callable, Sequence
from functools import cache

import polars as pl

from lexloom.corpus import private_ips, private_keys, private_numbers, private_urls
from lexloom.corpus.columns import rewrite_matching
from lexloom.corpus.placeholders import PLACEHOLDER, PLACEHOLDERS, PRIVATE

__all__ = ["PLACEHOLDERS", "mask_patterns", "mask_private", "may_be_private"]

_SIGN = "|".join([private_urls.SIGN, private_keys.SIGN, private_ips.SIGN, private_numbers.SIGN])
# Python is slow to try every sign, and ordinary sentences lack even this, which all secrets have.
_HINT = re.compile(r"[0-9@/:=]|[Ww]\.|--|-[Uu] | -[Pp]|[A-Za-z_.+~\-]{12}")
# A placeholder can lay bare a secret that touched the one it replaced. The limit keeps a chain of them linear.
_PASSES = 4


@cache
def _hinted_signs() -> list[tuple[re.Pattern[str], re.Pattern[str], Callable[[str], str] | None]]:
    """Give each sign with its hint, and with its mask if that needs no Polars."""
    signs = [
        (private_urls.HINT, private_urls.SIGN, None),
        *((hint, sign, private_keys.mask_keys) for hint, sign in private_keys.HINTED_SIGNS.items()),
        (private_ips.HINT, private_ips.SIGN, private_ips.mask_ips),
        (private_numbers.HINT, private_numbers.SIGN, private_numbers.mask_numbers),
    ]
    return [(re.compile(hint), re.compile(sign), mask) for hint, sign, mask in signs]


def may_be_private(text: str) -> bool:
    if _HINT.search(text):
        for hint, sign, mask in _hinted_signs():
            if hint.search(text) and sign.search(text) and (mask is None or mask(text) != text):
                return True
    return False


def _mask_keys_and_numbers(texts: pl.Series) -> pl.Series:
    texts = rewrite_matching(texts, private_keys.SIGN, private_keys.mask_keys)
    texts = rewrite_matching(texts, private_ips.SIGN, private_ips.mask_ips)
    return rewrite_matching(texts, private_numbers.SIGN, private_numbers.mask_numbers)


def _where_suspect(texts: pl.Series, mask: Callable[[pl.Series], pl.Series]) -> pl.Series:
    is_suspect = texts.str.contains(_SIGN)
    if not is_suspect.any():
        return texts
    if is_suspect.all(ignore_nulls=False):
        return mask(texts)
    rows = is_suspect.arg_true()
    return texts.clone().scatter(rows, mask(texts.gather(rows)))


def _mask(texts: pl.Series, passes: int = _PASSES) -> pl.Series:
    """URLs go first, because they may hold any of the rest. Most rows have no sign left after that."""
    if texts.str.contains(private_urls.SIGN).any():
        masked = _where_suspect(private_urls.mask_urls(texts), _mask_keys_and_numbers)
    else:
        masked = _mask_keys_and_numbers(texts)
    if passes == 1 or masked.equals(texts):
        return masked
    again = ((masked != texts) & masked.str.contains(_SIGN)).arg_true()
    return masked.scatter(again, _mask(masked.gather(again), passes - 1)) if len(again) else masked


def mask_private(segments: pl.Series) -> pl.Series:
    return _where_suspect(segments, _mask)


def mask_patterns(segments: pl.Series, patterns: Sequence[str]) -> pl.Series:
    """Mask the matches of the user's own regular expressions, in any letter case."""
    compiled = [re.compile(pattern, re.IGNORECASE) for pattern in patterns]

    def mask(text: str) -> str:
        for pattern in compiled:
            if pattern.search(text):
                parts = PLACEHOLDER.split(text)
                parts[::2] = [pattern.sub(PRIVATE, part) for part in parts[::2]]
                text = "".join(parts)
        return text

    return rewrite_matching(segments, "", mask) if patterns else segments
