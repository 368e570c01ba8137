"""Which word a downstream tokeniser gives which index."""

import json
import os
from collections import Counter
from collections.abc import Mapping, Sequence, Set
from numbers import Integral
from pathlib import Path
from typing import Any, NamedTuple

from lexloom.errors import InputError

MAX_GAPS = 1_000_000


class Indices(NamedTuple):
    words: dict[int, str]
    counts: Mapping[str, int] | None = None
    unknown: str | None = None  # the token that stands for all other words, if the tokeniser names it

    @property
    def rows(self) -> int:
        return max(self.words) + 1


def _inverted(table: Mapping[Any, Any]) -> dict[int, str]:
    words: dict[int, str] = {}
    for word, index in table.items():
        if not isinstance(word, str) or isinstance(index, bool) or not isinstance(index, Integral) or int(index) < 0:
            raise InputError(f"A vocabulary maps each word to an index from 0, but this has {word!r}: {index!r}.")
        if words.setdefault(int(index), word) != word:
            raise InputError(f"The vocabulary gives index {index} to both {words[int(index)]!r} and {word!r}.")
    return words


def _of_tokenizer(config: Mapping[str, Any]) -> Indices:
    """Read the indices from a legacy Keras Tokenizer's attributes. In its JSON, each table is JSON again."""
    table, inverse, counts = (
        json.loads(value) if isinstance(value := config.get(key), str) else value
        for key in ("word_index", "index_word", "word_counts")
    )
    words, stated = _inverted(table or {}), {int(index): word for index, word in (inverse or {}).items()}
    if stated and (wrong := [index for index in words | stated if words.get(index) != stated.get(index)]):
        raise InputError(
            f"The tokeniser's tables contradict each other: index {wrong[0]} is {words.get(wrong[0])!r} in word_index "
            f"and {stated.get(wrong[0])!r} in index_word. Fit or save it again."
        )
    limit = config.get("num_words")
    kept = {index: word for index, word in words.items() if not limit or index < limit}
    return Indices(kept, counts or None, config.get("oov_token"))


def _parsed(given: str | os.PathLike[str]) -> Any:
    try:
        is_json = isinstance(given, str) and given.lstrip("\ufeff \t\r\n")[:1] in ("{", "[", '"')
        value = json.loads(str(given).lstrip("\ufeff") if is_json else Path(given).read_bytes())
        return json.loads(value) if isinstance(value, str) else value  # as `json.dump(tokenizer.to_json())` leaves it
    except (OSError, ValueError) as error:
        raise InputError(
            f"A vocabulary given as a string must be JSON, or the path of a JSON file ({error})."
        ) from None


def _indices(given: Any) -> Indices:
    if hasattr(given, "get_vocabulary"):
        config = given.get_config()
        if config.get("output_mode", "int") != "int":
            raise InputError(
                f"The layer gives {config['output_mode']} output, which has no indices. Use output_mode='int'."
            )
        return Indices(dict(enumerate(map(str, given.get_vocabulary()))), unknown=config.get("oov_token"))
    if hasattr(given, "word_index"):
        return _of_tokenizer(vars(given))
    if isinstance(given, Mapping):
        config = given["config"] if isinstance(given.get("config"), Mapping) else given
        if isinstance(config.get("word_index"), str | Mapping):
            return _of_tokenizer(config)
        if isinstance(given, Counter):
            raise InputError("A Counter holds counts, not indices. Give a list of its words, and it as counts=.")
        return Indices(_inverted(given))
    if isinstance(given, Set) or not (isinstance(given, Sequence) or hasattr(given, "__array__")):
        raise InputError(
            f"A {type(given).__name__} gives words no fixed indices. Give a list, a mapping or a tokeniser."
        )
    if wrong := [word for word in given if not isinstance(word, str)]:
        raise InputError(f"A vocabulary lists words, but this has {wrong[0]!r}.")
    return Indices(dict(enumerate(map(str, given))))


def read_indices(vocabulary: Any) -> Indices:
    found = _indices(_parsed(vocabulary) if isinstance(vocabulary, str | os.PathLike) else vocabulary)
    if not set(found.words.values()) - {"", "[UNK]", found.unknown}:
        raise InputError("The vocabulary is empty. Fit or adapt the tokeniser first.")
    if found.rows > len(found.words) + MAX_GAPS:
        raise InputError(f"Index {found.rows - 1:,} would leave more than the limit of {MAX_GAPS:,} rows unused.")
    return found
