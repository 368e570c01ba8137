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
_BETWEEN_TERMS = """
no not nor never cannot neither either both because although though while whereas however thus therefore then unless
until since after before during between among against without within through throughout upon onto via per versus vs
toward towards despite including him them us mine itself themselves himself herself myself here now just only even
still already always often usually yet too more most less least much many several such same another every own
having doing done get gets got please
很 太 挺 更 最 还 又 再 才 但 但是 而且 因为 所以 如果 虽然 就是 还是 不是 不 没 没有 非常 比较 真的 有点 一个 一些 个
这个 那个 这样 这种 我们 你们 他们 他 她 它 自己 得 地 给 让 到 会 能 要 来 去 说 过 一 已经 以及 或者 其中 将 向 则
"""
OUTSIDE_PHRASES = OF_QUERIES.union(_BETWEEN_TERMS.split())  # which neither start nor end one
LINKS = {"of", "the", "and", "in", "on", "to", "for", "at"}  # which may stand inside one, as in "quality of life"


def stopwords(listed: Sequence[str] | None, tokenizer: Tokenizer) -> list[str]:
    """Give the user's list spelled as tokens are, or else the built-in one. Entries of several tokens are dropped."""
    if listed is None:
        english = ENGLISH.split()
        return english + [word.capitalize() for word in english] + CHINESE.split()
    return sorted({tokens[0] for tokens in tokenizer.tokenize_all(list(listed)) if len(tokens) == 1})
