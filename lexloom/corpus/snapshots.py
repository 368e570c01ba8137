"""Turn the sources that are not files into files."""

from pathlib import Path

from lexloom.corpus.files import Listing


def fetch_tables(listing: Listing, folder: Path) -> Listing:
    return listing
