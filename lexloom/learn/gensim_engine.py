"""word2vec by gensim's trainer, on the same text and vocabulary as the native one."""

import logging
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from gensim.models import Word2Vec

from lexloom._utils import progress
from lexloom.learn.loss import Weights
from lexloom.learn.training import Training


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
    # Words are named by their ids. An unseen word gets a count of 1, because gensim divides by the count.
    model.build_vocab_from_freq({str(word): max(count, 1) for word, count in enumerate(counts.tolist())})
    model.wv.vectors[:], model.syn1neg[:] = start.inputs, start.outputs
    rates = np.linspace(settings.learning_rate, model.min_alpha, settings.epochs + 1)
    with TemporaryDirectory(dir=training.scratch) as folder:
        corpus = Path(folder, "corpus.txt")
        with corpus.open("w") as lines:
            for first, end in pairwise(text.offsets):
                print(" ".join(map(str, text.tokens[first:end].tolist())), file=lines)
        for epoch in range(first_epoch, settings.epochs):
            model.random = np.random.RandomState([training.seed, epoch])
            progress.report(epoch / settings.epochs)
            model.train(
                corpus_file=str(corpus),
                total_words=len(text.tokens),
                epochs=1,
                start_alpha=rates[epoch],
                end_alpha=rates[epoch + 1],
            )
            yield Weights(model.wv.vectors, model.syn1neg, start.positions)
