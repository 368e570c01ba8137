"""CBOW by gensim's trainer, on the same text and vocabulary as the native one."""

import logging
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from gensim.models import Word2Vec

from lexloom import progress
from lexloom.arrays import Floats, Integers
from lexloom.corpus.tokens import Segments
from lexloom.settings import TrainSettings


def train_epochs(
    text: Segments, counts: Integers, dim: int, settings: TrainSettings, seed: int, threads: int, scratch: Path
) -> Iterator[tuple[Floats, Floats]]:
    """The input and output weights after each epoch."""
    logging.getLogger("gensim").setLevel(logging.ERROR)  # it warns at each call of `train` after the first
    model = Word2Vec(
        vector_size=dim,
        window=settings.window,
        negative=settings.negatives,
        sample=settings.sample,
        alpha=settings.learning_rate,
        min_count=0,
        sorted_vocab=0,
        seed=seed,
        workers=threads,
    )
    # Words go by their number, and one that was never seen by a count of 1, which gensim divides by.
    model.build_vocab_from_freq({str(word): max(count, 1) for word, count in enumerate(counts.tolist())})
    rates = np.linspace(settings.learning_rate, model.min_alpha, settings.epochs + 1)
    with TemporaryDirectory(dir=scratch) as folder:
        corpus = Path(folder, "corpus.txt")
        with corpus.open("w") as lines:
            for start, end in pairwise(text.offsets):
                print(" ".join(map(str, text.tokens[start:end].tolist())), file=lines)
        for epoch in range(settings.epochs):
            progress.report(epoch / settings.epochs)
            model.train(
                corpus_file=str(corpus),
                total_words=len(text.tokens),
                epochs=1,
                start_alpha=rates[epoch],
                end_alpha=rates[epoch + 1],
            )
            yield model.wv.vectors, model.syn1neg
