"""Hive partitions: the columns that a file takes from its folders, as in `lang=en/day=2027-01-04/part-0.parquet`."""

from urllib.parse import unquote, urlsplit

from lexloom.corpus.files import CorpusFile
from lexloom.corpus.readers.paths import plain_name

_NULL = "__HIVE_DEFAULT_PARTITION__"


def partitions_of(file: CorpusFile) -> dict[str, str | None]:
    """Give the values by plain name. The whole path counts, since a corpus may be given as one of its partitions."""
    if file.is_chunk:  # Its folders are the work folder's.
        return {}
    path = unquote(urlsplit(file.path).path) if file.is_streamed else file.path
    pairs = (folder.split("=", 1) for folder in path.split("/")[:-1] if "=" in folder)
    return {plain_name(unquote(name)): None if value == _NULL else unquote(value) for name, value in pairs}
