"""Function words that say little as contexts. They still get vectors, and negations are not among them."""

from collections.abc import Sequence

from lexloom.corpus.tokenizer import Tokenizer

ENGLISH = """
a an the this that these those and or but if as than so of in on at to for from by with into about
is are was were be been being am has have had do does did will would it its which who whom also such there
"""
CHINESE = "的 了 在 是 和 与 及 或 而 于 为 以 之 其 也 就 都 被 把 着 等 并 这 那 该 此 所 由 对 从 啊 吧 呢 吗"
_ASKING = """
what when where why how whose whether can could may might must shall should i me my we us our you your he him his
she her they them their any some all each other 什么 哪些 哪 谁 怎么 怎样 如何 是否 为什么 怎么办 多少 我 你 可以 有
"""
OF_QUERIES = frozenset(f"{ENGLISH} {CHINESE} {_ASKING}".split())  # which a keyword search passes over


def stopwords(listed: Sequence[str] | None, tokenizer: Tokenizer) -> list[str]:
    """Give the user's list spelled as tokens are, or else the built-in one. Entries of several tokens are dropped."""
    if listed is None:
        english = ENGLISH.split()
        return english + [word.capitalize() for word in english] + CHINESE.split()
    return sorted({tokens[0] for tokens in tokenizer.tokenize_all(list(listed)) if len(tokens) == 1})
