"""A vector file of any known format, as words and a mapped array."""

import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

import numpy as np

from lexloom._utils import progress
from lexloom._utils.arrays import Floats, row_slices
from lexloom._utils.charsets import bom_encoding
from lexloom._utils.redaction import redact
from lexloom._utils.spooling import ArrayFile
from lexloom.corpus import foreign
from lexloom.corpus.files import CorpusFile
from lexloom.corpus.readers.stream import Unreadable, decompressed, peek
from lexloom.errors import InputError
from lexloom.formats.binary import FASTTEXT, read_fasttext, read_word2vec
from lexloom.formats.rows import BLOCK_ROWS, Block, Wanted, check_dim
from lexloom.formats.text import HEADER, read_text

_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x1f]")
_TEXT_ROW = re.compile(rb"[^\n]*[ \t][-+.\deE]+[ \t\r]*(\n|$)")
_PICKLE = re.compile(rb"\x80[\x02-\x05]")


def _read_pickle(path: str, wanted: Wanted) -> Iterator[Block]:
    from gensim.utils import SaveLoad

    try:
        saved = SaveLoad.load(path)
        keyed = getattr(saved, "wv", saved)
        keys, vectors = keyed.index_to_key, keyed.vectors
    except Exception as error:  # unpickling can raise anything
        raise Unreadable(None, f"gensim cannot load word vectors from it ({error!r})") from None
    check_dim(vectors.shape[1])
    kept = [
        (w, row) for row, key in enumerate(keys) if (w := wanted(row + 1, str(key).encode(errors="replace"), "utf-8"))
    ]
    for some in row_slices(len(kept), BLOCK_ROWS):
        words, rows = map(list, zip(*kept[some], strict=True))
        yield Block(words, vectors[rows], [row + 1 for row in rows])


def _read_remote_pickle(stream: IO[bytes], wanted: Wanted, scratch: Path) -> Iterator[Block]:
    """Read a local copy, because gensim would fetch a URL with a client of its own."""
    with TemporaryDirectory(dir=scratch) as folder:
        copy = Path(folder) / "model"
        with copy.open("wb") as out:
            shutil.copyfileobj(stream, out)
        yield from _read_pickle(str(copy), wanted)


def _blocks(
    file: CorpusFile, head: bytes, stream: IO[bytes], wanted: Wanted, trust_pickle: bool, scratch: Path
) -> tuple[str, Iterator[Block]]:
    first, _, rest = head.partition(b"\n")
    if head.startswith(FASTTEXT):
        return "fasttext", read_fasttext(stream, wanted, scratch)
    if _PICKLE.match(head):
        if not trust_pickle:
            raise Unreadable(
                None, "it is a pickle, which can run any code. If you trust its maker, give --trust-pickle"
            )
        if file.is_local:
            return "gensim", _read_pickle(file.path, wanted)
        return "gensim", _read_remote_pickle(stream, wanted, scratch)
    if (kind := foreign.by_signature(head)) and kind.is_packed:
        raise Unreadable(None, f"it is {foreign.by_extension(file.extension) or kind}")
    if encoding := bom_encoding(head):
        return "text", read_text(stream, wanted, encoding)
    # A word may have a control character, but binary numbers have one in every ten bytes.
    controls = len(_CONTROL.findall(rest))
    is_binary = controls > len(rest) / 50 or (file.extension == ".bin" and not _TEXT_ROW.match(rest))
    if HEADER.fullmatch(first) and is_binary:
        return "word2vec-binary", read_word2vec(stream, wanted)
    return "text", read_text(stream, wanted, wanted.encoding)


def read_vectors(file: CorpusFile, target: Path, wanted: Wanted, trust_pickle: bool) -> tuple[str, list[str], Floats]:
    """Return the format's name, the words and their vectors, which are written to `target` and mapped from it."""
    words = list[str]()
    try:
        with file.open() as raw, ArrayFile(target, np.float32) as out:
            head, stream = peek(decompressed(raw, file.compression))
            kind, blocks = _blocks(file, head, stream, wanted, trust_pickle, target.parent)
            for block in blocks:
                progress.report(min(raw.tell() / max(file.size, 1), 1))
                vectors = np.ascontiguousarray(block.vectors, "<f4")
                # A length that overflows would make every cosine NaN.
                if not (is_finite := np.isfinite(np.einsum("ij,ij->i", vectors, vectors))).all():
                    problem = "this row has NaN, infinity or something that is not a number, or is short. Mend it"
                    raise Unreadable(block.lines[int(is_finite.argmin())], problem)
                out.append(vectors)
                words += block.words
            if not words:
                raise Unreadable(None, f"it has no {'listed ' if wanted.left_out['unlisted'] else ''}words")
    except Unreadable as error:
        raise InputError(f"{redact(file.path)}{f', line {error.line}' if error.line else ''}: {error}.") from None
    return kind, words, np.load(target, "r")
