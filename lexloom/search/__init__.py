"""Find the stored passages that mean the same as a query."""
