"""In how many documents each word stands, so that what only one of them says is not published."""

from collections.abc import Sequence

import numpy as np

from lexloom._utils.arrays import Integers, ranges
from lexloom.corpus.accounts import Unit
from lexloom.corpus.files import FORMATS, CorpusFile
from lexloom.corpus.tokenizer import Tokenized
from lexloom.settings.sections import VocabularySettings

MANY = 20  # text files, or documents
LONG_DOCUMENT, PASSAGE = 2000, 500  # tokens


def has_many_text_files(files: Sequence[CorpusFile]) -> bool:
    """Tell whether there are so many text files that each is likely one ticket or article, not a collection."""
    formats = (file.source.settings.format or FORMATS.get(file.extension) or "text" for file in files)
    return sum(kind == "text" for kind in formats) >= MANY


def document_unit(documents: int, whole_files: bool, settings: VocabularySettings) -> Unit:
    if settings.min_documents is None and documents < MANY:
        return "passage"
    return "file" if whole_files else "record"


def _frequencies(tokens: Integers, groups: Integers, words: int) -> Integers:
    """Count the groups that have each word."""
    pairs = np.sort(groups.astype(np.int64) << 32 | tokens)
    return np.bincount(pairs[np.diff(pairs, prepend=-1) > 0] & 0xFFFFFFFF, minlength=words)


def count_documents(tokenized: Tokenized, owners: Integers) -> tuple[Integers, dict[str, Integers]]:
    """Give the documents' lengths, and each word's `documents` and `passages`. `owners` has each segment's document.

    Passages are for a corpus of few documents, where a long one counts once for each stretch of it.
    """
    words, tokens, offsets = tokenized
    lengths = np.bincount(owners, np.diff(offsets)).astype(np.int64)
    lengths = lengths[lengths > 0]
    documents = np.repeat(np.arange(len(lengths)), lengths)
    by_document = by_passage = _frequencies(tokens, documents, len(words))
    if len(lengths) < MANY:
        within = np.where(lengths[documents] > LONG_DOCUMENT, ranges(np.zeros_like(lengths), lengths) // PASSAGE, 0)
        by_passage = _frequencies(tokens, within * MANY + documents, len(words))
    return lengths, {"documents": by_document, "passages": by_passage}
