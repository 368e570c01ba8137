"""A corpus as passages of its original text."""

import re
from collections.abc import Iterator
from itertools import pairwise

import polars as pl

from lexloom.corpus.files import Listing
from lexloom.corpus.layout import paragraphs
from lexloom.corpus.shards import Reading
from lexloom.model.sentences import PASSAGE
from lexloom.settings.sections import CorpusSettings

SCHEMA = pl.Schema({"id": pl.String, "file": pl.String, "line": pl.Int64, "text": pl.String})
SLACK = 25  # words by which a cut may move to the end of a sentence
_WORD = re.compile(r"[\u3400-\u9fff]{1,2}[。！？”，、；]*|[^\s\u3400-\u9fff]{1,100}")
_SENTENCE_END = re.compile(r"[.!?。！？][\"'”)]?$")


def cut(text: str) -> list[str]:
    """Cut a text into passages of about equal length, with at most PASSAGE words each."""
    words = list(_WORD.finditer(text))
    if len(words) <= PASSAGE:
        return [text]
    count, edges = -(-len(words) // (PASSAGE - SLACK)), [0]
    for at in (len(words) * number // count for number in range(1, count)):
        ends = (end for end in range(at, at - SLACK, -1) if _SENTENCE_END.search(words[end - 1][0]))
        edges.append(words[next(ends, at)].start())
    return [text[start:end].strip() for start, end in pairwise([*edges, len(text)])]


def read_passages(listing: Listing, reading: Reading, settings: CorpusSettings) -> Iterator[pl.DataFrame]:
    """Yield tables of passages. A document with no id of its own is named by its file and line."""
    labels = pl.Series(list(map(listing.label, listing.files)))
    own_id, last = pl.when(pl.col("id").str.strip_chars() != "").then("id"), (None, None, 0)
    for records in reading.tables():
        names = []
        for file, line, name, is_plain in records["file", "line", "id", "is_plain"].rows():
            # A JSON array may be one line.
            last = file, line, last[2] + 1 if (file, line) == last[:2] and not is_plain else 1
            names.append(f"{labels[file]}:{line}#{last[2]}" if last[2] > 1 and not name else name)
        records = records.with_columns(id=pl.Series(names, dtype=pl.String))
        plain = records.filter("is_plain")
        found = paragraphs(plain["text"], settings.line_breaks)
        split = plain[found["row"]].with_columns(text=found["text"], line=pl.col("line") + found["line"])
        documents = pl.concat([records.filter(~pl.col("is_plain")), split]).sort("row", maintain_order=True)
        texts = [cut(text) if len(text) > PASSAGE else [text] for text in documents["text"].str.strip_chars()]
        yield (
            documents.with_columns(
                file=labels.gather(documents["file"]), text=pl.Series(texts, dtype=pl.List(pl.String))
            )
            .select("file", "line", "text", id=pl.coalesce(own_id, pl.format("{}:{}", "file", "line")))
            .explode("text", empty_as_null=False)
            .filter(pl.col("text") != "")
            .select(SCHEMA.names())
        )
