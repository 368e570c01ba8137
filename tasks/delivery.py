"""The stage that judges a corpus's new text."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
import polars as pl

from lexloom.corpus.blocking import BlockList
from lexloom.corpus.columns import read_table
from lexloom.corpus.placeholders import PRIVATE
from lexloom.corpus.tokens import SEGMENT_HASHES
from lexloom.evaluate import delivery
from lexloom.evaluate.delivery import Order
from lexloom.evaluate.delivery_losses import cut_short, undated
from lexloom.evaluate.delivery_sample import Shard, draw_sample
from lexloom.model.embeddings import Embeddings
from lexloom.model.folder import SOURCES
from lexloom.runtime.stage import Context, Output, stage
from lexloom.settings import Settings
from lexloom.storage.registry import Registry
from lexloom.tasks.corpus import Tokens
from lexloom.tasks.preparing import Corpus
from lexloom.tasks.spaces import Production
from lexloom.versions.catalog import manifests
from lexloom.versions.manifest import Gate

RECENT_VERSIONS = 30


@dataclass(frozen=True)
class Delivery:
    """How the corpus's files differ from production's. Their names are as they may be published."""

    names: list[list[str]]  # of the files behind each shard
    is_changed: list[list[bool]]
    losses: list[str]
    word_order: float | None
    best: Order | None


@stage("delivery", version=3)
def judge_new_text(
    context: Context,
    tokens: list[Output[Tokens]],
    files: Delivery,
    production: Embeddings | None,
    seen: Output[None] | None,
    settings: Settings,
) -> Gate:
    """`seen` is the index of production's segments, if the work folder still has it."""
    shards = list(map(Shard, (shard.path for shard in tokens), files.names, files.is_changed))
    hashes = read_table(seen.path, ["hash"])["hash"].to_numpy() if seen else np.zeros(0, np.uint64)
    sample = draw_sample(shards, hashes, sum(shard.facts.tokens for shard in tokens))
    vocabulary = None
    if production is not None and production.manifest.tokens:  # An import may have no counts.
        counts = production.vocabulary.group_by(pl.col("word").str.to_lowercase()).agg(pl.col("count").sum())
        vocabulary = counts.sort("count", "word", descending=[True, False])
    return delivery.judge(sample, vocabulary, files.losses, files.word_order, files.best, settings.gates.max_junk)


def _best_order(registry: Registry, production: Embeddings) -> Order | None:
    """Of the versions that were lately in production. One that was promoted by hand sets a new standard."""
    recent = {production.version}
    for move in islice(reversed(registry.production.history()), RECENT_VERSIONS):
        recent.add(move.version or 0)
        if move.action != "publish":
            break
    orders = []
    for each in manifests(registry):
        if each.version in recent and each.word_order is not None:
            orders.append(Order(each.label, each.word_order))
        if each.version <= min(recent):
            break
    return max(orders, key=lambda order: order.word_order, default=None)


def _cut_short(before: pl.DataFrame, corpus: Corpus, shown: Mapping[str, str]) -> Iterator[str]:
    """A hidden name may stand for several files, so it cannot be matched with production's."""
    if "characters" not in before.columns:  # An older version has no sizes, so only a file that is all but empty tells.
        usual = sum(source.characters for source in corpus.sources.values()) // len(corpus.sources)
        before = before.with_columns(characters=min(usual, 1000))
    unchanged, then, now = set(before.select("file", "digest").rows()), Counter[str](), Counter[str]()
    # A table's chunks are named by their content, so only their sum can be compared.
    tables = {source.table for source in corpus.sources.values() if source.table}
    for name, characters in before.select("file", "characters").rows():
        folder = name.rpartition("/")[0]
        then[folder if folder in tables else name] += characters
    for name, source in corpus.sources.items():
        if shown[name] != PRIVATE and (source.table or (name, source.digest) not in unchanged):
            # Rows that a window or a condition leaves out were delivered.
            now[source.table or name] += source.characters + source.left_out
    return cut_short(then, now)


def _undated(corpus: Corpus, production: Embeddings | None, blocked: BlockList, limit: float) -> Iterator[str]:
    names = blocked.hide([source.name for source in corpus.summary.sources])
    now = [replace(source, name=name) for source, name in zip(corpus.summary.sources, names, strict=True)]
    return undated(production.manifest.sources if production else [], now, limit)


def check_delivery(
    corpus: Corpus, production: Production | None, registry: Registry, settings: Settings, is_forgetting: bool = False
) -> Gate:
    """To forget text, an owner may well empty a file."""
    if settings.gates.max_junk == 1:
        return Gate(delivery.NAME, "skipped", "gates.max_junk is 1")
    model, state = (production.model, production.state) if production else (None, None)
    blocked = BlockList(settings.vocabulary.block, settings.text)
    shown = dict(zip(corpus.sources, blocked.hide(list(corpus.sources)), strict=True))
    before = read_table(model.folder / SOURCES) if model and SOURCES in model.manifest.files else None
    digests = set() if before is None else set(before["digest"])
    behind = [corpus.shard_files[shard.ref.entry] for shard in corpus.shards]
    cut = () if before is None or is_forgetting else _cut_short(before, corpus, shown)
    files = Delivery(
        names=[[shown[name] for name in names] for names in behind],
        is_changed=[[corpus.sources[name].digest not in digests for name in names] for names in behind],
        losses=[*cut, *_undated(corpus, model, blocked, settings.gates.max_junk)],
        word_order=corpus.index.facts.word_order,
        best=_best_order(registry, model) if model else None,
    )
    seen = state / "index" / SEGMENT_HASHES if state else None
    return judge_new_text(corpus.shards, files, model, seen, settings).facts
