"""`lexloom serve`: a model and an index over HTTP."""
