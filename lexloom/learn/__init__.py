"""From tokens to vectors: counting, SVD, word2vec, subwords and fusion."""
