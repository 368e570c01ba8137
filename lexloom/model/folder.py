"""The files of a version, which NumPy and any Parquet reader can open."""

VOCABULARY = "vocabulary.parquet"
VECTORS = "vectors.npy"
NGRAMS = "ngrams.parquet"
NGRAM_VECTORS = "ngram_vectors.npy"
SOURCES = "sources.parquet"
CONTEXT_MAP = "context_map.npy"
REPORT = "report.html"
CARD = "README.md"
# Of the conec recipe only
BASE_VECTORS = "base_vectors.npy"
LENGTHS = "lengths.npy"
