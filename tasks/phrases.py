"""The stage that adds a corpus's phrases to a model's files."""

from collections.abc import Iterator

import numpy as np

from lexloom.corpus.tokens import TokenShard
from lexloom.learn.clauses import Part, gather_clauses
from lexloom.learn.phrases import learn_phrases
from lexloom.learn.weight_files import load_directions
from lexloom.model.folder import VECTORS
from lexloom.runtime.stage import Context, Output, stage
from lexloom.settings import Settings
from lexloom.storage.place import link_or_copy
from lexloom.tasks.preparing import Corpus


def _parts(corpus: Corpus, lengths: list[Output[None]], breaks: list[Output[None]]) -> Iterator[Part]:
    for output, own_lengths, own_breaks in zip(corpus.shards, lengths, breaks, strict=True):
        flags = np.unpackbits(np.load(own_breaks.path), count=output.facts.tokens).view(bool)
        yield Part(TokenShard.load(output.path), np.load(own_lengths.path), flags, output.facts.weight)


@stage("phrases", version=5, libraries=("rjieba",))
def add_phrases(
    context: Context,
    corpus: Corpus,
    lengths: list[Output[None]],
    breaks: list[Output[None]],
    files: Output[None],
    settings: Settings,
) -> None:
    """Write the model's `files` as they are, and its phrases. `lengths` and `breaks` are those of each shard."""
    for name in files.ref.files:
        link_or_copy(files.path / name, context.out / name)
    (words, counts), tokens = corpus.read_vocabulary(), corpus.summary.tokens
    text = gather_clauses(_parts(corpus, lengths, breaks), words, tokens)
    vectors = load_directions(files.path / VECTORS, context.threads)[: len(words)]  # A base's words come after those.
    learn_phrases(text, words, vectors, counts.to_numpy() / tokens, settings, context.threads).save(context.out)
