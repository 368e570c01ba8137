"""The files of an index."""

from lexloom.corpus.files import INDEX_MARK

FORMAT = 2  # since the tokeniser has had revisions
ABOUT = INDEX_MARK
PASSAGES = "passages.arrow"
VECTORS = "vectors.npy"
GRAPH, COPIES = "vectors.usearch", "copies.npy"
WORDS, WORD_VECTORS = "words.json", "word_vectors.npy"
TOKENS, OFFSETS = "tokens.npy", "offsets.npy"
KEYWORDS = {part: f"keywords_{part}.npy" for part in ("data", "indices", "indptr")}
ALL = {ABOUT, PASSAGES, VECTORS, GRAPH, COPIES, WORDS, WORD_VECTORS, TOKENS, OFFSETS, *KEYWORDS.values()}
