"""The pipeline's stages: each loads its inputs, calls the library and saves the result."""
