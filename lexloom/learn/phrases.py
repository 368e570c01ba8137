"""Choose which of a corpus's candidates are published as phrases, and learn their vectors."""

import polars as pl

from lexloom._utils import progress
from lexloom._utils.arrays import Floats, offsets_of, unit_rows, weighted_sums
from lexloom.corpus.blocking import BlockList
from lexloom.corpus.tokenizer import Tokenizer
from lexloom.corpus.vocabulary import least_documents
from lexloom.learn.clauses import Clauses
from lexloom.learn.phrase_finding import find_candidates
from lexloom.learn.phrase_vectors import Uses, learn_phrase_vectors
from lexloom.model.phrases import Phrases, spelled
from lexloom.model.sentences import word_weights
from lexloom.settings import Settings

LEAST_DOCUMENTS = 3  # A phrase gives more of a text away than a word does.


def may_publish(phrases: list[str], settings: Settings) -> pl.Series:
    """Flag the phrases that hold nothing blocked, and that a query would find: nothing masks or rewrites them."""
    if not phrases:
        return pl.Series(dtype=pl.Boolean)
    found = pl.Series(map(spelled, Tokenizer(settings.text).tokenize_all(phrases)), dtype=pl.String)
    return (found == pl.Series(phrases)) & ~pl.Series(
        BlockList(settings.vocabulary.block, settings.text).inside(phrases)
    )


def _chosen(candidates: pl.DataFrame, words: list[str], settings: Settings) -> pl.DataFrame:
    """The best that may be published, commonest first. Each has its `row` among the candidates."""
    names = [spelled([words[token] for token in tokens]) for tokens in candidates["tokens"].to_list()]
    table = candidates.with_row_index("row").with_columns(phrase=pl.Series(names, dtype=pl.String))
    # The segmenter may cut one phrase in several ways.
    table = table.sort(-pl.col("uses"), "row").unique("phrase", keep="first")
    merit, most = pl.col("documents") * pl.col("cohesion") ** 4, settings.phrases.max_size
    table = table.sort(-merit, "phrase").head(most + most // 4)
    return table.filter(may_publish(table["phrase"].to_list(), settings)).head(most).sort(-pl.col("count"), "phrase")


def learn_phrases(
    text: Clauses, words: pl.Series, vectors: Floats, shares: Floats, settings: Settings, threads: int
) -> Phrases:
    """`words` are the corpus's, with their unit `vectors` and their `shares` of its tokens."""
    documents, listed = max(least_documents(settings.vocabulary), LEAST_DOCUMENTS), words.to_list()
    candidates = find_candidates(text, words, settings.vocabulary.min_count, documents, threads)
    if (chosen := _chosen(candidates.table, listed, settings)).is_empty():
        return Phrases.none(vectors.shape[1])
    every = Uses(
        candidates.positions, candidates.table["uses"].to_numpy(), candidates.table["tokens"].list.len().to_numpy()
    )
    uses = every.take(chosen["row"].to_numpy(), len(text.tokens))
    parts = chosen["tokens"].explode(empty_as_null=False).to_numpy()
    of_parts = weighted_sums(vectors, parts, word_weights(listed, shares)[parts], offsets_of(uses.lengths))
    with progress.within(0.5, 1):
        return Phrases.new(chosen, learn_phrase_vectors(text, uses, unit_rows(of_parts), vectors, shares, threads))
