"""One run, from files to a version: what the `train` and `refresh` flows share."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Literal

from lexloom.corpus.accounts import check_same_columns
from lexloom.corpus.blocking import BlockList
from lexloom.corpus.columns import read_table
from lexloom.corpus.files import Listing
from lexloom.corpus.revisions import REVISION
from lexloom.errors import LexloomError
from lexloom.evaluate.scores import scores_of
from lexloom.evaluate.sets import AnySet
from lexloom.evaluate.spot_checks import warnings_of
from lexloom.flows.corpus import Corpus, content_of, index_corpus
from lexloom.flows.learning import Learning
from lexloom.flows.release import Production, open_production, prepare_release
from lexloom.model.differences import changed_settings
from lexloom.model.embeddings import Embeddings
from lexloom.model.folder import SOURCES
from lexloom.operations.checks import finish_of
from lexloom.operations.summary import RunSummary, StageSummary
from lexloom.runtime.runner import Runner, watcher
from lexloom.settings import Settings
from lexloom.storage import cleanup
from lexloom.storage.cache import digest_of
from lexloom.storage.registry import Registry
from lexloom.storage.versions import Manifest
from lexloom.tasks import publishing, release
from lexloom.versions.blocking import Blocking
from lexloom.versions.plan import TRAINER, Plan, plan_refresh
from lexloom.versions.promotion import format_gates, settle

Mode = Literal["train", "refresh", "retrain", "forget"]
COLD_BY_REQUEST = {"train": None, "retrain": "that was asked for", "forget": "text is to be forgotten"}
# Reading and deduplication count through the text that they leave.
LEARNING_SETTINGS = {"recipe", "dim", "seed", "text", "vocabulary", "count", "train"}


def _check_columns(corpus: Corpus, production: Embeddings) -> None:
    before = production.manifest.get("columns")
    if before is None:  # Format 1 has no record of them, so the files that it was trained on tell.
        digests = set(read_table(production.folder / SOURCES)["digest"])
        before = [name for source in corpus.sources.values() if source.digest in digests for name in source.columns]
    columns = {file: source.columns for file, source in corpus.sources.items()}
    check_same_columns(columns, list(dict.fromkeys(before)), production.label)


@dataclass
class Pipeline:
    runner: Runner
    registry: Registry
    blocking: Blocking
    sets: list[AnySet]
    mode: Mode
    target: Embeddings | None  # whose space to take
    production: Production | None = None
    damage: str | None = None  # why production, which exists, cannot be read

    @property
    def settings(self) -> Settings:
        return self.blocking.settings

    def run(self, listing: Listing, promote: bool) -> RunSummary:
        runner = self.runner
        try:
            self.production = open_production(self.registry, runner.cache)
        except LexloomError as error:
            self.damage = str(error)  # a new version must still be possible
        corpus = index_corpus(runner, listing, self.settings)
        if self.production and self.mode != "train" and not self.settings.corpus.text_columns:
            _check_columns(corpus, self.production.model)
        # The block list counts through the vocabulary, which is public, so that no digest can confirm a guess at it.
        learning = {key: value for key, value in self.settings.published().items() if key in LEARNING_SETTINGS}
        inputs = digest_of([content_of(corpus.tokens), corpus.vocabulary.digest, REVISION, learning])
        if self.mode == "refresh" and self.production and self.production.model.manifest["inputs"] == inputs:
            manifest, plan, published = dict(self.production.model.manifest), Plan(), False
            idle = StageSummary(tasks=0, cached=0, seconds=0, cpu_seconds=0)
            runner.stages |= dict.fromkeys(["count", "svd", "train"], idle)
        else:
            plan = self._plan(corpus)
            manifest, published = self._produce(corpus, inputs, plan)
        outcome = settle(self.registry, manifest, promote)
        runner.log.record |= {key: manifest[key] for key in ("version", "tokens", "words", "metrics")}
        runner.log.record |= {"published": published, "warm": manifest["parent"] is not None, **outcome._asdict()}
        older, remains, still_published = None, [], list(self._still_published())
        if self.mode == "forget":
            work, waiting = runner.cache.work, watcher.get().waiting
            remains = cleanup.forget(work, self.registry, manifest["version"], runner.log.entries, waiting)
            older = [version for version in self.registry.versions() if version != manifest["version"]]
        return RunSummary(
            **dict(corpus.summary) | {"stages": runner.stages},
            **{
                key: manifest[key]
                for key in ("name", "version", "space", "words", "dim", "metrics", "gates", "stability")
            },
            warnings=[
                *warnings_of(scores_of(manifest["metrics"]), manifest["checks"]),
                *self._unsaved(manifest),
                *self.blocking.warnings,
                *still_published,
                *remains,
            ],
            words_in_too_few_documents=corpus.vocabulary.facts["too_few_documents"],
            **outcome._asdict(),
            path=str(self.registry.folder(manifest["version"])),
            published=published,
            warm=manifest["parent"] is not None,
            why_cold=plan.why_cold,
            bytes=sum(file["size"] for file in manifest["files"].values()),
            older_versions=older,
        )

    def _unsaved(self, manifest: Manifest) -> Iterator[str]:
        """Settings last by being published."""
        changed = changed_settings(manifest["settings"], self.settings.published())
        if keys := [key for key in changed if "." in key]:  # the others that can differ are the machine's
            yield f"Nothing was published, so refreshes will not inherit {', '.join(keys)}. Give that again next time."

    def _still_published(self) -> Iterator[str]:
        model = self.production.model if self.production else None
        blocked = BlockList(self.settings.vocabulary.block, self.settings.text)
        if model and blocked and any(blocked.lists(model.words)):
            yield (
                f"{model.label} holds blocked words, and older versions may. Once a newer one is in production, "
                f"delete them with: lexloom gc {model.name} --keep 0"
            )

    def _plan(self, corpus: Corpus) -> Plan:
        if self.mode != "refresh":
            return Plan(COLD_BY_REQUEST[self.mode])
        if self.damage:
            return Plan("production cannot be read")
        model, state = (self.production.model, self.production.state) if self.production else (None, None)
        return plan_refresh(self.runner.cache, model, state, corpus.index, self.settings)

    def _fingerprint(self, inputs: str, plan: Plan) -> str:
        fingerprint, latest = self._origin(inputs, plan), self.registry.latest.last().version
        if self.mode == "forget" and (earlier := self.registry.find(fingerprint)) and earlier["version"] != latest:
            # A later version has the text, and could not be deleted while it is `latest`.
            return digest_of([fingerprint, latest])
        return fingerprint

    def _origin(self, inputs: str, plan: Plan) -> str:
        """A digest of what a version is made from. Not of its bytes, which differ between runs on several threads."""
        is_repeatable = self.runner.threads == 1 and self.settings.recipe != "svd"
        judging = [finish_of(self.settings, self.sets), self.target and self.target.space]
        parts = [inputs, is_repeatable, self.runner.versions, self.settings.gates.model_dump(), judging]
        current = self.production.model.manifest if self.production else None
        if current and plan.state:
            return digest_of([parts, current["fingerprint"], self.settings.refresh.model_dump(exclude={"max_change"})])
        if current and self.mode != "train":
            if current["parent"] is None and current["inputs"] == inputs:
                return str(current["fingerprint"])
            # Production must follow the corpus, even back to text that an older version was made from.
            earlier = self.registry.find(digest_of(parts))
            if earlier and earlier["compared_with"] != current["version"]:
                return digest_of([parts, current["fingerprint"]])
        return digest_of(parts)

    def _produce(self, corpus: Corpus, inputs: str, plan: Plan) -> tuple[Manifest, bool]:
        """The version, and whether it is new."""
        runner = self.runner
        learning = Learning(runner, corpus, self.settings, plan)
        learned, vocabulary, words = learning.learn(), learning.vocabulary, learning.words
        fingerprint, needed = self._fingerprint(inputs, plan), sorted(runner.log.entries)
        earlier = self.registry.find(fingerprint)
        if earlier:
            for stage in release.evaluate, release.gate, release.report:
                runner.run(stage.name, [(words, lambda: (None, True))])  # their results are in the version
            publish: Callable[[], Manifest] = earlier.copy
        else:
            against = self.production, self.damage, self.target
            model, files, details, findings = prepare_release(learning, learned, corpus, self.sets, *against)
            parent = details["compared_with"] if plan.state else None
            details |= {"fingerprint": fingerprint, "inputs": inputs, "parent": parent}
            details |= {"block_list": self.blocking.id, "gates": [*details["gates"], *format_gates(self.registry)]}
            sources = BlockList(self.settings.vocabulary.block, self.settings.text).hide_files(
                [{"file": file, "digest": source.digest} for file, source in corpus.sources.items()]
            )
            outputs = [vocabulary, files]
            publish = partial(
                publishing.publish, runner.cache, self.registry, model, outputs, sources, details, findings
            )
        state_facts = {
            "trainer": TRAINER,
            "change": plan.change,
            "full_tokens": plan.full_tokens or corpus.summary.tokens,
            "counts": learning.merged and learning.merged.entry,
            "entries": needed,
        }

        def publish_with_state() -> tuple[Manifest, bool]:
            manifest = publish()
            parts = learning.state | {"vocabulary": vocabulary, "index": corpus.index}
            publishing.save_state(runner.cache, manifest, parts, state_facts)
            return manifest, earlier is not None

        return runner.run("publish", [(words, publish_with_state)])[0], earlier is None
