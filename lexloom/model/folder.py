"""The files of a version, which NumPy and any Parquet reader can open."""

VOCABULARY = "vocabulary.parquet"
WORDS = "words.txt"  # the vocabulary's again, to load without a Parquet reader
PROJECTION = "projection.npy"
VECTORS = "vectors.npy"
TEXT_VECTORS = "text_vectors.npy"  # which an import lacks, as does a space that format 1 started
NGRAMS = "ngrams.parquet"
NGRAM_VECTORS = "ngram_vectors.npy"
BUCKETS = "buckets.npy"  # of an import that has fastText's own n-grams
PHRASES = "phrases.parquet"  # which an import lacks, as does a version of an earlier release
PHRASE_VECTORS = "phrase_vectors.npy"
SOURCES = "sources.parquet"
CONTEXT_MAP = "context_map.npy"
REPORT = "report.html"
CARD = "README.md"
HISTORY = "history.parquet"  # of a version whose words were kept in place, or whose sources have weights
# Of a version that is not the first of its space
FIRST_VOCABULARY = "first_vocabulary.parquet"
FIRST_VECTORS = "first_vectors.npy"
FIRST_TEXT_VECTORS = "first_text_vectors.npy"
# Of the conec recipe only
BASE_VECTORS = "base_vectors.npy"
LENGTHS = "lengths.npy"
