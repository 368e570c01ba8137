"""The task sets in the data folder, as lists."""

import csv
import io
from pathlib import Path

import numpy as np
from harness import read_text


def lines(stem: Path, encoding: str = "utf-8") -> list[str]:
    """Large files are compressed."""
    file = stem if stem.exists() else stem.with_name(f"{stem.name}.zst")
    return read_text(file, encoding).strip("\n").split("\n")


def labelled(data: Path, name: str) -> tuple[list[str], list[str]]:
    """Texts and labels, of `sst2/train` say."""
    labels, texts = zip(
        *(line.split(" ", 1) for line in lines(data / f"classification/{name}.txt", "latin-1")), strict=True
    )
    return list(texts), list(labels)


def reviews(data: Path, name: str) -> list[tuple[list[str], list[str]]]:
    """Texts and labels, in two random halves."""
    rows = list(csv.reader(io.StringIO(read_text(data / f"classification/{name}.csv.zst"))))[1:]
    order = np.random.default_rng(0).permutation(len(rows))
    return [([rows[at][1] for at in half], [rows[at][0] for at in half]) for half in (order[::2], order[1::2])]


def sentence_pairs(data: Path, language: str) -> tuple[list[str], list[str], list[float]]:
    first, second, scores = zip(*csv.reader(lines(data / f"matching/stsb-{language}-dev.csv")), strict=True)
    return list(first), list(second), list(map(float, scores))


def nonces(data: Path, split: str) -> list[list[str]]:
    """A word, and a sentence with ___ in its place."""
    return [line.split("\t") for line in lines(data / f"oov/nonce-{split}.txt") if "\t" in line and line[0] != "#"]


def senses(word: Path, split: str) -> tuple[list[tuple[int, list[str]]], np.ndarray]:
    """Each occurrence's position and tokens, and its sense."""
    rows = (line.split("\t") for line in lines(word / f"{split}.data.txt"))
    return [(int(at), text.split(" ")) for at, text in rows], np.array(lines(word / f"{split}.gold.txt"), int)


def tagged(data: Path, split: str) -> list[list[tuple[list[str], list[str]]]]:
    """CoNLL-2003's documents, as sentences of tokens (in lower case, with digits as 1) and tags."""
    digits, documents = str.maketrans("0123456789", "1" * 10), []
    for document in "\n".join(lines(data / f"ner/conll2003/eng.{split}")).split("-DOCSTART-"):
        sentences = [[line.split() for line in part.split("\n") if line.strip()] for part in document.split("\n\n")]
        sentences = [rows for rows in sentences if rows and len(rows[0]) == 4]
        documents += [[([r[0].lower().translate(digits) for r in rows], [r[3] for r in rows]) for rows in sentences]]
    return list(filter(None, documents))
