"""A vector file of any known format, as words and a mapped array."""

import re
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from lexloom._utils import progress
from lexloom._utils.arrays import Floats
from lexloom._utils.charsets import bom_encoding
from lexloom._utils.redaction import redact
from lexloom._utils.spooling import ArrayFile
from lexloom.corpus import foreign
from lexloom.corpus.files import CorpusFile
from lexloom.corpus.readers.stream import Unreadable, decompressed, peek
from lexloom.errors import InputError
from lexloom.formats.binary import read_word2vec
from lexloom.formats.fasttext import is_fasttext, read_fasttext
from lexloom.formats.pickles import PICKLE, read_pickle
from lexloom.formats.rows import Contents, Wanted, finite_rows
from lexloom.formats.text import HEADER, read_text
from lexloom.versions.manifest import Subwords

_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x1f]")
_TEXT_ROW = re.compile(rb"[^\n]*[ \t][-+.\deE]+[ \t\r]*(\n|$)")


class VectorFile(NamedTuple):
    format: str
    words: list[str]
    vectors: Floats
    subwords: Subwords | None


def _contents(
    file: CorpusFile, head: bytes, stream: IO[bytes], wanted: Wanted, trust_pickle: bool, folder: Path
) -> Contents:
    first, _, rest = head.partition(b"\n")
    if is_fasttext(head):
        return read_fasttext(stream, head, wanted, folder)
    if PICKLE.match(head):
        if not trust_pickle:
            raise Unreadable(
                None, "it is a pickle, which can run any code. If you trust its maker, give --trust-pickle"
            )
        return read_pickle(file, wanted, folder)
    if (kind := foreign.by_signature(head)) and kind.is_packed:
        raise Unreadable(None, f"it is {foreign.by_extension(file.extension) or kind}")
    if encoding := bom_encoding(head):
        return Contents("text", read_text(stream, wanted, encoding))
    # A word may have a control character, but binary numbers have one in every ten bytes.
    controls = len(_CONTROL.findall(rest))
    is_binary = controls > len(rest) / 50 or (file.extension == ".bin" and not _TEXT_ROW.match(rest))
    if HEADER.fullmatch(first) and is_binary:
        return Contents("word2vec-binary", read_word2vec(stream, wanted))
    return Contents("text", read_text(stream, wanted, wanted.encoding))


def read_vectors(file: CorpusFile, target: Path, wanted: Wanted, trust_pickle: bool) -> VectorFile:
    """The vectors are written to `target` and mapped from it. Any buckets of n-grams are saved beside it."""
    words = list[str]()
    try:
        with file.open() as raw, ArrayFile(target, np.float32) as out:
            head, stream = peek(decompressed(raw, file.compression))
            kind, blocks, subwords = _contents(file, head, stream, wanted, trust_pickle, target.parent)
            for block in blocks:
                progress.report(min(raw.tell() / max(file.size, 1), 1))
                vectors = np.ascontiguousarray(block.vectors, "<f4")
                if not (is_finite := finite_rows(vectors)).all():
                    problem = "this row has NaN, infinity or something that is not a number, or is short. Mend it"
                    raise Unreadable(block.lines[int(is_finite.argmin())], problem)
                out.append(vectors)
                words += block.words
            if not words:
                raise Unreadable(None, f"it has no {'listed ' if wanted.left_out['unlisted'] else ''}words")
    except Unreadable as error:
        raise InputError(f"{redact(file.path)}{f', line {error.line}' if error.line else ''}: {error}.") from None
    return VectorFile(kind, words, np.load(target, "r"), subwords)
