"""From files to tokens: reading, cleaning, deduplication, tokenising and the vocabulary."""
