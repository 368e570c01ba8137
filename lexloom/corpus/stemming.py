"""English stems, by which keyword search takes the forms of a word for one."""

from collections.abc import Sequence

import Stemmer


def stems_of(words: Sequence[str]) -> list[str]:
    """Give Snowball's stem of each word. A code, such as `x20s`, means what it spells, so it stays as it is."""
    stemmer = Stemmer.Stemmer("english", 0)  # Threads may not share one, and with no cache it is quick to make.
    return [stemmer.stemWord(word) if word.replace("'", "").isalpha() else word for word in words]
