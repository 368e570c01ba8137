"""The files of an index."""

from pathlib import Path
from typing import Any

import numpy as np

from lexloom.corpus.files import INDEX_MARK
from lexloom.storage.versions import FAST, checksum

FORMAT = 3
FIRST_STEMMED = 3  # the first format with stems, and with feedback in its ranking
ABOUT = INDEX_MARK
PASSAGES = "passages.arrow"
VECTORS = "vectors.npy"
GRAPH, COPIES = "vectors.usearch", "copies.npy"
WORDS, WORD_VECTORS = "words.json", "word_vectors.npy"
TOKENS, OFFSETS = "tokens.npy", "offsets.npy"
KEYWORDS = "keywords_data.npy", "keywords_indices.npy", "keywords_indptr.npy"
TERMS, STEMS = "terms.json", "stems.npy"  # The second has the number of each word's term.
ALL = {ABOUT, PASSAGES, VECTORS, GRAPH, COPIES, WORDS, WORD_VECTORS, TOKENS, OFFSETS, TERMS, STEMS, *KEYWORDS}


def checksums(folder: Path) -> dict[str, Any]:
    found = {}
    for path in sorted(folder.iterdir()):
        with path.open("rb") as file:
            found[path.name] = checksum(file, FAST)
    return found


def mapped(file: Path) -> Any:
    """Map an array from the disk, as a plain one, since NumPy's `memmap` is slow to index."""
    return np.asarray(np.load(file, "r"))
