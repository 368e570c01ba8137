"""tokens → count → merge → SVD, and tokens → CBOW; then fuse → tables"""

from math import ceil
from typing import Any

from lexloom.corpus.stopwords import stopwords
from lexloom.corpus.tokenizer import Tokenizer
from lexloom.corpus.vocabulary import check_size
from lexloom.flows.corpus import Corpus
from lexloom.model.folder import VOCABULARY
from lexloom.runtime.memory import room_for_counts
from lexloom.runtime.runner import Runner, Size
from lexloom.runtime.stage import Keyed, unkeyed
from lexloom.settings import Settings
from lexloom.settings.sections import CountSettings
from lexloom.storage.cache import Ref
from lexloom.tasks import learning
from lexloom.versions.plan import Plan

CONEC_COUNTS = CountSettings(window=5, weighting="flat", stopwords=(), sample=0)  # as published


class Learning:
    def __init__(self, runner: Runner, corpus: Corpus, settings: Settings, plan: Plan) -> None:
        self.runner, self.tokens, self.settings, self.plan = runner, corpus.tokens, settings, plan
        self.state: dict[str, Ref] = {}  # what the next refresh continues from
        self.merged: Ref | None = None
        self._total, chosen = corpus.summary.tokens, corpus.vocabulary
        check_size(
            chosen.facts["seen"], chosen.facts["too_few_documents"], self._total, settings.dim, settings.vocabulary
        )
        self._resources = {
            "room": unkeyed(room_for_counts(chosen.facts["words"], self._total, settings)),
            "threads": unkeyed(runner.threads),
        }
        self.vocabulary, self.words = chosen / VOCABULARY, Size(chosen.facts["words"], "words")

    @property
    def curves(self) -> dict[str, Any]:
        """The loss after each epoch and the singular values, as far as the recipe has them."""
        return {key: values for ref in self.state.values() for key, values in ref.facts.items()}

    def _count(self, count: CountSettings) -> Ref:
        runner = self.runner
        options = count.model_dump(include={"window", "weighting", "sides"})
        options["stopwords"] = stopwords(count.stopwords, Tokenizer(self.settings.text))
        calls = [(Size(shard.facts["tokens"], "tokens"), {"tokens": shard, **options}) for shard in self.tokens]
        counts = runner.each(learning.count, calls)
        self.merged = runner.one(
            learning.merge,
            Size(sum(shard.facts["cells"] for shard in counts), "cells"),
            counts=counts,
            unit=counts[0].facts["unit"],
            vocabulary=self.vocabulary,
            **count.model_dump(include={"sample", "tfidf"}),
            **self._resources,
        )
        return self.merged

    def _factorize(self) -> Ref:
        runner, settings, merged = self.runner, self.settings, self._count(self.settings.count)
        factorized = runner.one(
            learning.factorize,
            Size(merged.facts["cells"], "cells"),
            merged=merged,
            previous=self.plan.state,
            dim=settings.dim,
            seed=settings.seed,
            **self._resources,
        )
        self.state["svd"] = factorized / learning.BASIS
        return factorized

    def _train(self) -> Ref:
        settings, warm, tokens = self.settings, self.settings.refresh, self._total
        train = settings.schedule(tokens)
        if self.plan.state:
            epochs, rate = ceil(train.epochs * warm.epoch_share), train.learning_rate * warm.rate_share
            train = train.model_copy(update={"epochs": epochs, "learning_rate": rate})
            tokens = min(tokens, round(self.plan.added * (1 + warm.replay)))
        self.state["train"] = self.runner.one(
            learning.train,
            Size(tokens * train.epochs, "tokens"),
            checkpoint_seconds=unkeyed(settings.checkpoint_seconds),
            tokens=self.tokens,
            vocabulary=self.vocabulary,
            previous=self.plan.state,
            replay=warm.replay if self.plan.state else None,
            dim=settings.dim,
            settings=train,
            skipgram=settings.recipe == "skipgram",
            seed=settings.seed,
            threads=Keyed(self.runner.threads, self.runner.threads == 1),  # only one thread is repeatable
        )
        return self.state["train"]

    def learn(self) -> Ref:
        """The model's files."""
        words, common = self.words, {"vocabulary": self.vocabulary, "threads": unkeyed(self.runner.threads)}
        match self.settings.recipe:
            case "svd":
                learned = self._factorize()
            case "cbow" | "skipgram":
                learned = self._train()
            case "conec":
                views = {"merged": self._count(CONEC_COUNTS), "trained": self._train()}
                learned = self.runner.one(learning.encode_contexts, words, **views, threads=common["threads"])
            case "fused":
                views = {"factorized": self._factorize(), "trained": self._train()}
                learned = self.runner.one(learning.fuse, words, **views, merged=self.merged, **common)
        return self.runner.one(
            learning.fit_tables, words, learned=learned, tokens=self.tokens, total=self._total, **common
        )
