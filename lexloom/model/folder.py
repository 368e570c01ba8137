"""The files of a version, which NumPy and any Parquet reader can open."""

VOCABULARY = "vocabulary.parquet"
VECTORS = "vectors.npy"
NGRAMS = "ngrams.parquet"
NGRAM_VECTORS = "ngram_vectors.npy"
SOURCES = "sources.parquet"
