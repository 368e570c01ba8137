"""The files of an index."""

from lexloom.corpus.files import INDEX_MARK

FORMAT = 2  # since the tokeniser has had revisions
ABOUT = INDEX_MARK
PASSAGES = "passages.arrow"
VECTORS = "vectors.npy"
GRAPH, COPIES = "vectors.usearch", "copies.npy"
WORDS, WORD_VECTORS = "words.json", "word_vectors.npy"
TOKENS, OFFSETS = "tokens.npy", "offsets.npy"
KEYWORDS = "keywords_data.npy", "keywords_indices.npy", "keywords_indptr.npy"
ALL = {ABOUT, PASSAGES, VECTORS, GRAPH, COPIES, WORDS, WORD_VECTORS, TOKENS, OFFSETS, *KEYWORDS}
