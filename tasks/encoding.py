"""The stages that have a base encode a corpus's words and passages."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from lexloom.corpus.blocking import BlockList
from lexloom.corpus.columns import read_table
from lexloom.corpus.excerpts import as_written, sample_excerpts
from lexloom.corpus.ordinary_words import ordinary_words
from lexloom.corpus.tokens import TokenShard
from lexloom.learn.base_vectors import ENCODED, Encoded, encode_new
from lexloom.model.folder import VOCABULARY
from lexloom.runtime.stage import Context, Output, stage
from lexloom.runtime.watching import Size
from lexloom.settings import Settings
from lexloom.tasks.bases import Base
from lexloom.tasks.corpus import Tokens, Vocabulary, weights_of
from lexloom.tasks.preparing import Corpus

TEXTS = "texts.parquet"  # with a list of `tokens` for each
WORDS_FOLDER, PASSAGES_FOLDER = "base_words", "base_passages"  # of a version's state


@dataclass(frozen=True)
class Chosen:
    tokens: int

    @property
    def size(self) -> Size:
        return Size(self.tokens, "tokens")


@dataclass(frozen=True)
class Knowledge:
    """What a base has said of a corpus."""

    words: Output[Chosen]  # the corpus's vocabulary, followed by the base's ordinary words
    word_vectors: Output[None]
    passages: Output[Chosen]
    passage_vectors: Output[None]


@stage("base_words", version=1, libraries=("polars", "rjieba"))
def choose_base_words(context: Context, vocabulary: Output[Vocabulary], base: Base, settings: Settings) -> Chosen:
    """Add the base's ordinary words to the vocabulary, with the count 0."""
    own = read_table(vocabulary.path / VOCABULARY)
    added = ordinary_words(base.words, base.most_words, own, settings.vocabulary, settings.text)
    words = pl.concat([own, added.to_frame("word").with_columns(count=pl.lit(0, pl.Int64))])
    words.rechunk().write_parquet(context.out / VOCABULARY)
    words.select(tokens=pl.concat_list("word")).write_parquet(context.out / TEXTS)
    return Chosen(len(words))


@stage("passages", version=1)
def choose_passages(context: Context, tokens: list[Output[Tokens]], settings: Settings) -> Chosen:
    shards = (TokenShard.load(shard.path) for shard in tokens)
    blocked = BlockList(settings.vocabulary.block, settings.text)
    passages = sample_excerpts(shards, weights_of(tokens), blocked, settings.base_tokens)
    passages.to_frame("tokens").rechunk().write_parquet(context.out / TEXTS)
    return Chosen(int(passages.list.len().sum()))


@stage("base", version=1, resumable=True)
def encode(context: Context, chosen: Output[Chosen], base: Base, folder: str, settings: Settings) -> None:
    """Encode the chosen texts, apart from those that a checkpoint has, or this `folder` of an earlier state."""
    saved = time.monotonic()

    def save_if_due(done: Callable[[], Encoded]) -> None:
        nonlocal saved
        if time.monotonic() - saved >= settings.checkpoint_seconds:
            context.checkpoint.save(done().save)
            saved = time.monotonic()

    texts = as_written(read_table(chosen.path / TEXTS)["tokens"]).to_list()
    with TemporaryDirectory(dir=context.out) as scratch:
        checkpoint = context.checkpoint.load(Path(scratch))
        earlier = (part.path / ENCODED for state in base.states if (part := state / folder).ref.files)
        files = chain(earlier, [checkpoint] if checkpoint else [])
        how = base.embed if folder == WORDS_FOLDER else base.encode
        encoded = encode_new(texts, base.revision, how, map(Encoded.load, files), save_if_due)
    encoded.save(context.out / ENCODED)


def consult_base(corpus: Corpus, base: Base, settings: Settings) -> Knowledge:
    words, passages = choose_base_words(corpus.vocabulary, base, settings), choose_passages(corpus.shards, settings)
    word_vectors = encode(words, base, WORDS_FOLDER, settings)
    return Knowledge(words, word_vectors, passages, encode(passages, base, PASSAGES_FOLDER, settings))
