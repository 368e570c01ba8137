"""Other tools' vector files."""
