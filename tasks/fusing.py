"""The stage that fuses what a base said of a corpus into both tables."""

import shutil

import numpy as np

from lexloom.corpus.columns import read_table
from lexloom.corpus.tokens import segments_of
from lexloom.learn import base_fusion
from lexloom.learn.bags import bags_of
from lexloom.learn.base_vectors import ENCODED, Encoded
from lexloom.learn.weight_files import load_directions
from lexloom.model.folder import TEXT_VECTORS, VECTORS, VOCABULARY
from lexloom.model.quantized import load_table, save_table
from lexloom.runtime.stage import Context, Output, stage
from lexloom.tasks.corpus import usage_of
from lexloom.tasks.encoding import TEXTS, Knowledge
from lexloom.tasks.learning import bags_of_corpus
from lexloom.tasks.preparing import Corpus


@stage("fuse_base", version=3)
def fuse_base(
    context: Context,
    corpus: Corpus,
    lengths: list[Output[None]],
    learned: Output[object],
    texts: Output[None],
    knowledge: Knowledge,
) -> None:
    """Write both tables, and their vocabulary, which has the base's ordinary words too."""
    words, threads = read_table(knowledge.words.path / VOCABULARY)["word"], context.threads
    base = base_fusion.without_mean(Encoded.load(knowledge.word_vectors.path / ENCODED).vectors, threads)
    evidence = usage_of(corpus.vocabulary).evidence
    vectors = base_fusion.fuse_words(load_directions(learned.path / VECTORS, threads), evidence, base, threads)
    text = segments_of(read_table(knowledge.passages.path / TEXTS)["tokens"], words)
    encoded = Encoded.load(knowledge.passage_vectors.path / ENCODED)
    passages = base_fusion.Passages(bags_of(text, len(words)), encoded.vectors)
    own = np.asarray(load_table(texts.path / TEXT_VECTORS, vectors.shape[1]))
    bags = bags_of_corpus(corpus, lengths, threads)
    table = base_fusion.fuse_texts(words, own, bags, base, passages, vectors, threads)
    np.save(context.out / VECTORS, vectors)
    save_table(context.out / TEXT_VECTORS, table)
    shutil.copyfile(knowledge.words.path / VOCABULARY, context.out / VOCABULARY)
