"""The pieces into which a portable tokeniser cuts a text, and what each adds to the text's vector."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from lexloom._utils.arrays import Floats, Integers, offsets_of, reduce_runs, unit_rows
from lexloom.corpus.columns import HAN
from lexloom.corpus.simplifying import opencc_converter
from lexloom.formats.portable_tokenizer import END, START, UNKNOWN, marked, stand_in
from lexloom.model.embeddings import Embeddings
from lexloom.model.ngrams import NEGATED, Ngrams

LEAST_NGRAMS = 10_000  # A model keeps as many n-grams as it has words, or this many.
# These are scores of the unigram model. A known word beats any pieces, and few long pieces beat many short ones.
WORD_SCORE, NGRAM_SCORE, FILLER_SCORE = -1.0, -10.0, -12.0
USUAL_LETTERS = 9  # An n-gram gets the share of a word's length that it has of so many letters.
UNSEEN_COUNT = 0.1  # A character that is no word competes with words as if it had this count.
UNSEEN_CHARACTER = 0.7  # It gets this share of a word's length, since it is often half of an unseen word.
_ALL_HAN = f"^{HAN}+$"


class Pieces(NamedTuple):
    keys: list[str]
    scores: Floats
    rows: Floats


def _words(model: Embeddings, words: pl.Series, counts: Floats, whole: Collection[str]) -> Pieces:
    """A Chinese word has no marks, since it must be found inside a run of characters, and there its count decides."""
    is_han = words.str.contains(_ALL_HAN).to_numpy() & (not model.tokenizer.settings.pretokenized)
    keys = [word if bare else marked(word) for word, bare in zip(words, is_han, strict=True)]
    scores = np.where(is_han, np.log(counts / counts.sum()), WORD_SCORE)
    keys += [marked(stand_in(term)) for term in whole]
    return Pieces(keys, np.append(scores, [WORD_SCORE] * len(whole)), model.default_rows([*words, *whole]))


def _characters(model: Embeddings, words: pl.Series, total: float) -> Pieces:
    spelled = pl.concat([model.ngram_table.ngrams, words]).str.extract_all(HAN).explode().drop_nulls()
    characters = spelled.unique().sort().to_list()
    scores = np.full(len(characters), np.log(UNSEEN_COUNT / total))
    return Pieces(characters, scores, UNSEEN_CHARACTER * model.default_rows(characters))


def _ngrams(model: Embeddings, words: pl.Series) -> Pieces:
    """An unseen word's vector sums all its n-grams, but pieces cannot overlap. So each sums those inside it."""
    table = model.ngram_table
    is_fit = ~table.ngrams.str.contains(f"{HAN}|{NEGATED}|.<|>.").to_numpy()
    commonest = np.argsort(-table.words_having(Ngrams(words)), kind="stable")
    ngrams = table.ngrams.gather(commonest[is_fit[commonest]][: max(LEAST_NGRAMS, len(words))])
    places = table.places
    inside = [
        [places[part] for end in range(len(ngram) + 1) for start in range(end) if (part := ngram[start:end]) in places]
        for ngram in ngrams
    ]
    used, parts = np.unique(np.array([place for each in inside for place in each], np.int64), return_inverse=True)
    sums = reduce_runs(table.vectors_of(used).astype(np.float32), parts, offsets_of(list(map(len, inside))), np.add)
    sizes, is_start = ngrams.str.len_chars().to_numpy(), ngrams.str.starts_with("<").to_numpy()
    # A word's start says most about its meaning.
    scores = NGRAM_SCORE + 0.05 * sizes**2 + 0.4 * sizes * is_start
    keys = ngrams.str.replace_many(["<", ">"], [START, END]).to_list()
    lengths = (model.manifest.length * sizes / USUAL_LETTERS).astype(np.float32)
    return Pieces(keys, scores, unit_rows(sums) * lengths[:, None])


def _fillers(keys: Sequence[str], dim: int) -> Pieces:
    """These add nothing, and take up what no other piece does."""
    characters = sorted({START, END, *"".join(keys)})
    return Pieces(characters, np.full(len(characters), FILLER_SCORE), np.zeros((len(characters), dim), np.float32))


def folds_case(model: Embeddings) -> bool:
    """An import's keys are found in any case. If all are in lower case, folding the text comes to the same."""
    settings = model.tokenizer.settings
    if settings.lowercase and not settings.pretokenized:
        return True
    return bool(model.manifest.imported) and not model.buckets and all(word == word.lower() for word in model.words)


def _tokens(model: Embeddings, is_folded: bool, top: int | None) -> tuple[pl.Series, Floats]:
    """List the `top` words, with their counts."""
    words, counts = model.vocabulary.head(top or len(model))
    if is_folded and model.manifest.imported:
        words = words.str.to_lowercase()
    # An import may have no counts, and then its order is the best guide to them.
    guessed = len(words) / np.arange(1, len(words) + 1)
    return words, np.maximum(counts.to_numpy(), 1.0) if model.manifest.tokens else guessed


def pieces_of(model: Embeddings, whole: Collection[str], is_folded: bool, top: int | None = None) -> Pieces:
    """Give UNKNOWN, then the `top` words and the `whole` terms, and then the pieces for all other words."""
    words, counts = _tokens(model, is_folded, top)
    parts = [
        Pieces([UNKNOWN], np.zeros(1), np.zeros((1, model.dim), np.float32)),
        _words(model, words, counts, sorted(whole)),
        _characters(model, words, float(counts.sum())),
        _ngrams(model, words),
    ]
    parts.append(_fillers([key for part in parts[1:] for key in part.keys], model.dim))
    keys = pl.Series([key for part in parts for key in part.keys])
    is_first = keys.is_first_distinct().to_numpy()
    scores, rows = np.concatenate([part.scores for part in parts]), np.concatenate([part.rows for part in parts])
    return Pieces(keys.filter(is_first).to_list(), scores[is_first], rows[is_first])


def traditional_spellings(model: Embeddings, keys: list[str]) -> dict[str, int]:
    """Map other spellings of the Chinese pieces to their rows, since a `tokenizer.json` cannot convert a script."""
    settings, series = model.tokenizer.settings, pl.Series(keys)
    rows: Integers = series.str.contains(_ALL_HAN).arg_true().to_numpy()
    if not len(rows) or not settings.simplify or settings.pretokenized:
        return {}
    simplified, found = series.gather(rows).to_list(), {}
    for region in "s2t", "s2tw", "s2hk":
        spellings = opencc_converter(region).convert("\n".join(simplified)).split("\n")
        back = model.tokenizer.rules.simplify("\n".join(spellings)).split("\n")
        for row, word, spelling, again in zip(rows.tolist(), simplified, spellings, back, strict=True):
            if again == word and spelling != word:
                found[spelling] = row
    return found


def other_cases(model: Embeddings, keys: list[str], is_folded: bool) -> dict[str, int]:
    """Map the usual other cases of an import's keys to the rows that the model finds for them."""
    if not model.manifest.imported or is_folded:
        return {}
    rows = {key: row for row, key in enumerate(keys)}
    spellings = {case(word) for word in model.words for case in (str.lower, str.capitalize)}
    others = sorted(spellings - set(model.words))
    found = (
        (other, model.words[place]) for other, place in zip(others, model.places(others), strict=True) if place >= 0
    )
    return {marked(other): rows[marked(word)] for other, word in found if marked(word) in rows}
