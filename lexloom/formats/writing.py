"""Write vectors for another tool."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import compress
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np
import polars as pl

from lexloom._utils.arrays import Floats, filled_rows, row_slices
from lexloom.errors import InputError
from lexloom.model.embeddings import Embeddings
from lexloom.model.keys import ANY_SPACE, escape
from lexloom.model.lookup import Lookup, keyed_vectors

BLOCK_ROWS = 20_000
_LINE_SPACE = re.compile(r"[\x00-\x1f\x85\u2028\u2029\ufeff]|^\s|\s$")
PROJECTOR_CONFIG = "projector_config.pbtxt"


class Selection(NamedTuple):
    words: list[str]
    vectors: Floats
    missing: list[str]  # asked for, and left out


def select(
    model: Lookup,
    words: Sequence[str] | None = None,
    top: int | None = None,
    dim: int | None = None,
    float16: bool = False,
    infer: bool = False,
    phrases: bool = False,
) -> Selection:
    """Choose words to export, in vocabulary order, and then `phrases` if those are wanted.

    Listed `words` that are phrases follow the rest, and with `infer` so do the unseen ones, embedded by their form.
    """
    chosen, vectors, missing = model.words[:top], np.asarray(model.vectors[:top]), []
    if words is not None:
        words = list(dict.fromkeys(words))
        ids = model.places(words)
        rows = np.unique(ids[ids >= 0])[:top]
        unseen = [word for word, row in zip(words, ids, strict=True) if row < 0]
        tried = unseen if infer else list(compress(unseen, model.is_phrase(unseen)))
        embedded = model.embed(tried)
        is_filled = filled_rows(embedded)
        added = dict.fromkeys(compress(tried, is_filled))
        missing = [word for word in unseen if word not in added]
        chosen = [*(model.words[row] for row in rows), *added]
        vectors = np.concatenate([model.vectors[rows], embedded[is_filled]])
    if phrases:
        written = set(chosen)
        more = [row for row, phrase in enumerate(model.phrases[:top]) if phrase not in written]
        chosen, vectors = (
            chosen + [model.phrases[row] for row in more],
            np.concatenate([vectors, model.phrase_vectors[more]]),
        )
    if not chosen:
        raise InputError(f"{model.label} has none of those words. List one a line, in UTF-8.")
    if dim is not None and dim != model.dim:
        vectors = vectors @ model.projection(dim)
    if float16 and np.abs(vectors).max() > np.finfo(np.float16).max:
        raise InputError(f"Some of {model.label}'s values are too large for float16.")
    return Selection(chosen, vectors.astype(np.float16) if float16 else vectors, missing)


def _escaped(words: list[str], unfit: re.Pattern[str]) -> list[str]:
    """Percent-encode the characters that would shift a column or a line."""
    spelled = [escape(word, unfit) for word in words]
    if len(set(spelled)) < len(spelled):
        twice = Counter(spelled).most_common(1)[0][0]
        raise InputError(f"Two words would both be written as {twice!r}. Leave one out, or export to Parquet.")
    return spelled


def _write_text(file: IO[bytes], words: list[str] | None, vectors: Floats, separator: str) -> None:
    for rows in row_slices(len(vectors), BLOCK_ROWS):
        table = pl.DataFrame(vectors[rows].astype(np.float32), orient="row")
        if vectors.dtype == np.float16:
            # Five digits tell any two float16 values apart.
            table = table.select(pl.all().cast(pl.Float64).round_sig_figs(5).cast(pl.Float32))
        if words:
            table = table.insert_column(0, pl.Series("word", words[rows]))
        file.write(table.write_csv(include_header=False, separator=separator, quote_style="never").encode())


def _glove(file: IO[bytes], words: list[str], vectors: Floats) -> None:
    _write_text(file, _escaped(words, ANY_SPACE), vectors, " ")


def _word2vec(file: IO[bytes], words: list[str], vectors: Floats) -> None:
    file.write(b"%d %d\n" % vectors.shape)
    _glove(file, words, vectors)


def _word2vec_binary(file: IO[bytes], words: list[str], vectors: Floats) -> None:
    if vectors.dtype == np.float16:
        raise InputError("word2vec's binary format holds only float32. Choose parquet or gensim for float16.")
    file.write(b"%d %d\n" % vectors.shape)
    for word, vector in zip(_escaped(words, ANY_SPACE), vectors.astype("<f4", copy=False), strict=True):
        file.write(b"%b %b\n" % (word.encode(), vector.tobytes()))


def _gensim(file: IO[bytes], words: list[str], vectors: Floats) -> None:
    keyed_vectors(words, vectors).save(file)


def _parquet(file: IO[bytes], words: list[str], vectors: Floats) -> None:
    import pyarrow
    import pyarrow.parquet

    lists = pyarrow.FixedSizeListArray.from_arrays(pyarrow.array(vectors.ravel()), vectors.shape[1])
    pyarrow.parquet.write_table(pyarrow.table({"word": words, "vector": lists}), file, use_dictionary=False)


WRITERS: dict[str, Callable[[IO[bytes], list[str], Floats], None]] = {
    "word2vec": _word2vec,
    "word2vec-binary": _word2vec_binary,
    "glove": _glove,
    "gensim": _gensim,
    "parquet": _parquet,
}


def write_projector(folder: Path, words: list[str], vectors: Floats) -> list[Path]:
    """TensorBoard takes the folder as its log directory."""
    tensor, metadata, config = (folder / name for name in ("vectors.tsv", "metadata.tsv", PROJECTOR_CONFIG))
    metadata.write_bytes("".join(f"{word}\n" for word in _escaped(words, _LINE_SPACE)).encode())
    with tensor.open("wb") as file:
        _write_text(file, None, vectors, "\t")
    config.write_text(
        f'embeddings {{ tensor_name: "words" tensor_path: "{tensor.name}" metadata_path: "{metadata.name}" }}\n'
    )
    return [tensor, metadata, config]


_IN_A_VERSION = {
    "word2vec": "word2vec.txt",
    "word2vec-binary": "word2vec.bin",
    "glove": "glove.txt",
    "parquet": "vectors.parquet",
}


def write_for_version(model: Embeddings, formats: Sequence[str], folder: Path) -> list[Path]:
    words, vectors, written = model.words, np.asarray(model.vectors), []
    for name in dict.fromkeys(formats):
        if name == "projector":
            written += write_projector(folder, words, vectors)
        elif name.startswith("model2vec"):
            from lexloom.formats.portable import Portable  # Only this format needs its libraries.

            portable = Portable(model, "int8" if name.endswith("int8") else "float32")
            written += portable.save(folder, portable.agreement())
        else:
            written.append(folder / _IN_A_VERSION[name])
            with written[-1].open("wb") as file:
                WRITERS[name](file, words, vectors)
    return written
