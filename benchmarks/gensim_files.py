"""Read every vector file in gensim's test data with lexloom and with gensim, and count where they agree."""

import logging
from collections import Counter
from contextlib import suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from gensim.models import KeyedVectors
from gensim.models.fasttext import load_facebook_vectors
from gensim.test.utils import datapath
from gensim.utils import SaveLoad

from lexloom.corpus.files import find_files
from lexloom.errors import InputError
from lexloom.formats.reading import read_vectors
from lexloom.formats.rows import Wanted
from lexloom.model.buckets import Buckets
from lexloom.model.folder import BUCKETS, VECTORS

UNSEEN = ["Unseenish", "re-reading,", "непрочитанный", "苹果手机", "q"]
ENCODINGS = {
    "cp852_fasttext": "cp852",
    "pang_lee_polarity_fasttext": "latin-1",
    "w2v_keyedvectors_load_test": "latin-1",
}


def pickled(path):
    saved = SaveLoad.load(path)
    return getattr(saved, "wv", getattr(saved, "kv", saved))


def by_gensim(path, encoding):
    """gensim must be told the format, so each is tried."""
    text = partial(KeyedVectors.load_word2vec_format, encoding=encoding)
    facebook = [partial(load_facebook_vectors, encoding=encoding)] if path.suffix == ".bin" else []
    for load in [pickled, text, partial(text, binary=True), *facebook, partial(text, no_header=True)]:
        with suppress(Exception):
            if (keyed := load(str(path))).vectors.size:
                return keyed
    return None


def compared(path, folder):
    encoding = ENCODINGS.get(path.stem, "utf-8")
    theirs = by_gensim(path, encoding)
    try:
        ours = read_vectors(find_files(path).files[0], folder / VECTORS, Wanted(None, None, encoding, False), True)
    except InputError as error:
        return ("neither reads it" if theirs is None else "only gensim reads it"), str(error).removeprefix(str(path))
    if theirs is None:
        return "only lexloom reads it", f"{ours.format}, {ours.vectors.shape}"
    if ours.words != list(map(str, theirs.index_to_key)):
        return "other words", f"{len(ours.words)} and {len(theirs)}"
    is_same = np.isclose(ours.vectors, theirs.vectors, atol=1e-6).all(axis=1)
    others = [word for word, same in zip(ours.words, is_same, strict=True) if not same]
    if ours.subwords and encoding == "utf-8":
        unseen = Buckets(ours.subwords, np.load(folder / BUCKETS)).embed(UNSEEN)
        others += [
            word for word, row in zip(UNSEEN, unseen, strict=True) if not np.allclose(row, theirs[word], atol=1e-6)
        ]
    if others == ["</s>"]:
        return "the same, except for </s>", ours.format
    return ("other vectors", f"{len(others)}, as for {others[:3]}") if others else ("the same", ours.format)


logging.disable()
counts = Counter()
for path in sorted(Path(datapath("")).rglob("*")):
    if path.is_file() and path.suffix != ".npy":
        with TemporaryDirectory() as folder:
            verdict, detail = compared(path, Path(folder))
        counts[verdict] += 1
        print(f"{verdict}: {path.name} {detail}")
print(dict(counts))
