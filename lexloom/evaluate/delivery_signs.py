"""Signs that segments of new text are junk, from the statistics of the corpus itself."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from lexloom._utils.arrays import Flags, Floats, Integers, among
from lexloom.corpus.columns import HAN, numbers_in
from lexloom.corpus.stopwords import CHINESE, ENGLISH
from lexloom.corpus.tokens import MIN_RECURRENCES, Segments

FUNCTION_WORDS = ENGLISH.split() + CHINESE.split()
DISCOUNT = 0.75  # of each pair's count, as is usual for absolute discounting
FLOOR = 0.1  # the weight of single words, so that the habits of a narrow corpus do not condemn other text
CORE_WORDS, COMMON_WORDS = 100, 5000
MIN_FUNCTION_SHARE = 0.02  # of the tokens, where even headlines have a tenth


def _frequencies(keys: Integers) -> Integers:
    """How often each key stands among them."""
    _, places, counts = np.unique(keys, return_inverse=True, return_counts=True)
    return counts[places]


@dataclass(frozen=True)
class Text:
    words: pl.Series
    segments: Segments

    def where(self, wanted: Flags) -> "Text":
        return Text(self.words, self.segments.where(wanted))

    @cached_property
    def tokens(self) -> Integers:
        return self.segments.tokens.astype(np.int64)

    @cached_property
    def lengths(self) -> Integers:
        return np.diff(self.segments.offsets)

    @cached_property
    def owners(self) -> Integers:
        """Each token's segment."""
        return np.repeat(np.arange(len(self.lengths)), self.lengths)

    @cached_property
    def counts(self) -> Integers:
        return np.bincount(self.tokens, minlength=len(self.words))

    @cached_property
    def is_figure(self) -> Flags:
        """Which words are numbers, codes or placeholders, which belong to no language."""
        return self.words.str.contains(r"[0-9<]").to_numpy()

    @cached_property
    def is_function_word(self) -> Flags:
        return self.words.is_in(FUNCTION_WORDS).to_numpy()

    def pairs(self, distance: int = 1) -> tuple[Integers, Integers, Integers]:
        """Where each pair of words at this distance in a segment starts, and its two words."""
        places = np.flatnonzero(self.owners[:-distance] == self.owners[distance:])
        return places, self.tokens[places], self.tokens[places + distance]

    def sums(self, values: Floats | Flags | Integers) -> Floats:
        """For each segment, of a value for each token."""
        return np.bincount(self.owners, values, len(self.lengths)).astype(float)


def has_function_words(text: Text) -> bool:
    """Whether its common words are those of English or Chinese."""
    return int((text.counts[text.is_function_word] > len(text.tokens) / 1000).sum()) >= 8


def order_and_association(text: Text) -> tuple[float, float] | None:
    """Its word order, and how many times more often than by chance its pairs recur."""
    _, left, right = text.pairs()
    # The figures of an honest table come in any order.
    is_telling = (left != right) & ~text.is_figure[left] & ~text.is_figure[right]
    left, right, word_counts = left[is_telling], right[is_telling], text.counts[~text.is_figure]
    pairs, counts = np.unique(left << 32 | right, return_counts=True)
    if (same := int((counts * (counts - 1)).sum())) < MIN_RECURRENCES:
        return None
    flipped = right << 32 | left
    reverse = int(counts[np.searchsorted(pairs, flipped[among(flipped, pairs)])].sum())
    alike = word_counts * (word_counts - 1.0) / word_counts.sum() ** 2
    chance = len(left) ** 2 * (alike.sum() ** 2 - np.square(alike).sum())
    return max(1 - reverse / same, 0), same / chance


def shuffled(text: Text) -> Flags:
    """Which segments are far likelier as a bag of words than under a bigram model of the rest of the text."""
    places, left, right = text.pairs()
    size, seen = len(text.words), _frequencies(left << 32 | right)
    as_left, as_right = np.bincount(left, minlength=size)[left] - 1, np.bincount(right, minlength=size)[right] - 1
    followers = np.bincount(left, 1 / seen, size)[left] - (seen == 1)
    lift = np.maximum(seen - 1 - DISCOUNT, 0) * len(left) / np.maximum(as_right, 1) + DISCOUNT * followers
    # That a rare word is new in its place says little, and lists of names are full of such words.
    is_telling = (as_left > 0) & ((seen > 1) | (as_left * as_right > 0.05 * len(left)))
    evidence = np.zeros(len(text.tokens))
    evidence[places[is_telling]] = np.log(FLOOR + (1 - FLOOR) * lift[is_telling] / as_left[is_telling]).clip(max=3)
    # A new subject surprises the model too, but its pairs still run in the usual direction.
    pairs, counts = np.unique(left << 32 | right, return_counts=True)
    flipped = right << 32 | left
    reverse = counts.take(np.searchsorted(pairs, flipped), mode="clip") * among(flipped, pairs) - (left == right)
    direction = np.zeros(len(text.tokens))
    direction[places] = np.log((seen - 0.5) / (reverse + 0.5)).clip(-2, 2)
    return (text.sums(evidence) < -1.5) & (text.sums(direction) <= np.sqrt(text.sums(direction**2)))


def templated(text: Text, known: pl.Series) -> Flags:
    """Which segments are a fixed frame whose slots hold any word at all.

    Honest forms, such as results and stubs about places, fill a slot with figures or with words of one kind.
    """
    tokens, counts, is_word = text.tokens, text.counts, ~text.is_figure
    is_frame = np.zeros(len(tokens), bool)
    for distance in (2, 3, 4, 5):
        places, left, right = text.pairs(distance)
        may_be = (counts[left] >= 10) & (counts[right] >= 10) & is_word[left] & is_word[right] & (left != right)
        may_be &= ~(text.is_function_word[left] & text.is_function_word[right])  # "the … of" is grammar.
        places, left, right = places[may_be], left[may_be], right[may_be]
        seen, both = _frequencies(left << 32 | right), counts[left] * counts[right]
        fixed = places[(seen >= 10) & (seen > 0.15 * np.sqrt(both)) & (seen > 4 * both / len(tokens))]
        is_frame[fixed] = is_frame[fixed + distance] = True
    is_form = text.sums(is_frame) >= np.maximum(0.3 * text.lengths, 4)

    places, left, right = text.pairs()
    seen, company = _frequencies(left << 32 | right), np.zeros((2, len(tokens)), np.int64)
    company[0, places] = company[1, places + 1] = seen - 1
    is_ordinary = is_word & ((counts >= 3) | (numbers_in(known, text.words) >= 0))
    wanders = is_ordinary[tokens] & (company.max(axis=0) <= 0.35 * (counts[tokens] - 1))
    is_filler = wanders & ~is_frame & (np.roll(is_frame, 1) | np.roll(is_frame, -1))
    is_spam = is_form & (text.sums(is_filler) >= np.maximum(0.11 * text.lengths, 2))
    # Where nearly all is frame, slots may stand side by side, and the rest of them may hold rare words.
    is_spam |= is_form & (text.sums(is_frame) >= 0.7 * text.lengths) & (text.sums(wanders & ~is_frame) >= 2)

    # Slots that draw on short lists give many segments and never a new word.
    is_wordy = is_form & (text.sums(text.is_figure[tokens]) < 0.05 * text.lengths)
    in_forms = np.bincount(tokens[is_wordy[text.owners] & is_word[tokens]], minlength=1)
    is_closed = is_wordy.sum() >= 100 and (in_forms == 1).sum() < 0.1 * is_wordy.sum()
    return np.asarray(is_spam | (is_wordy & is_closed))


def foreign(text: Text, vocabulary: pl.DataFrame) -> Flags:
    """Which segments are made of words that production hardly has, and that keep no company with its commonest.

    A new subject has new words too, but they stand among the same function words.
    """
    tokens, known = text.tokens, vocabulary.filter(~pl.col("word").str.contains(r"[0-9<]"))
    ranks, shares = numbers_in(known["word"], text.words), (known["count"] / known["count"].sum()).to_numpy()
    is_common = (ranks >= 0) & (ranks < COMMON_WORDS)
    is_core = is_common & (ranks < CORE_WORDS)
    for listed in (ENGLISH.split(), CHINESE.split()):
        # A few quoted titles do not make their language production's.
        if shares[known["word"].is_in(listed).to_numpy()].sum() > MIN_FUNCTION_SHARE:
            is_core |= is_common & text.words.is_in(listed).to_numpy()
    if shares[known["word"].str.contains(HAN).to_numpy()].sum() > 0.2:  # Chinese has fewer function words.
        is_common |= text.words.str.contains(HAN).to_numpy()
    familiarity = np.select([is_core, text.is_figure, is_common], [1, 0.5, 0.15], 0)

    around = (text.sums(familiarity[tokens]) / text.lengths)[text.owners]
    company = np.bincount(tokens, around, len(text.words)) / np.maximum(text.counts, 1)
    is_new = text.counts / len(tokens) > 5 * np.where(ranks >= 0, shares[ranks], 0)
    is_foreign = is_new & (company < 0.12) & ~text.is_figure
    # Another language keeps to itself, where the words of terse headlines also stand in fuller ones.
    for _ in range(3):
        is_apart = text.sums(is_foreign[tokens]) > 0.5 * text.lengths
        is_foreign &= np.bincount(tokens, is_apart[text.owners], len(text.words)) > 0.7 * text.counts
    # A language has words that keep recurring, which a list of names has not.
    recurring = text.sums((is_foreign & (text.counts >= 5))[tokens])
    is_apart = text.sums(is_foreign[tokens]) > 0.5 * text.lengths
    return np.asarray(is_apart & (recurring >= np.maximum(0.1 * text.lengths, 1)))


def _letter_pairs(words: pl.Series) -> tuple[Integers, Integers]:
    """Each pair of adjacent letters, where a space stands before and after a word, and the word that has it."""
    letters = np.frombuffer(f" {' '.join(words)} ".encode(), np.uint8).astype(np.int64) & 31
    return letters[:-1] << 5 | letters[1:], np.cumsum(letters[:-1] == 0) - 1


def scrambled(text: Text, known: pl.Series) -> Flags:
    """Which segments are largely of unknown words, whose letters do not follow each other as in production's."""
    spelled = known.filter(known.str.contains("^[a-z]{3,}$")).head(COMMON_WORDS)
    is_unknown = text.words.str.contains("^[a-z]{3,}$").to_numpy() & (numbers_in(known, text.words) < 0)
    if len(spelled) < 300 or not is_unknown.any():
        return np.zeros(len(text.lengths), bool)
    table = np.bincount(_letter_pairs(spelled)[0], minlength=1024).reshape(32, 32)
    chance = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
    pairs, owners = _letter_pairs(text.words.filter(is_unknown))
    evidence = np.zeros(len(text.words))
    evidence[is_unknown] = np.bincount(owners, np.log((table + 1) / (chance + 1)).ravel()[pairs])
    is_strange = text.sums(is_unknown[text.tokens]) >= np.maximum(0.4 * text.lengths, 3)
    return np.asarray(is_strange & (text.sums(evidence[text.tokens]) < -np.maximum(0.5 * text.lengths, 6)))
