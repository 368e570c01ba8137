"""The stage cache and the version registry, through fsspec. Knows files, not embeddings."""
