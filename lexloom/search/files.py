"""The files of an index."""

FORMAT = 1
ABOUT = "index.json"
PASSAGES = "passages.arrow"
VECTORS = "vectors.npy"
GRAPH, COPIES = "vectors.usearch", "copies.npy"
WORDS, WORD_VECTORS = "words.json", "word_vectors.npy"
TOKENS, OFFSETS = "tokens.npy", "offsets.npy"
