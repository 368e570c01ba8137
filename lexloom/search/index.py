"""Open an index, encode its queries, and answer by keywords when that fails."""

import json
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple, get_args

import numpy as np
import pyarrow

from lexloom._utils.arrays import Floats, Integers, unit_rows
from lexloom._utils.records import from_json
from lexloom._utils.redaction import redact
from lexloom.corpus.tokenizer import Tokenized
from lexloom.errors import InputError, LexloomError
from lexloom.loading import load
from lexloom.model.embeddings import Embeddings
from lexloom.model.probes import CheckedTokenizer
from lexloom.model.transformer import Transformer
from lexloom.search import files
from lexloom.search.ranking import MAX_QUERY_TOKENS, Method, Query, Ranker
from lexloom.storage.place import Address
from lexloom.versions.manifest import TokenizerRecord

Encoder = Embeddings | Transformer
MAX_STUCK = 4


@dataclass(frozen=True)
class Hit:
    id: str  # its document's
    score: float
    text: str
    file: str
    line: int


@dataclass(frozen=True)
class Answer:
    results: list[Hit]
    method: Method  # that answered
    fallback: str | None  # why that was keyword search, if another was asked for
    model: str
    version: int | None
    space: str


class _Encoded(NamedTuple):
    texts: Floats | None = None
    words: Floats | None = None  # the distinct ones' unit vectors
    failure: str | None = None


def read_about(folder: Path) -> dict[str, Any]:
    try:
        about: dict[str, Any] = json.loads((folder / files.ABOUT).read_bytes())
        if about["format"] > files.FORMAT:
            raise LexloomError(
                f"{folder} has format {about['format']}, and this lexloom reads {files.FORMAT}. Upgrade it."
            )
        if any(
            not (folder / name).exists() or (folder / name).stat().st_size != n for name, n in about["files"].items()
        ):
            raise ValueError("a file is missing or cut short")
    except (FileNotFoundError, NotADirectoryError):
        raise InputError(f"{folder} is not an index: it has no {files.ABOUT}. Make one with `lexloom index`.") from None
    except (ValueError, KeyError, TypeError) as error:
        raise LexloomError(f"The index {folder} is damaged ({error}). Build it again.") from None
    return about


def tokenizer_of(about: dict[str, Any], encoder: Encoder | None) -> CheckedTokenizer:
    """Return the tokeniser that an index uses for both its passages and its queries."""
    known = set(encoder.words) if isinstance(encoder, Embeddings) else set()
    return CheckedTokenizer(from_json(TokenizerRecord, about["tokenizer"]), known)


class Index:
    """A searchable index of passages.

    Queries are encoded by the model version that built the index. It is loaded from where it was then, or else
    from `store`.
    """

    def __init__(self, folder: Address, store: Address | None = None, encoder: Encoder | None = None) -> None:
        self.folder = Path(folder).expanduser()
        self.about = read_about(self.folder)
        self._passages = pyarrow.ipc.open_file(pyarrow.memory_map(str(self.folder / files.PASSAGES))).read_all()
        self._ranker, self._slots = Ranker(self.folder, self.about), threading.Semaphore(MAX_STUCK)
        if encoder is not None and (encoder.label, encoder.space) != (self.about["model"], self.about["space"]):
            raise InputError(f"{self.folder} was built by {self.about['model']}, so no other can encode its queries.")
        self.encoder: Encoder | None = None
        self.failure: str | None = None  # why there is no encoder
        try:
            self.encoder = encoder if encoder is not None else self._load_encoder(store)
        except Exception as error:
            self.failure = redact(f"{self.about['model']} cannot be loaded: {error}")
        self._tokenizer = tokenizer_of(self.about, self.encoder)

    def __len__(self) -> int:
        return int(self.about["passages"])

    def _load_encoder(self, store: Address | None) -> Encoder:
        about = self.about
        if not about["version"]:
            return Transformer.of_index(about["model"], about["revision"], about["space"])
        with suppress(LexloomError, OSError):  # The folder may be gone, or hold another version by now.
            if (model := load(about["folder"])).manifest.digest == about["digest"]:
                return model
        model = load(about["model"], store)
        if model.manifest.digest != about["digest"]:
            raise LexloomError("another version of that name built the index")
        return model

    def _in_time(self, work: Callable[[], Any], timeout: float) -> Any:
        """Run `work` on another thread, which is abandoned if it takes over `timeout` seconds."""
        outcome, timeout = Future[Any](), min(timeout, threading.TIMEOUT_MAX)

        def run() -> None:
            try:
                outcome.set_result(work())
            except Exception as error:
                outcome.set_exception(error)
            finally:
                self._slots.release()

        if not self._slots.acquire(timeout=timeout):
            raise TimeoutError
        threading.Thread(target=run, daemon=True).start()
        return outcome.result(timeout)

    def _encode(self, queries: Sequence[str], found: Tokenized) -> tuple[Floats, Floats | None]:
        """Return the queries' vectors and, unless the encoder is a transformer, those of their distinct words."""
        if isinstance(self.encoder, Embeddings):
            table = self.encoder.embed_tokens(found.words.to_list())
            return self.encoder.pool(found, table=table), unit_rows(table)
        assert self.encoder is not None
        return self.encoder.encode(queries), None

    def search(self, query: str, k: int = 10, method: Method = "hybrid", timeout: float = 5) -> Answer:
        """Find the `k` best passages.

        Keyword search answers instead if the encoder fails, takes over `timeout` seconds or gives no vector.
        """
        return self.search_all([query], k, method, timeout)[0]

    def search_all(
        self, queries: Sequence[str], k: int = 10, method: Method = "hybrid", timeout: float = 5
    ) -> list[Answer]:
        if method not in get_args(Method) or k < 1:
            raise InputError(f"k must be at least 1, and method one of {', '.join(get_args(Method))}.")
        texts = [queries] if isinstance(queries, str) else list(queries)
        method = "vectors" if method == "reranked" and not self.about["version"] else method
        found = self._tokenizer.encode_texts(texts)
        encoded = _Encoded() if method == "keywords" else self._try_encoding(texts, found, timeout)
        return [self._answer(query, k, method, encoded.failure) for query in self._queries(found, encoded)]

    def _try_encoding(self, texts: list[str], found: Tokenized, timeout: float) -> _Encoded:
        if self.failure:
            return _Encoded(failure=self.failure)
        try:
            return _Encoded(*self._in_time(lambda: self._encode(texts, found), timeout * (1 + len(texts) // 32)))
        except TimeoutError:
            return _Encoded(failure=f"the encoder took over {timeout:g} seconds")
        except Exception as error:
            return _Encoded(failure=redact(f"the encoder failed: {error!r}"))

    def _queries(self, found: Tokenized, encoded: _Encoded) -> Iterator[Query]:
        words = found.words.to_list()
        for at, (start, end) in enumerate(pairwise(found.offsets)):
            tokens, vector = found.tokens[start:end], None if encoded.texts is None else encoded.texts[at]
            is_usable = vector is not None and vector.any() and np.isfinite(vector).all()
            each = None if encoded.words is None else encoded.words[tokens[:MAX_QUERY_TOKENS]]
            yield Query([words[token] for token in tokens.tolist()], vector if is_usable else None, each)

    def _answer(self, query: Query, k: int, method: Method, failure: str | None) -> Answer:
        used = "keywords" if query.vector is None else method
        why = None if used == method else failure or "the query has no usable vector"
        origin = (self.about[key] for key in ("model", "version", "space"))
        return Answer(self._hits(*self._ranker.ranked(query, k, used)), used, why, *origin)

    def _hits(self, rows: Integers, scores: Floats) -> list[Hit]:
        columns = {name: self._passages[name] for name in ("id", "text", "file", "line")}
        return [
            Hit(score=score, **{name: column[row].as_py() for name, column in columns.items()})
            for row, score in zip(rows.tolist(), scores.tolist(), strict=True)
        ]
