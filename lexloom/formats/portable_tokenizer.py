"""lexloom's cleaning and word boundaries, restated as the steps that a `tokenizer.json` can hold.

Those steps can only replace a pattern with fixed text. So the rules of `corpus/tokenizer.py` are written here as
lookarounds of a fixed width, which the regular expressions of the library's ports have too.
"""

import re
from collections.abc import Container, Iterator
from dataclasses import dataclass

from tokenizers import Regex, Tokenizer, models, normalizers, pre_tokenizers

from lexloom.corpus.cleaning import LOOK_ALIKES
from lexloom.corpus.columns import HAN
from lexloom.corpus.placeholders import EMAIL, IP, PRIVATE, URL
from lexloom.corpus.tokenizer import DOTTED_ENDINGS
from lexloom.corpus.tokenizer import Tokenizer as OwnTokenizer

START, END = "▁", "▕"  # These mark a word's two ends, so that a known word matches only as a whole.
UNKNOWN = "[UNK]"

_LETTER, _ALNUM = rf"[\p{{L}}\p{{M}}&&[^{HAN}]]", rf"[\p{{L}}\p{{N}}\p{{M}}&&[^{HAN}]]"
_PICTURE = r"[\x{2300}-\x{23FF}\x{2600}-\x{27BF}\x{2B00}-\x{2BFF}\x{1F000}-\x{1FAFF}]"
_SINGLE_BEFORE, _SINGLE_AFTER = f"(?<!{_ALNUM}{{2}})", f"(?={_ALNUM}(?!{_ALNUM}))"
_DIGIT_BEFORE = "|".join(rf"(?<=\d{_LETTER}{{{letters}}})" for letters in range(6))
_INSIDE_A_WORD = [
    "['_]",
    rf"(?:{_SINGLE_BEFORE}|{_DIGIT_BEFORE})-|-(?:{_SINGLE_AFTER}|(?={_LETTER}{{0,20}}\d))",
    rf"(?<=\d)\.(?=\d)|{_SINGLE_BEFORE}\.{_SINGLE_AFTER}|\.(?=(?i:{'|'.join(sorted(DOTTED_ENDINGS))})(?!{_ALNUM}))",
    r"(?<=\d),(?=\d{3}(?!\d))",
    f"(?<!{_ALNUM}{{3}})&(?!{_ALNUM}{{3}})",
]
_BINDING = [
    f"(?<={_ALNUM})(?:{'|'.join(_INSIDE_A_WORD)})(?={_ALNUM})",
    rf"(?<={_ALNUM})\+(?!{_ALNUM})|(?<={_ALNUM}\+)\+|(?<={_LETTER}){_SINGLE_BEFORE}#(?!{_ALNUM})",
]
_DOT_NET = rf"(?<![.\p{{L}}\p{{N}}])\.(?=(?i:net(?:core)?)(?!{_LETTER}))"
_BETWEEN_SCRIPTS = rf"(?<={HAN})(?!{HAN})|(?<!{HAN})(?={HAN})|(?={_PICTURE})(?![\x{{1F3FB}}-\x{{1F3FF}}])"
_INVISIBLE = r"[\p{Cf}\x{FE00}-\x{FE0F}]"
_TAG = r"</?[A-Za-z][A-Za-z0-9]{0,20}(?:\s+[A-Za-z-]{1,40}=[^<>]{0,500})?\s*/?>"
_ENTITIES = {"&amp;": "&", "&#0*39;|&apos;|&rsquo;": "'", "&(?:[a-zA-Z]{2,8}|#[0-9]{1,7});": " "}
_MASKED = {
    URL: r"(?i:https?://|ftp://|www\.)[!-~]+",
    EMAIL: r"(?<![\w.+-])[A-Za-z0-9._+-]{1,64}@[A-Za-z0-9-]{1,63}(?:\.[A-Za-z0-9-]{1,63})+",
    IP: r"(?<![0-9.])(?:[0-9]{1,3}\.){3}[0-9]{1,3}(?![0-9])",
}


def marked(word: str) -> str:
    return START + word + END


def stand_in(term: str) -> str:
    """Spell a term in small letters alone, so that the later steps leave it whole."""
    return "ǂ" + term.encode().hex().translate(str.maketrans("0123456789", "ghijklmnop"))


def _replace(pattern: str, content: str) -> normalizers.Normalizer:
    return normalizers.Replace(Regex(pattern), content)


def _as_whole_words(pattern: str) -> str:
    edge = f"(?:(?<!{_ALNUM})|(?!{_ALNUM}))"
    return f"{edge}(?:{pattern}){edge}"


@dataclass
class Steps:
    normalizers: list[normalizers.Normalizer]
    whole: set[str]  # the tokens that are spelled by their `stand_in`
    left_out: list[str]  # the settings that such steps cannot hold

    def tokenizer(self, scores: dict[str, float]) -> Tokenizer:
        """Cut each word into the pieces with the best total score. The first piece must be UNKNOWN."""
        tokenizer = Tokenizer(models.Unigram(list(scores.items()), 0))
        tokenizer.normalizer = normalizers.Sequence(self.normalizers)
        tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
            [pre_tokenizers.WhitespaceSplit(), pre_tokenizers.Metaspace()]
        )
        return tokenizer

    def add(self, pattern: str, content: str) -> None:
        self.normalizers.append(_replace(pattern, content))

    def add_whole(self, pattern: str, token: str) -> None:
        self.whole.add(token)
        self.add(pattern, f" {stand_in(token)} ")


def _is_portable(pattern: str) -> bool:
    try:
        Regex(pattern)
    except Exception:  # The library has no narrower kind.
        return False
    return True


def _cleaning() -> Iterator[normalizers.Normalizer]:
    yield from (normalizers.Replace(old, new) for old, new in LOOK_ALIKES.items())
    yield _replace(_INVISIBLE, "")
    yield normalizers.NFKC()
    yield _replace(_TAG, " ")
    yield from (_replace(entity, meaning) for entity, meaning in _ENTITIES.items())


def _add_own_rules(steps: Steps, own: OwnTokenizer, known: Container[str]) -> None:
    """Add a team's patterns, terms and replacements."""
    for number, pattern in enumerate(own.settings.mask_patterns, 1):
        if _is_portable(pattern):
            steps.add_whole(f"(?i){pattern}", PRIVATE)
        else:
            steps.left_out.append(f"pattern {number} of text.mask_patterns")
    for term in sorted(own.terms, key=lambda term: (-len(term), term)):
        if (token := term.replace(" ", "_")) in known:
            steps.add_whole(_as_whole_words(r"\s+".join(map(re.escape, term.split()))), token)
    for number, pair in enumerate(own.replacer.pairs, 1):
        if pair.quotes_text or not _is_portable(pair.pattern):
            steps.left_out.append(f"pair {number} of text.replace")
        else:
            steps.add("(?i)" + _as_whole_words(pair.pattern), pair.fixed_text)


def steps_of(own: OwnTokenizer, known: Container[str], folds_case: bool) -> Steps:
    """Give the steps that leave a text as its words, each followed by END, with spaces between them."""
    settings, is_raw = own.settings, not own.settings.pretokenized
    steps = Steps(list(_cleaning()) if is_raw else [], set(), [])
    steps.add(rf"[\s{START}{END}]+", " ")
    for placeholder, pattern in _MASKED.items():
        if settings.mask_private and placeholder in own.rules.placeholders:
            steps.add_whole(pattern, placeholder)
    if folds_case:
        steps.normalizers.append(normalizers.Lowercase())
    if is_raw and settings.fold_digits:
        steps.add(r"\d", "0")
    _add_own_rules(steps, own, known)
    if is_raw:
        binding = "|".join([*_BINDING, *([_DOT_NET] if own.rules.leading_dots else [])])
        steps.add(rf"(?=[^\p{{L}}\p{{N}}\p{{M}} ])(?!{_PICTURE}|{binding}).", " ")
        steps.add(rf"{_BETWEEN_SCRIPTS}|(?<={_PICTURE})(?={_ALNUM})", " ")
    steps.add(r"(?<=\S)(?!\S)", END)
    return steps
