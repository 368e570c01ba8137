"""The stage cache and the version registry, through fsspec. This package knows files, not embeddings."""
