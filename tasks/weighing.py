"""What the stages need to know of the sources' weights."""

from collections.abc import Sequence

from lexloom.corpus.tokens import Segments, sample_text
from lexloom.learn.context_map import SAMPLE_TOKENS
from lexloom.runtime.stage import Output
from lexloom.tasks.corpus import Tokens, weights_of
from lexloom.tasks.preparing import Corpus


def weighted_tokens(shards: Sequence[Output[Tokens]]) -> int:
    """Give the size that the corpus would have if each source were repeated by its weight."""
    return max(round(sum(shard.facts.weight * shard.facts.tokens for shard in shards)), 1)


def context_sample(corpus: Corpus) -> Segments:
    """Take the text that the context map is fitted to."""
    folders, share = [shard.path for shard in corpus.shards], SAMPLE_TOKENS / weighted_tokens(corpus.shards)
    return sample_text(folders, corpus.read_vocabulary()["word"], share, weights_of(corpus.shards))
