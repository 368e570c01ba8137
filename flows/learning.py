"""tokens → count → merge → SVD, and tokens → CBOW; then fuse → subwords"""

from dataclasses import dataclass, field

from lexloom.corpus.stopwords import stopwords
from lexloom.corpus.tokenizer import Tokenizer
from lexloom.flows.continuation import Plan
from lexloom.flows.runner import Runner, Size
from lexloom.model.folder import VECTORS
from lexloom.settings import Settings
from lexloom.storage.cache import Ref
from lexloom.tasks import learning
from lexloom.tasks.stage import Keyed, unkeyed


@dataclass
class Learning:
    runner: Runner
    tokens: list[Ref]
    vocabulary: Ref
    settings: Settings
    plan: Plan
    state: dict[str, Ref] = field(default_factory=dict)  # what the next refresh continues from
    merged: Ref | None = None

    def _factorize(self) -> Ref:
        runner, settings = self.runner, self.settings
        options = settings.count.model_dump(include={"window", "weighting", "sides"})
        options["stopwords"] = stopwords(settings.count.stopwords, Tokenizer(settings.text))
        calls = [(Size(shard.facts["tokens"], "tokens"), {"tokens": shard, **options}) for shard in self.tokens]
        counts = runner.each(learning.count, calls)
        self.merged = runner.one(
            learning.merge,
            Size(sum(shard.facts["cells"] for shard in counts), "cells"),
            counts=counts,
            vocabulary=self.vocabulary,
            **settings.count.model_dump(include={"sample", "tfidf"}),
        )
        factorized = runner.one(
            learning.factorize,
            Size(self.merged.facts["cells"], "cells"),
            merged=self.merged,
            previous=self.plan.state,
            dim=settings.dim,
            seed=settings.seed,
            threads=unkeyed(runner.threads),
        )
        self.state["svd"] = factorized / learning.BASIS
        return factorized

    def _train(self) -> Ref:
        settings, warm, tokens = self.settings, self.settings.refresh, sum(s.facts["tokens"] for s in self.tokens)
        train = settings.train
        if self.plan.state:
            epochs, rate = -(-train.epochs * warm.epoch_share // 1), train.learning_rate * warm.rate_share
            train = train.model_copy(update={"epochs": int(epochs), "learning_rate": rate})
            tokens = min(tokens, self.plan.added * (1 + warm.replay))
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
            seed=settings.seed,
            threads=Keyed(self.runner.threads, self.runner.threads == 1),  # only one thread is repeatable
        )
        return self.state["train"]

    def learn(self) -> Ref:
        """The model's files."""
        words = Size(self.vocabulary.facts["words"], "words")
        common = {"vocabulary": self.vocabulary, "threads": unkeyed(self.runner.threads)}
        match self.settings.recipe:
            case "svd":
                learned = self._factorize()
            case "cbow":
                learned = self._train()
            case "fused":
                views = {"factorized": self._factorize(), "merged": self.merged, "trained": self._train()}
                learned = self.runner.one(learning.fuse, words, **views, **common)
        return self.runner.one(learning.fit_subwords, words, learned=learned / VECTORS, **common)
