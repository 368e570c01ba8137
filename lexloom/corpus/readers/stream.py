"""A corpus file as text, and what readers make of it."""

import codecs
import io
import lzma
import sys
import zlib
from collections.abc import Iterator
from functools import partial
from itertools import chain
from tempfile import SpooledTemporaryFile
from typing import IO, Any, Literal, NamedTuple, cast

from fsspec.compression import compr

from lexloom._utils.charsets import bom_encoding, declared_encoding, is_evidently_utf_8, superset

if sys.version_info >= (3, 14):
    from compression.zstd import ZstdError
else:
    from backports.zstd import ZstdError

MAX_RECORD = 20_000_000  # characters
HEAD_BYTES = 1 << 16
# Real text shrinks to a tenth at best, and logs to a fiftieth.
MAX_EXPANSION = 200
EXPANSION_GRACE = 50_000_000

# Bytes that do not decode become a character that no valid text holds, so that the line can be named.
UNDECODED = "\udfff"
codecs.register_error("lexloom.mark", lambda error: (UNDECODED, error.end))


class Record(NamedTuple):
    text: str
    line: int  # where it starts, from 1; in a table without lines, the row
    id: str | None = None
    is_plain: bool = False  # plain text, of which each paragraph is a document
    piece: int = 0  # counts from 1 through the pieces of a line that was too long to hold
    is_whole_file: bool = False  # of plain text, which a long file gives in several records
    markup: int = 0  # characters of the source that the reader left out


class BadRecord(NamedTuple):
    """A bad record can be passed over, and the rest of the file is still readable."""

    line: int
    problem: str


class ColumnsRead(NamedTuple):
    """A table's reader gives this once, before its first record, to say where it takes the text from."""

    names: tuple[str, ...]


class Skipped(NamedTuple):
    """An entry that is no document by its format's own rules, such as a wiki's redirect."""

    reason: str


Records = Iterator[Record | BadRecord | ColumnsRead | Skipped]


class Unreadable(Exception):
    """The rest of the file cannot be read. The caller adds the file's name."""

    def __init__(self, line: int | None, problem: str) -> None:
        super().__init__(problem)
        self.line = line


def too_long(line: int) -> Unreadable:
    return Unreadable(
        line,
        f"a record is longer than the limit of {MAX_RECORD:,} characters. "
        "Check that it is closed; split it, or save it as plain text, which has no limit",
    )


def check_expansion(expanded: int, packed: int) -> None:
    if expanded > max(EXPANSION_GRACE, MAX_EXPANSION * packed):
        raise Unreadable(
            None, f"it expands past the limit of {MAX_EXPANSION} times. If it is real text, unpack it first"
        )


class Encoding(NamedTuple):
    """A file's encoding and what chose it, on which the advice for bytes that do not decode depends."""

    name: str
    chosen_by: Literal["mark", "declaration", "content", "setting"] = "setting"


def undecoded(line: int, encoding: Encoding) -> BadRecord:
    problem = f"these bytes are not {encoding.name}"
    if encoding.chosen_by == "mark":
        return BadRecord(line, f"{problem}, which the file's byte order mark chose. Mend them")
    if encoding.chosen_by == "content":
        return BadRecord(line, f"{problem}, as the start of the file is. Save all of it in one encoding")
    if encoding.chosen_by == "declaration":
        fix = "Correct the declaration"
        if encoding.name != "utf-8":
            fix = "If the file is UTF-8, set corpus.encoding to utf-8 to overrule it. Otherwise correct the declaration"
        return BadRecord(line, f"{problem}, which the file's declaration chose. {fix}")
    advice = "Set corpus.encoding to the file's encoding, such as gb18030, big5, utf-16 or cp1252"
    return BadRecord(line, f"{problem}. {advice}")


class _Rejoined(io.RawIOBase):
    """What was read ahead of a stream, and then the rest of it."""

    def __init__(self, ahead: IO[bytes], rest: IO[bytes]) -> None:
        self._ahead, self._rest = ahead, rest

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._ahead.read(len(buffer)) or self._rest.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def close(self) -> None:
        self._ahead.close()
        super().close()


def _beyond_ascii(binary: IO[bytes]) -> tuple[bytes, IO[bytes]]:
    """Give the first bytes that can tell encodings apart, and a stream that still starts where `binary` did.

    A page may open with any amount of scripts and styles, which are ASCII.
    """
    ahead = SpooledTemporaryFile(MAX_RECORD)  # noqa: SIM115
    while (block := binary.read(HEAD_BYTES)) and block.isascii():
        ahead.write(block)
    block += binary.read(1000)  # The first such character may be at the very end of the block.
    ahead.write(block)
    ahead.seek(0)
    return block, io.BufferedReader(_Rejoined(ahead, binary))


def _choose_encoding(binary: IO[bytes], given: str | None, is_markup: bool) -> tuple[Encoding, IO[bytes]]:
    start, binary = peek(binary)
    if marked := bom_encoding(start):
        return Encoding(marked, "mark"), binary
    # Pages that were converted to UTF-8 often keep their old declaration.
    overrules = given is not None and codecs.lookup(given).name in ("utf-8", "utf-8-sig")
    if is_markup and not overrules and (declared := declared_encoding(start)):
        if declared != "utf-8":
            sample, binary = _beyond_ascii(binary)
            if is_evidently_utf_8(sample):
                return Encoding("utf-8", "content"), binary
        if declared == "replacement":  # the Encoding Standard's name for HZ, ISO-2022-CN and their kind
            problem = "it declares an encoding that browsers no longer read"
            raise Unreadable(1, f"{problem}. Save it as UTF-8, and set corpus.encoding to utf-8")
        return Encoding(superset(declared), "declaration"), binary
    return Encoding(superset(given or "utf-8")), binary


class _Decompressed(io.RawIOBase):
    def __init__(self, raw: IO[bytes], compression: str) -> None:
        self._raw, self._compression, self._size = raw, compression, 0
        self._file = compr[compression](raw, mode="rb")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            count: int = self._file.readinto(buffer)
        except (EOFError, zlib.error, lzma.LZMAError, ZstdError, OSError) as error:
            # gzip and bz2 report damage as an OSError too, but one with no error number.
            if isinstance(error, ConnectionError | TimeoutError) or getattr(error, "errno", None):
                raise
            problem = f"it is cut short, damaged or not {self._compression} ({error}). Fetch or write it again"
            raise Unreadable(None, problem) from None
        self._size += count
        check_expansion(self._size, self._raw.tell())
        return count


def decompressed(raw: IO[bytes], compression: str | None) -> IO[bytes]:
    return io.BufferedReader(_Decompressed(raw, compression), 1 << 18) if compression else raw


def peek(binary: IO[bytes]) -> tuple[bytes, IO[bytes]]:
    """Give the first bytes, and a stream that still starts with them. Dropping that stream closes `binary` too."""
    buffered = io.BufferedReader(cast(io.RawIOBase, binary), HEAD_BYTES)
    return buffered.peek(), buffered


class Text:
    """Decoded text with no byte order mark, in which every line ends in a line feed.

    `encoding` is for a file that states none, but UTF-8 also overrules a declaration. Only in HTML and XML
    (`is_markup`) does a declaration count, since other text may just quote one.
    """

    def __init__(
        self, binary: IO[bytes], encoding: str | None, setting: str = "corpus.encoding", *, is_markup: bool = False
    ) -> None:
        self.encoding, binary = _choose_encoding(binary, encoding, is_markup)
        self._file = io.TextIOWrapper(binary, self.encoding.name, errors="lexloom.mark")
        try:
            self.head = self._file.read(4096).lstrip("\ufeff")
        except UnicodeError:  # UTF-16 without its mark, which the error handler never sees
            raise Unreadable(1, f"it has no byte order mark. Set {setting} to {encoding}-le or -be") from None
        self._unread = io.StringIO(self.head)
        # Such bytes are valid UTF-8, and would read as the right letters only for English.
        if self.head.count("\0") > len(self.head) / 4:
            problem = f"it is full of zero bytes, so it is binary or UTF-16. Remove it, or set {setting} to utf-16"
            raise Unreadable(1, problem)

    def read(self, size: int) -> str:
        start = self._unread.read(size)
        return start + self._file.read(size - len(start))

    def lines(self) -> Iterator[tuple[int, str]]:
        """Yield each line with its number."""
        read_line = partial(self._file.readline, MAX_RECORD + 1)
        first = io.StringIO(self._unread.read() + read_line())
        for number, line in enumerate(chain(first, iter(read_line, "")), 1):
            if len(line) > MAX_RECORD:
                raise too_long(number)
            yield number, line
