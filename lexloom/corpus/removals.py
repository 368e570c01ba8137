"""What was removed and why, in the user's terms: files, lines and ids."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from lexloom.corpus.columns import read_table
from lexloom.corpus.shards import DOCUMENTS, EXCERPT, REJECTED, SEGMENTS

REMOVED, TEMPLATES = "removed.parquet", "templates.parquet"


def explain(
    groups: Sequence[tuple[Path, Sequence[str]]], removed: pl.DataFrame, templates: pl.DataFrame
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Give the tables of removed documents and template lines, from those of a `dedup.Verdict`.

    `groups` has each read folder with its files' names.
    """
    mentioned = pl.concat([removed["document"], removed["kept"].drop_nulls()]).unique().sort()
    rejected, described, lines, first_document, first_segment = [], [], [], 0, 0

    def own(numbers: pl.Series, first: int, count: int) -> pl.Series:
        return numbers[numbers.search_sorted(first) : numbers.search_sorted(first + count)] - first

    for folder, names in groups:
        named = pl.lit(pl.Series(names)).gather(pl.col("file")).alias("file")
        rejected.append(read_table(folder / REJECTED).with_columns(named))
        for number in range(sum(entry.is_dir() for entry in folder.iterdir())):
            documents = read_table(folder / str(number) / DOCUMENTS)
            count = int(documents["segments"].sum())
            wanted, repeated = (
                own(mentioned, first_document, len(documents)),
                own(templates["segment"], first_segment, count),
            )
            texts = read_table(folder / str(number) / SEGMENTS)["text"]
            starts = (documents["segments"].cum_sum() - documents["segments"]).gather(wanted)
            excerpts = texts.gather(starts).str.head(EXCERPT).to_list()  # copied, so that the shard can be freed
            about = {"document": wanted + first_document, "text": pl.Series(excerpts, dtype=pl.String)}
            described.append(documents[wanted].select("file", "line", "id").with_columns(named, **about))
            lines += texts.gather(repeated).to_list()
            first_document, first_segment = first_document + len(documents), first_segment + count
    sources = pl.concat(described)
    originals = sources.drop("text").select(pl.all().name.prefix("kept_"))
    copies = removed.join(sources, on="document", maintain_order="left").join(
        originals, left_on="kept", right_on="kept_document", how="left", maintain_order="left"
    )
    columns = ["file", "line", "id", "reason", "kept_file", "kept_line", "kept_id", "similarity", "text", "detail"]
    return (
        pl.concat([copies, *rejected], how="diagonal").select(columns).sort("file", "line", maintain_order=True),
        pl.DataFrame({"text": pl.Series(lines, dtype=pl.String), "documents": templates["documents"]}).sort(
            "documents", descending=True, maintain_order=True
        ),
    )
