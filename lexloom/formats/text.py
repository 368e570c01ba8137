"""Read word2vec's and GloVe's text, which fastText's .vec is too."""

import codecs
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain, islice
from statistics import median
from typing import IO, Any

import numpy as np
import polars as pl

from lexloom._utils.arrays import Floats
from lexloom._utils.parallel import in_threads
from lexloom.corpus.readers.stream import Unreadable
from lexloom.formats.rows import MAX_DIM, Block, Wanted, check_dim

BLOCK_BYTES, BATCH_BYTES = 500_000, 2_000_000
MAX_LINE = 100 * MAX_DIM
SAMPLE_LINES = 200
GLOVE_UNKNOWN = b"<unk>"  # GloVe adds this last row, and leaves it out of its header's count.
HEADER = re.compile(rb"\s*(\d{1,12})[ \t]+(\d{1,9})\s*")
_NUMBER = re.compile(rb"(?i)[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|nan|inf(?:inity)?)")

Line = tuple[int, bytes]
Row = tuple[int, str, bytes]  # its line, word and numbers


def _lines(stream: IO[bytes], encoding: str) -> Iterator[Line]:
    """Yield each line that is not blank with its number, in UTF-8 and without trailing white space."""
    chunks: Iterator[bytes] = iter(partial(stream.read, BLOCK_BYTES), b"")
    if encoding != "utf-8":
        chunks = (text.encode(errors="surrogatepass") for text in codecs.iterdecode(chunks, encoding, "lexloom.mark"))
    number, rest = 0, b""
    for chunk in chain([next(chunks, b"").removeprefix(codecs.BOM_UTF8)], chunks):
        *lines, rest = (rest + chunk).split(b"\n")
        yield from ((at, line) for at, line in enumerate(map(bytes.rstrip, lines), number + 1) if line)
        number += len(lines)
        if len(rest) > MAX_LINE:
            raise Unreadable(number + 1, "this line is too long to be a word and its vector")
    if rest.strip():
        yield number + 1, _unless_cut(number + 1, rest)


def _decimals(field: bytes) -> int:
    return len(field.partition(b".")[2])


def _unless_cut(number: int, line: bytes) -> bytes:
    """A file may lack its last line break, but then its last number must be about as long as the others."""
    *others, last = map(_decimals, line.split()[-20:][1:] or [b""])
    usual = median(others or [0])
    if len(set(others)) > 1:  # numbers of varying length need some slack
        usual -= 2
    if usual > max(last, 2) or re.search(rb"(?i)e[-+]\d$", line):
        advice = "Fetch it again or, if it is whole, end it with a line break"
        raise Unreadable(number, f"the file is cut short in this row's last number. {advice}")
    return line.rstrip()


def _numbers_in(line: bytes) -> int:
    """Count the numbers at the end of a line. The first field is always the word."""
    fields = line.split()[1:]
    return next((at for at, field in enumerate(reversed(fields)) if not _NUMBER.fullmatch(field)), len(fields))


def _split(number: int, line: bytes, dim: int) -> tuple[bytes, bytes]:
    """Split a line into its word, which may have spaces in it, and its numbers."""
    if line.count(b" ") == dim and b"\t" not in line:
        word, _, numbers = line.partition(b" ")
        return word, numbers
    fields = line.rsplit(None, dim)
    word, values = (b"", fields) if len(fields) == dim and line[:1].isspace() else (fields[0], fields[1:])
    *start, last = word.split() or [b""]
    # "web 2.0" is a word, unless the numbers after it are written just so.
    is_long = start and b"." in last and _NUMBER.fullmatch(last) and _decimals(last) >= min(3, *map(_decimals, values))
    if b"\r" in word or sum(b"." in part and bool(_NUMBER.fullmatch(part)) for part in start[1:]) > 1:
        raise Unreadable(number, "several rows run together here. Each must end with a line feed")
    if len(values) < dim or is_long:
        raise Unreadable(
            number, f"this row has {_numbers_in(line)} numbers, not {dim}. Mend it, or fetch the file again"
        )
    return word, b" ".join(values)


def _parsed(rows: list[Row], dim: int) -> Block:
    numbers, words, values = zip(*rows, strict=True)
    layout: dict[str, Any] = {"has_header": False, "separator": "\t", "eol_char": " ", "quote_char": None}
    try:
        column = pl.read_csv(b" ".join(values), schema={"value": pl.Float32}, **layout)["value"]
        vectors: Floats = column.to_numpy().reshape(len(rows), dim)
    except (pl.exceptions.PolarsError, ValueError):  # slowly, to find the line
        fields = ([field if _NUMBER.fullmatch(field) else b"nan" for field in row.split(b" ")] for row in values)
        vectors = np.array([list(map(float, row)) for row in fields]).astype(np.float32)
    return Block(list(words), vectors, list(numbers))


def _rows(lines: Iterable[Line], dim: int, wanted: Wanted, header: tuple[int, int] | None) -> Iterator[Row]:
    """Yield the wanted rows. `header` has the header's line number and the number of words that it states."""
    count, number = 0, 1
    for count, (number, line) in enumerate(lines, 1):
        spelled, values = _split(number, line, dim)
        if header and count > header[1] and (count, spelled) != (header[1] + 1, GLOVE_UNKNOWN):
            raise Unreadable(number, f"the header on line {header[0]} says {header[1]:,} words, but here is one more")
        if (word := wanted(number, spelled, "utf-8")) is not None:
            yield number, word, values
    if header and count < header[1]:
        problem = f"it ends after {count:,} words, but the header on line {header[0]} says {header[1]:,}"
        raise Unreadable(number, f"{problem}. It may be cut short: fetch or write it again")


def _batches(rows: Iterable[Row]) -> Iterator[list[Row]]:
    batch: list[Row] = []
    try:
        for row in rows:
            batch.append(row)
            if len(batch) * len(row[2]) > BATCH_BYTES:
                yield batch
                batch = []
    except Unreadable:
        if batch:  # A waiting row may have an earlier fault, which should be the one reported.
            yield batch
        raise
    if batch:
        yield batch


def read_text(stream: IO[bytes], wanted: Wanted, encoding: str) -> Iterator[Block]:
    lines = _lines(stream, encoding)
    head = list(islice(lines, SAMPLE_LINES))
    header = HEADER.fullmatch(head[0][1]) if head else None
    first_row = 1 if header else 0
    widths = Counter(_numbers_in(line) for _, line in head[first_row:])
    if not (dim := widths.most_common(1)[0][0] if widths else 0):
        raise Unreadable(
            None, "it has no rows of a word and its numbers, so it is not a vector file that lexloom knows"
        )
    if header and int(header[2]) != dim and widths[int(header[2])] < widths.total() / 4:
        raise Unreadable(head[0][0], f"the header says {int(header[2])} dimensions, but the rows have {dim}")
    dim = check_dim(int(header[2]) if header else dim if widths[dim] > 1 else _numbers_in(head[0][1]))
    if dim > 2 and head[0][1].split()[-dim:] == [b"%d" % column for column in range(dim)]:  # pandas's column names
        del head[0]

    rows = _rows(chain(head[first_row:], lines), dim, wanted, (head[0][0], int(header[1])) if header else None)
    return in_threads(partial(_parsed, dim=dim), _batches(rows), min(pl.thread_pool_size(), 2))
