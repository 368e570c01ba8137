"""How a string finds its key in another tool's file, whose tokeniser is not known."""

import re
from collections.abc import Mapping
from functools import cached_property
from urllib.parse import quote, unquote

from lexloom.versions.manifest import Imported

ANY_SPACE = re.compile(r"[\s\x00-\x1f\ufeff]")
_FASTTEXT_SPACE = re.compile("[ \t\n\v\f\r\0]")


def escape(word: str, unfit: re.Pattern[str] = ANY_SPACE) -> str:
    """Percent-encode the characters that would end a key in a file."""
    return unfit.sub(lambda match: quote(match[0]), word)


def may_be_escaped(key: str) -> bool:
    return "%" in key and bool(ANY_SPACE.search(unquote(key)))


def _loosely(word: str) -> str:
    return word.lower().replace("_", " ")


class ImportedKeys:
    """A query is respelled to find a key. The keys never are, since `a%20b` may mean just that."""

    def __init__(self, imported: Imported, places: Mapping[str, int]) -> None:
        self._imported, self._places = imported, places

    @cached_property
    def _loose_places(self) -> dict[str, int]:
        return {_loosely(word): place for word, place in reversed(list(self._places.items()))}

    def is_verbatim(self, string: str) -> bool:
        """Whether fastText would take the string as one word, with its case and punctuation."""
        return bool(self._imported.subwords and string and not _FASTTEXT_SPACE.search(string))

    def place(self, string: str) -> int:
        """Give the row of a string that is no key itself, or -1. "New York" finds `new_york` or `new%20york`."""
        if self.is_verbatim(string):
            return self._places.get(escape(string), -1) if self._imported.has_escapes else -1
        loose = self._loose_places.get(_loosely(string), -1)
        if not self._imported.has_escapes:
            return loose
        escaped = escape(string)
        return self._places.get(escaped, loose if loose >= 0 else self._loose_places.get(_loosely(escaped), -1))
