"""Traditional Chinese to simplified, with the same spelling for a word whatever else is in its line.

OpenCC converts most characters. The few that simplified text uses too are each judged by the word that they are in.
"""

import math
import re
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import Any

from lexloom.corpus.columns import BASIC_HAN

_KANA = "\u3041-\u3096\u30a1-\u30fa"
_CLAUSE = re.compile(f"[{BASIC_HAN}{_KANA}々ー]+")
_NOT_HAN = re.compile(f"[^{BASIC_HAN}]")
CONTEXT = 5  # characters on each side that can bear on a word
JIEBA_TOTAL = 60_000_000  # the sum of the frequencies in jieba's dictionary, roughly
JIEBA_RARE = 4


def _pairs(text: str) -> dict[str, str]:
    return {pair[0]: pair[1] for pair in text.split()}


# These are spellings of Hong Kong and Taiwan that OpenCC's t2s lacks.
_VARIANTS = _pairs("衞卫 敍叙 枱台 粧妆 糭粽 衹只 簷檐 痺痹 睪睾 砲炮 暱昵 姪侄 牠它 妳你")
# It leaves these in rare phrases, which it also finds across two words: 屬於單位 would give 属於单位.
_VARIANTS |= _pairs("於于 祕秘 蒐搜 釐厘 氾泛 剋克 劄札 谿溪 扞捍 麽么 苧苎 計计")
_VARIANT = re.compile(f"[{''.join(_VARIANTS)}]")
# Each is right in some simplified words (乾隆, 著名, 覆盖), and stands for the second character in others.
_SHARED = _pairs("乾干 徵征 著着 覆复 藉借 瞭了 沈沉 哩里 昇升 陞升 甦苏 脩修 吒咤 薹苔 袷夹")
_ANY_SHARED = re.compile(f"[{''.join(_SHARED)}]")
_AS_MAINLAND = str.maketrans(_SHARED)
# OpenCC would also take the simplified 坏 for an old form of 坯.
_NOT_FOR_OPENCC = re.compile(f"[{''.join(_SHARED)}坏]")


@cache
def opencc_converter(config: str) -> Any:
    import opencc

    return opencc.OpenCC(config)


def _convert(config: str, text: str) -> str:
    converted: str = opencc_converter(config).convert(text)
    return converted


def _is_in(encoding: str, text: str) -> bool:
    return b"?" not in text.encode(encoding, "replace")


def _convert_unshared(text: str) -> str:
    """Convert all but the shared characters, one for one, so that indices in the text stay valid."""
    # Not tw2s or hk2s: they read their input as regional variants, and so change simplified words too.
    converted = _convert("t2s", text)
    if converted != text and _NOT_FOR_OPENCC.search(text):
        characters = list(converted)
        for match in _NOT_FOR_OPENCC.finditer(text):
            characters[match.start()] = match[0]
        converted = "".join(characters)
    return _VARIANT.sub(lambda match: _VARIANTS[match[0]], converted).replace("甚么", "什么")


def _context(text: str, index: int) -> tuple[str, str]:
    """Give the Han characters before and after. Shared ones get one spelling, so that a second pass decides alike."""
    before = _NOT_HAN.split(text[max(0, index - CONTEXT) : index])[-1]
    after = _NOT_HAN.split(text[index + 1 : index + 1 + CONTEXT])[0]
    return before.translate(_AS_MAINLAND), after.translate(_AS_MAINLAND)


def _word_at(text: str, index: int) -> tuple[int, int]:
    """Give the start and end of the dictionary word that covers this index."""
    import rjieba

    return next((start, end) for _, start, end in rjieba.tokenize(text, hmm=False) if end > index)


def _log_likelihood(text: str) -> float:
    import rjieba

    return sum(math.log(rjieba.suggest_freq(word) / JIEBA_TOTAL) for word in rjieba.cut(text, hmm=False))


def _last_word(text: str, hmm: bool) -> tuple[str, str]:
    """Give the last word and its part of speech. The HMM finds names that the dictionary lacks."""
    import rjieba

    return rjieba.tag(text, hmm)[-1] if text else ("", "")


def _ends_in_author(text: str) -> bool:
    """Tell whether the text ends in an author's name, as it does before 著 in 鲁迅著 and 鲁迅等著."""
    word, tag = _last_word(text.removesuffix("等"), hmm=True)
    return len(word) > 1 and tag.startswith("nr")


def _ends_in_surname(text: str) -> bool:
    word, tag = _last_word(text, hmm=False)
    return len(word) == 1 and tag == "nr"


def _is_particle(before: str, after: str) -> bool:
    """Tell whether a 著 that is in no word stands for 着. Any verb may take it, so no dictionary lists them all."""
    if _ends_in_author(before):
        return False
    word, tag = _last_word(before, hmm=False)
    if tag.startswith(("v", "p")) or word == "过":
        return True
    # jieba gives a word one tag, so verbs such as 代表 pass for nouns. Their object tells them from 教授著的书.
    has_object = bool(after) and not after.startswith(("的", "有", "者"))
    return has_object and (word == "等" or (len(word) > 1 and tag in ("n", "a")))


def _is_in_rare_word(before: str, shared: str, after: str) -> bool:
    """Among the rarest words of jieba's dictionary are half-converted ones, such as 饼乾店."""
    import rjieba

    text = before + shared + after
    start, end = _word_at(text, len(before))
    return rjieba.suggest_freq(text[start:end]) <= JIEBA_RARE


def _opencc_converts(before: str, shared: str, after: str) -> bool:
    return _convert("tw2s", _convert("s2t", before + shared + after))[len(before)] == _SHARED[shared]


def _round_trips(before: str, shared: str, after: str) -> bool:
    """干 and 征 are traditional characters too, so 饼干 is 餅乾, but 王干 is another name than 王乾."""
    traditional = _convert("s2t", before + _SHARED[shared] + after)
    return traditional[len(before)] == shared and _opencc_converts(before, shared, after)


@lru_cache(maxsize=1 << 16)
def _stands_for_mainland(before: str, shared: str, after: str) -> bool:
    """Tell whether the mainland's character makes a likelier word and OpenCC agrees. In doubt, the answer is no."""
    respelled = before + _SHARED[shared] + after
    is_likelier = _log_likelihood(respelled) >= _log_likelihood(before + shared + after)
    start, end = _word_at(respelled, len(before))
    left, right = before[start:], after[: end - len(before) - 1]
    if shared in "乾徵":
        if not left and _ends_in_surname(before):
            return False
        if not left and not right:  # 鳳梨乾 is in OpenCC's phrases, though not in jieba's
            return shared == "乾" and is_likelier and _round_trips(before, shared, "")
        return (is_likelier or _is_in_rare_word(before, shared, after)) and _round_trips(left, shared, right)
    if not is_likelier or (shared == "著" and not after and _ends_in_author(before)):
        return False
    if not left and not right:
        return shared == "著" and _is_particle(before, after)
    return _opencc_converts(left, shared, right)


def _respelled(text: str, index: int) -> str:
    before, after = _context(text, index)
    return _SHARED[text[index]] if _stands_for_mainland(before, text[index], after) else text[index]


@cache
def _shinjitai() -> dict[str, str]:
    """Map the character forms that only Japanese has, such as 図, to their simplified Chinese ones."""
    characters = [chr(code) for code in range(0x4E00, 0xA000)]
    old_forms = _convert("jp2t", "\n".join(characters)).split("\n")
    return {
        new: _convert("t2s", old)
        for new, old in zip(characters, old_forms, strict=True)
        if new != old and not _is_in("gb2312", new) and not _is_in("big5", new) and _convert_unshared(new) == new
    }


@cache
def _japanese_sign() -> re.Pattern[str]:
    return re.compile(f"[{_KANA}{''.join(_shinjitai())}]")


def _japanese_spans(text: str, converted: str) -> Iterator[tuple[int, int]]:
    """Yield the spans of clauses with kana, and elsewhere of single words with a Japanese form."""
    shinjitai = _shinjitai()
    for clause in _CLAUSE.finditer(text):
        signs = set(_japanese_sign().findall(clause[0]))
        # Chinese borrows の for style, and quotes kana among characters that Japanese lacks.
        if signs - shinjitai.keys() and signs != {"の"} and _is_in("cp932", clause[0]):
            yield clause.span()
        elif signs:
            for index in range(*clause.span()):
                if text[index] in shinjitai:
                    before, after = _context(converted, index)
                    chinese = "".join(shinjitai.get(each, each) for each in before + text[index] + after)
                    start, end = _word_at(chinese, len(before))
                    yield index - len(before) + start, index - len(before) + end


def simplify(text: str) -> str:
    """Convert to simplified Chinese. Only characters change, never vocabulary, and Japanese stays as it is."""
    converted = _convert_unshared(text)
    simplified = _ANY_SHARED.sub(lambda match: _respelled(converted, match.start()), converted)
    if simplified == text or not _japanese_sign().search(text):
        return simplified
    characters = list(simplified)
    for start, end in _japanese_spans(text, converted):
        characters[start:end] = text[start:end]
    return "".join(characters)
