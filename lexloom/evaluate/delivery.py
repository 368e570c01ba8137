"""The `delivery` gate, which judges a corpus's new text by itself and names the files at fault."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from lexloom._utils.arrays import Flags, Floats, Integers
from lexloom.evaluate import delivery_signs as signs
from lexloom.evaluate.delivery_signs import Text
from lexloom.versions.manifest import Gate

NAME = "delivery"
NAMED = 3  # files for each fault
MIN_WORD_ORDER, MIN_ASSOCIATION, MAX_DECAY = 0.5, 1.15, 0.2
# A few odd paragraphs are usual. Junk counts once it is this share of the corpus, within these numbers of tokens.
MIN_SHARE, FEWEST_TOKENS, ENOUGH_TOKENS = 0.005, 300, 3000

_FAULTS = {
    "shuffled": "has its words in no natural order. Export it again with its sentences intact, or remove it",
    "templated": "repeats a few templates with random words in their slots, as spam does. Remove those documents",
    "scrambled": "is spelled unlike production's words, as scrambled or foreign text is. Repair or remove it",
    "foreign": "is not in production's language. Remove it, or give it a model of its own",
}


@dataclass(frozen=True)
class Sample:
    """Of the new text, and of old text to compare it with."""

    text: Text
    files: Integers  # each segment's place in `names`, or -1 if it is old
    weights: Floats  # how many of the corpus's tokens each segment stands for
    names: Sequence[str]  # as they may be published
    corpus_tokens: int


class Order(NamedTuple):
    label: str  # a version's
    word_order: float


def listed(names: Sequence[str]) -> str:
    return ", ".join(names[:NAMED]) + (f" and {len(names) - NAMED:,} more" if len(names) > NAMED else "")


def _lacks_order(text: Text, has_had_order: bool) -> bool | None:
    """None if there is too little text to tell.

    Bags of words, such as tags, have no order to lose. But their words are no language's, and keep to a topic.
    """
    if (measured := signs.order_and_association(text)) is None:
        return None
    order, association = measured
    return order < MIN_WORD_ORDER and (has_had_order or association < MIN_ASSOCIATION or signs.has_function_words(text))


def _marks(sample: Sample, vocabulary: pl.DataFrame | None, has_had_order: bool) -> dict[str, Flags]:
    """Which of the new segments show each fault."""
    is_new = sample.files >= 0
    new, files = sample.text.where(is_new), sample.files[is_new]
    # A file that is too small to tell by itself shares the verdict on all the new text.
    is_shuffled = np.full(len(files), bool(_lacks_order(new, has_had_order)))
    for file in np.flatnonzero(np.bincount(files, new.lengths) >= ENOUGH_TOKENS):
        if (verdict := _lacks_order(new.where(files == file), has_had_order)) is not None:
            is_shuffled[files == file] = verdict
    whole = signs.order_and_association(sample.text)
    if has_had_order or (whole and whole[0] >= MIN_WORD_ORDER):
        is_shuffled |= signs.shuffled(sample.text)[is_new]
    marks = {"shuffled": is_shuffled}
    if vocabulary is not None:
        marks["templated"] = signs.templated(new, vocabulary["word"])
        if has_had_order:  # Only then is it known to have a language.
            marks["scrambled"] = signs.scrambled(new, vocabulary["word"])
            marks["foreign"] = signs.foreign(new, vocabulary) & ~marks["scrambled"]
    return marks


def _junk(sample: Sample, marks: Mapping[str, Flags], limit: float) -> Iterator[str]:
    files, weights = sample.files[sample.files >= 0], sample.weights[sample.files >= 0]
    totals = np.bincount(files, weights)
    least = np.clip(MIN_SHARE * sample.corpus_tokens, FEWEST_TOKENS, ENOUGH_TOKENS)
    lengths = sample.text.lengths[sample.files >= 0]
    is_told = np.zeros(len(files), bool)
    # Another language's grammar looks like templates, and a template's unknown words may look scrambled.
    for fault in ("foreign", "templated", "scrambled", "shuffled"):
        if fault not in marks:
            continue
        is_marked = marks[fault] & ~is_told
        junk = np.bincount(files, weights * is_marked)
        # Each file's share is measured on its sample, which must itself hold enough to tell.
        is_bad = (junk > limit * totals) & (junk >= least) & (np.bincount(files, lengths * is_marked) >= FEWEST_TOKENS)
        if not is_bad.any() and junk.sum() > limit * totals.sum() and junk.sum() >= least:
            is_bad = junk > limit * totals  # The junk is spread over small files.
        if is_bad.any():
            worst = [sample.names[file] for file in np.argsort(-junk, kind="stable").tolist() if is_bad[file]]
            share = junk[is_bad].sum() / totals[is_bad].sum()
            yield f"About {share:.0%} of the new text in {listed(worst)} {_FAULTS[fault]}"
            is_told |= is_marked


def _has_decayed(sample: Sample, word_order: float | None, best: Order, limit: float) -> bool:
    """An honest new subject may have less order too, so some of the text must look shuffled."""
    if word_order is None or word_order >= (1 - MAX_DECAY) * best.word_order:
        return False
    is_shuffled = signs.shuffled(sample.text)
    return word_order < MIN_WORD_ORDER or bool(np.average(is_shuffled, weights=sample.text.lengths) > limit)


def judge(
    sample: Sample | None,
    vocabulary: pl.DataFrame | None,
    losses: Sequence[str],
    word_order: float | None,
    best: Order | None,
    limit: float,
) -> Gate:
    """`vocabulary` is production's, and `best` the recent version whose corpus had the most word order.

    `losses` are the faults that were found in the text that is missing.
    """
    has_had_order = best is not None and best.word_order >= MIN_WORD_ORDER
    faults = list(_junk(sample, _marks(sample, vocabulary, has_had_order), limit)) if sample else []
    faults += losses
    if sample and best and has_had_order and _has_decayed(sample, word_order, best, limit):
        faults.append(
            f"The corpus's word order has fallen to {word_order:.2f} from {best.word_order:.2f} in {best.label}, where "
            "shuffled text has 0. Check the files that changed since then, which `lexloom diff` lists"
        )
    if faults:
        return Gate(NAME, "fail", ". ".join(faults))
    if sample is None:
        return Gate(NAME, "skipped", "there is no new text")
    tokens = round(sample.weights[sample.files >= 0].sum())
    return Gate(NAME, "pass", f"about {tokens:,} new tokens, and no file with over {limit:.0%} of junk")
