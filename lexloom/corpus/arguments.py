"""Tell what a caller gave as a corpus: the names of files and databases, or the text itself."""

import os
import re
from collections.abc import Sequence
from typing import Any

from lexloom.errors import InputError

_URL = re.compile(r"[A-Za-z][\w+:.-]*://")
_WEB = re.compile(r"\s*https?://", re.IGNORECASE)
_EXTENSION = re.compile(r"\.[A-Za-z]\w{0,7}\Z")
_PATH = re.compile(r"\A\S*[/\\]|[/\\*]\Z|\A\S*[*?\[]\S*\Z|[/\\][*?\[]")
# A sentence has four words, of which a later one is in lower case, or else Chinese punctuation or particles.
_SENTENCE = re.compile(r"\n|\A(?=(?:\s*\S+\s){3}).*\s[a-zß-ÿа-я]|[\u3400-\u9fff].*[。，！？了很吗呢吧]")
_LONGEST_PATH = 4096


def _exists(item: str) -> bool:
    return len(item) < _LONGEST_PATH and os.path.lexists(os.path.expanduser(item) if item[:1] == "~" else item)  # noqa: PTH111


def _is_web_text(item: str) -> bool:
    """Words after a web address make it a text, unless they end the name of a file."""
    words = len(item.split()) if _WEB.match(item) else 0
    is_chinese = bool(words and re.search("[。，！？]", item))
    return is_chinese or words > (3 if _EXTENSION.search(item) else 1)


def _may_be_name(item: str) -> bool:
    if "\n" in item or len(item) >= _LONGEST_PATH or _is_web_text(item):
        return False
    return bool(_PATH.search(item) or _EXTENSION.search(item[-9:]))


def are_files(items: Sequence[Any]) -> bool:
    return all(isinstance(item, os.PathLike) or (isinstance(item, str) and _exists(item)) for item in items)


def _are_texts(items: Sequence[str]) -> bool:
    """Strings are texts if most are sentences and none names anything. They are refused where that is in doubt."""
    unnamed = [item for item in items if not (_may_be_name(item) or _exists(item))]
    if not unnamed:
        return False
    sentences = sum(_is_web_text(item) or bool(_SENTENCE.search(item[:1000])) for item in unnamed)
    has_file = any(map(_exists, items))
    if not sentences and (has_file or len(items) == 1):
        return False  # It is a mistyped name, which the listing reports.
    has_url = any(_URL.match(item) and len(item.split()) == 1 and not _is_web_text(item) for item in items)
    if len(items) > 1 and 2 * sentences >= len(items) and not has_file and not has_url:
        return True
    raise InputError(
        f"There is no file or folder by the name of item {items.index(unnamed[0]) + 1} of the corpus, and it is not "
        "clear that the list holds texts. Check the path. To give texts from Python, pass iter(texts) or a table."
    )


def parts_of(corpus: Any) -> list[Any]:
    """Give each name as a string, and each table or collection of texts as it is. No iterator is advanced."""
    if corpus is None:
        return []
    if not isinstance(corpus, list | tuple | set | frozenset):
        return [os.fspath(corpus) if isinstance(corpus, os.PathLike) else corpus]
    # A missing text is None, or NaN if it came from pandas.
    present = [item for item in corpus if not isinstance(item, float | None)]
    if all(isinstance(item, str) for item in present):
        if _are_texts(present):
            return [corpus]
    elif any(isinstance(item, str) and _is_web_text(item) for item in present):
        raise InputError("The corpus mixes texts with paths or tables. Give the texts as one item, iter(texts).")
    return [os.fspath(item) if isinstance(item, os.PathLike) else item for item in present]


def describe(corpus: Any) -> list[str]:
    """Give the names, with a placeholder for whatever is or may be text."""
    try:
        parts = parts_of(corpus)
    except InputError:
        parts = [corpus]
    return [part if isinstance(part, str) else f"<{type(part).__name__}>" for part in parts]
