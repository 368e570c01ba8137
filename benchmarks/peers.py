"""gensim's and fastText's vectors on lexloom's tokens, kept in a folder between runs because they are slow.

fastText is not one of lexloom's dependencies: `pip install fasttext-community`.
"""

import json
import time
from pathlib import Path

import numpy as np
from harness import gensim_word2vec

from lexloom.corpus.hashing import hash_texts

GENSIM = {"window": 5, "negative": 13, "epochs": 5}


class Peer:
    """With the methods that lexloom's evaluation sets call, done as is usual with these libraries."""

    def __init__(self, name: str, tokens: Path, folder: Path, tokenizer, min_count: int = 5, **options: object) -> None:
        """`name` is gensim, or one of fastText's models: skipgram or cbow. `options` are fastText's."""
        stem = folder / f"{name}-{hash_texts([tokens.read_text(encoding='utf-8') + str([min_count, options])])[0]:x}"
        self._fasttext, self._tokenizer = None, tokenizer
        if name == "gensim":
            if not stem.with_suffix(".json").exists():
                keyed, _, cpu_seconds = gensim_word2vec(tokens, 1, min_count=min_count, **GENSIM)
                np.save(stem.with_suffix(".npy"), keyed.vectors)
                stem.with_suffix(".json").write_text(json.dumps([cpu_seconds, keyed.index_to_key]))
            self.vectors = np.load(stem.with_suffix(".npy"))
        else:
            import fasttext

            if not stem.with_suffix(".json").exists():
                started = time.process_time()
                model = fasttext.train_unsupervised(
                    str(tokens), model=name, dim=200, thread=1, minCount=min_count, verbose=0, **options
                )
                cpu_seconds = time.process_time() - started
                model.save_model(str(stem.with_suffix(".bin")))
                stem.with_suffix(".json").write_text(json.dumps([cpu_seconds, [w for w in model.words if w != "</s>"]]))
            self._fasttext = fasttext.load_model(str(stem.with_suffix(".bin")))
        self.bytes = stem.with_suffix(".bin" if self._fasttext else ".npy").stat().st_size
        self.cpu_seconds, self.words = json.loads(stem.with_suffix(".json").read_text())
        self._places = {word: place for place, word in enumerate(self.words)}
        if self._fasttext:
            self.vectors = self.embed(self.words)

    def embed(self, tokens: list[str]) -> np.ndarray:
        """gensim has only zeros for an unseen word."""
        if self._fasttext:
            return np.array([self._fasttext.get_word_vector(token) for token in tokens], np.float32).reshape(-1, 200)
        places = np.array([self._places.get(token, -1) for token in tokens], int)
        return self.vectors[places] * (places >= 0)[:, None]

    def index(self, word: str) -> int | None:
        return self._places.get(word)

    def known_tokens(self, texts: list[str]) -> tuple[int, int]:
        tokens = [token for text in self._tokenizer.tokenize_all(texts) for token in text]
        return sum(token in self._places for token in tokens), len(tokens)

    def encode(self, texts: list[str], pooling: str = "") -> np.ndarray:
        """Always the mean."""
        rows = map(self.embed, self._tokenizer.tokenize_all(texts))
        return np.array([row.sum(axis=0) / max(row.any(axis=1).sum(), 1) for row in rows], np.float32)

    def induce(self, contexts: list[str]) -> np.ndarray:
        return self.encode(contexts).sum(axis=0)

    def in_contexts(self, texts, m=None, pooled=False):
        """For tagging, the words' own vectors. For senses, their neighbours', weighted by 1/distance."""
        for tokens in texts:
            distances = np.abs(np.arange(len(tokens)) - np.arange(len(tokens))[:, None])
            yield self.embed(tokens) if pooled else ((distances > 0) / np.maximum(distances, 1)) @ self.embed(tokens)
