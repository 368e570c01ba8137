"""Read what gensim's `save` wrote: a pickle, with its large arrays in files beside it."""

import posixpath
import re
import shutil
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from lexloom._utils.arrays import row_slices
from lexloom._utils.redaction import redact
from lexloom.corpus.files import CorpusFile
from lexloom.corpus.readers.stream import Unreadable
from lexloom.formats.rows import BLOCK_ROWS, Block, Contents, Wanted, check_dim, save_buckets
from lexloom.versions.manifest import Subwords

PICKLE = re.compile(rb"\x80[\x02-\x05]")


class _SideFileMissing(Unreadable):
    def __init__(self, path: str, ending: str) -> None:
        super().__init__(None, f"gensim saved part of it as {redact(path)}, which is missing. Put that beside it")
        self.ending = ending


def _load(path: str) -> Any:
    from gensim.models import KeyedVectors
    from gensim.utils import SaveLoad

    try:
        saved = SaveLoad.load(path)
    except Exception as error:  # Unpickling can raise anything.
        if isinstance(error, FileNotFoundError) and (side := str(error.filename)).startswith(f"{path}."):
            raise _SideFileMissing(side, side.removeprefix(path)) from None
        advice = "Load it with the gensim that saved it, and import what save_word2vec_format writes"
        raise Unreadable(None, f"gensim cannot load word vectors from it ({error!r}). {advice}") from None
    # A Poincaré model calls its vectors `kv`.
    for keyed in saved, getattr(saved, "wv", None), getattr(saved, "kv", None):
        if isinstance(keyed, KeyedVectors):
            return keyed
    raise Unreadable(None, f"it is a gensim {type(saved).__name__}, which has no word vectors")


def _fetch(file: CorpusFile, target: Path) -> None:
    with file.open() as source, target.open("wb") as out:
        shutil.copyfileobj(source, out)


def _beside(file: CorpusFile, ending: str) -> CorpusFile:
    """A URL keeps its query, which may hold a token."""
    path, mark, query = file.path.partition("?") if file.is_streamed else (file.path, "", "")
    return replace(file, path=f"{path}{ending}{mark}{query}")


def _load_remote(file: CorpusFile, folder: Path) -> Any:
    """Only the pickle knows its side files, so each is fetched once gensim has missed it in a local copy."""
    with TemporaryDirectory(dir=folder) as scratch:
        # gensim tells from the name how the pickle and its side files are compressed.
        _fetch(file, copy := Path(scratch) / f"model{posixpath.splitext(file.name)[1] if file.compression else ''}")
        while True:
            try:
                return _load(str(copy))
            except _SideFileMissing as missing:
                side = _beside(file, missing.ending)
                try:
                    _fetch(side, copy.with_name(copy.name + missing.ending))
                except FileNotFoundError:
                    raise _SideFileMissing(side.path, missing.ending) from None


def read_pickle(file: CorpusFile, wanted: Wanted, folder: Path) -> Contents:
    """A FastText model's buckets are saved in `folder`."""
    keyed = _load(file.path) if file.is_local else _load_remote(file, folder)
    check_dim(keyed.vectors.shape[1])
    spelled = (str(key).encode(errors="replace") for key in keyed.index_to_key)
    kept = [(word, row) for row, key in enumerate(spelled) if (word := wanted(row + 1, key, "utf-8"))]
    table = getattr(keyed, "vectors_ngrams", ())
    # gensim 3 once saved only the buckets that it had used, and gensim 4 cannot embed with those either.
    has_ngrams = len(table) > 0 and len(table) == keyed.bucket and keyed.max_n >= max(keyed.min_n, 1)
    if has_ngrams:
        save_buckets((table[some] for some in row_slices(len(table), BLOCK_ROWS)), folder)

    def blocks() -> Iterator[Block]:
        for some in row_slices(len(kept), BLOCK_ROWS):
            words, rows = map(list, zip(*kept[some], strict=True))
            yield Block(words, keyed.vectors[rows], [row + 1 for row in rows])

    return Contents("gensim", blocks(), Subwords(int(keyed.min_n), int(keyed.max_n), "utf-8") if has_ngrams else None)
