"""The files of a version, which NumPy and any Parquet reader can open."""

VOCABULARY = "vocabulary.parquet"
WORDS = "words.txt"  # the vocabulary's again, to load without a Parquet reader
PROJECTION = "projection.npy"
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
