"""Function words that say little as contexts. They still get vectors, and negations are not among them."""

from collections.abc import Sequence

from lexloom.corpus.tokenizer import Tokenizer

ENGLISH = """
a an the this that these those and or but if as than so of in on at to for from by with into about
is are was were be been being am has have had do does did will would it its which who whom also such there
"""
CHINESE = "的 了 在 是 和 与 及 或 而 于 为 以 之 其 也 就 都 被 把 着 等 并 这 那 该 此 所 由 对 从 啊 吧 呢 吗"
# These are common, but they decide what a question asks for, as a negation decides what a text says.
QUESTION_WORDS = {
    *("what", "who", "whom", "whose", "where", "when", "why", "how", "which"),
    *("什么", "怎么", "为什么", "如何", "谁", "哪", "哪里", "多少"),
}
_ASKING = """
whether can could may might must shall should i me my we us our you your he him his she her they them their
any some all each other 哪些 怎样 是否 怎么办 我 你 可以 有
"""
OF_QUERIES = QUESTION_WORDS.union(f"{ENGLISH} {CHINESE} {_ASKING}".split())  # which a keyword search passes over


def stopwords(listed: Sequence[str] | None, tokenizer: Tokenizer) -> list[str]:
    """Give the user's list spelled as tokens are, or else the built-in one. Entries of several tokens are dropped."""
    if listed is None:
        english = ENGLISH.split()
        return english + [word.capitalize() for word in english] + CHINESE.split()
    return sorted({tokens[0] for tokens in tokenizer.tokenize_all(list(listed)) if len(tokens) == 1})
