"""Write an index."""

import json
import os
import uuid
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import pyarrow
import xxhash

from lexloom._utils import progress
from lexloom._utils.arrays import Floats, Integers, offsets_of, repeats, row_slices, unit_rows
from lexloom._utils.redaction import redact, redacting_errors
from lexloom._utils.spooling import ArrayFile
from lexloom.corpus.files import Listing, Sources
from lexloom.corpus.shards import Reading
from lexloom.corpus.snapshots import fetch_tables
from lexloom.corpus.sources import list_sources
from lexloom.corpus.tokenizer import Tokenizer
from lexloom.errors import InputError
from lexloom.loading import load_encoder
from lexloom.model import probes
from lexloom.model.embeddings import Embeddings
from lexloom.search import files
from lexloom.search.index import Encoder, Index, tokenizer_of
from lexloom.search.keywords import write_keywords
from lexloom.search.passages import SCHEMA, read_passages
from lexloom.settings import GivenSettings, Settings, check_resources, check_settings
from lexloom.storage.place import Address, Place, draft_folder, store_address, to_json, work_address
from lexloom.versions.forgotten_rows import list_without_forgotten

EXACT_UP_TO = 50_000  # passages
GRAPH = {"metric": "cos", "dtype": "i8", "connectivity": 24, "expansion_add": 128}
GRAPH_STEP = 10_000


def _write_graph(folder: Path, vectors: Floats, threads: int) -> None:
    from usearch.index import Index as Graph

    graph = Graph(ndim=vectors.shape[1], **GRAPH)
    # Copies of a text would crowd each other's links, so the first stands for all.
    hashes = np.fromiter(map(xxhash.xxh3_64_intdigest, vectors), np.uint64, len(vectors))
    copies, originals = repeats(hashes)
    np.save(folder / files.COPIES, np.stack([originals, copies])[:, np.argsort(originals, kind="stable")])
    firsts = np.delete(np.arange(len(vectors)), copies)
    for start in range(0, len(firsts), GRAPH_STEP):
        progress.report(0.3 + 0.7 * start / len(firsts))
        rows = firsts[start : start + GRAPH_STEP]
        rows = rows[vectors[rows].any(axis=1)]
        if len(rows):
            # Passages that are added at the same time cannot link to each other. While the graph is small, that can
            # leave one unreachable, so the first batch is added on one thread.
            graph.add(rows, vectors[rows], threads=1 if len(graph) == 0 else threads)
    graph.save(str(folder / files.GRAPH))


def _origin(encoder: Encoder, model: object, store: Address | None) -> dict[str, Any]:
    """Describe the encoder well enough to load the same version again, from any working folder."""
    if not isinstance(encoder, Embeddings):
        return {"model": encoder.label, "version": None, "space": encoder.space, "revision": encoder.revision}
    about = {"model": encoder.label, "version": encoder.version, "space": encoder.space}
    about["has_base"] = bool(encoder.manifest.base)
    place = Place.at(store_address(store))
    is_named = isinstance(model, str) and "/" not in model and not place.local
    folder = place / encoder.name / "versions" / encoder.version if is_named else encoder.folder
    return about | {"digest": encoder.manifest.digest, "folder": redact(str(model if "://" in str(model) else folder))}


def _write(
    folder: Path, encoder: Encoder, listing: Listing, settings: Settings, about: dict[str, Any]
) -> dict[str, Any]:
    reading, tokenizer = Reading(listing.files), tokenizer_of(about, encoder)
    numbers: dict[str, int] = {}
    lengths: list[Integers] = []

    def batches() -> Iterator[pl.DataFrame]:
        for passages in read_passages(listing, reading, settings.corpus):
            found = tokenizer.encode_texts(texts := passages["text"].to_list())
            vectors.append(unit_rows(encoder.pool(found) if isinstance(encoder, Embeddings) else encoder.encode(texts)))
            tokens.append(np.array([numbers.setdefault(word, len(numbers)) for word in found.words], int)[found.tokens])
            lengths.append(np.diff(found.offsets))
            yield passages

    with (
        ArrayFile(folder / files.VECTORS, np.float32) as vectors,
        ArrayFile(folder / files.TOKENS, np.int32) as tokens,
        pyarrow.ipc.new_file(str(folder / files.PASSAGES), SCHEMA.to_frame().to_arrow().schema) as table,
        progress.within(0, 0.3),
    ):
        for passages in batches():
            table.write_table(passages.to_arrow())
    if not numbers:
        raise InputError(f"The corpus is empty: {listing.files[0].shown} has no words. Give files that hold text.")
    words, offsets = list(numbers), offsets_of(np.concatenate(lengths))
    np.save(folder / files.OFFSETS, offsets)
    (folder / files.WORDS).write_text(json.dumps(words), encoding="utf-8")
    write_keywords(folder, words, np.load(folder / files.TOKENS), offsets)
    if isinstance(encoder, Embeddings):
        with ArrayFile(folder / files.WORD_VECTORS, np.float32) as word_vectors:
            for some in row_slices(len(words), 50_000):
                word_vectors.append(unit_rows(encoder.embed_tokens(words[some])))
    columns = Counter(chain.from_iterable(reading.columns))
    left_out = {"bad_records": len(reading.rejected()), "skipped_records": dict(reading.skipped)}
    return {"passages": len(offsets) - 1, "columns": columns, **left_out}


def _replace(target: Path, draft: Path) -> None:
    """Move `draft` to `target`. A reader that has the old files open can go on using them."""
    with draft_folder(target.parent) as old:
        if target.exists():
            target.rename(old / "index")
        draft.rename(target)


def _check_target(target: Path) -> None:
    names = {entry.name for entry in target.iterdir()} if target.is_dir() else set()
    if target.is_file() or (names and not (files.ABOUT in names and names <= files.ALL)):
        raise InputError(f"{target} holds something other than an index, which would be lost. Give a new folder.")


def build_index(
    model: Encoder | Address,
    corpus: Sources,
    folder: Address,
    store: Address | None = None,
    settings: GivenSettings = None,
    exact: bool | None = None,
    work: Address | None = None,
    exempt_from_forget: bool = False,
) -> Index:
    """Encode a corpus's passages into `folder`, in place of any index there. `exact` is by default chosen by size.

    `settings` may have `threads` and those under `corpus`. The `work` folder is no part of the corpus. The rows
    that it records as forgotten are left out, unless `exempt_from_forget` declares that the corpus has none.
    """
    if "://" in str(folder):
        raise InputError("An index is mapped from a local disk. Build it there, then copy it.")
    checked, target = check_settings(settings), Path(folder).expanduser().resolve()
    resources = check_resources(settings)
    _check_target(target)
    with redacting_errors():
        encoder = load_encoder(model, store, resources.threads or 0) if isinstance(model, str | os.PathLike) else model
        if exempt_from_forget:
            listing = list_sources(corpus, checked, [store_address(store), work_address(work)])
        else:
            manifest = encoder.manifest if isinstance(encoder, Embeddings) else None
            listing = list_without_forgotten(corpus, checked, store, work, manifest)
        tokenizer = encoder.tokenizer if isinstance(encoder, Embeddings) else Tokenizer(checked.text)
        # Order numbers and addresses are what people search for.
        unmasked = tokenizer.settings.model_copy(update={"mask_private": False, "mask_patterns": ()})
        own = asdict(probes.describe(unmasked, tokenizer.revision))
        about = {"format": files.FORMAT, "id": uuid.uuid4().hex, **_origin(encoder, model, store), "tokenizer": own}
        with draft_folder(target.parent) as draft:
            with draft_folder(draft) as fetched:
                about |= _write(draft, encoder, fetch_tables(listing, fetched), checked, about)
            about["exact"] = about["passages"] <= EXACT_UP_TO if exact is None else exact
            if not about["exact"]:
                _write_graph(draft, files.mapped(draft / files.VECTORS), resources.thread_count)
            about |= {
                "skipped_files": listing.skipped,
                "ignored_files": listing.ignored,
                "files": {f.name: f.stat().st_size for f in draft.iterdir()},
                "checksums": files.checksums(draft),
            }
            (draft / files.ABOUT).write_bytes(to_json(about))
            _check_target(target)
            _replace(target, draft)
    return Index(target, encoder=encoder)
