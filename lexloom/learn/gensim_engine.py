"""word2vec by gensim's trainer, on the same text and vocabulary as the native one."""

import logging
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from gensim.models import Word2Vec

from lexloom._utils import progress
from lexloom._utils.arrays import Integers
from lexloom.corpus.tokens import Segments
from lexloom.corpus.weighing import RESOLUTION
from lexloom.learn.loss import Weights
from lexloom.learn.training import Training


def _write(text: Segments, order: Integers, file: Path) -> int:
    """Write a line for each segment of `order`, and return the number of tokens."""
    with file.open("w") as lines:
        for first, end in zip(text.offsets[order], text.offsets[order + 1], strict=True):
            print(" ".join(map(str, text.tokens[first:end].tolist())), file=lines)
    return int(np.diff(text.offsets)[order].sum())


def gensim_epochs(training: Training, start: Weights, first_epoch: int) -> Iterator[Weights]:
    """Yield the weights after each epoch."""
    text, counts, settings = training.text, training.counts, training.settings
    logging.getLogger("gensim").setLevel(logging.ERROR)  # it warns at each call of `train` after the first
    model = Word2Vec(
        vector_size=start.inputs.shape[1],
        window=settings.window,
        negative=settings.negatives,
        sample=settings.sample,
        alpha=settings.learning_rate,
        sg=int(training.skipgram),
        min_count=0,
        sorted_vocab=0,
        workers=training.threads,
    )
    if counts.dtype.kind == "f":  # gensim needs whole numbers, and uses only their proportions.
        counts = np.rint(counts * RESOLUTION).astype(np.int64)
    # Words are named by their ids. An unseen word gets a count of 1, because gensim divides by the count.
    model.build_vocab_from_freq({str(word): max(count, 1) for word, count in enumerate(counts.tolist())})
    model.wv.vectors[:], model.syn1neg[:] = start.inputs, start.outputs
    rates = np.linspace(settings.learning_rate, model.min_alpha, settings.epochs + 1)
    with TemporaryDirectory(dir=training.scratch) as folder:
        corpus = Path(folder, "corpus.txt")
        tokens = 0 if training.repeats else _write(text, np.arange(len(text.offsets) - 1), corpus)
        for epoch in range(first_epoch, settings.epochs):
            model.random = np.random.RandomState([training.seed, epoch])
            progress.report(epoch / settings.epochs)
            if training.repeats:
                tokens = _write(text, training.order(epoch, np.random.default_rng([training.seed, epoch + 1])), corpus)
            if tokens:
                start_rate, end_rate = rates[epoch : epoch + 2]
                model.train(
                    corpus_file=str(corpus), total_words=tokens, epochs=1, start_alpha=start_rate, end_alpha=end_rate
                )
            yield Weights(model.wv.vectors, model.syn1neg, start.positions)
