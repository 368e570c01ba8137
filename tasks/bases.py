"""The model that a run starts from, pinned to one revision."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from lexloom._utils.arrays import Floats
from lexloom._utils.redaction import redact
from lexloom.errors import InputError
from lexloom.loading import load
from lexloom.model.embeddings import Embeddings
from lexloom.model.transformer import Transformer
from lexloom.model.transformer_files import find_transformer, names_transformer
from lexloom.runtime.stage import Output, cache_key
from lexloom.settings import Settings
from lexloom.storage.place import Address, lasting_address
from lexloom.storage.registry import split_model

MOST_TRANSFORMER_WORDS, MOST_MODEL_WORDS = 30_000, 500_000  # A transformer's later pieces are mostly fragments.
_REPIN = 'To take it as it now is, set base_revision="".'


@dataclass(frozen=True)
class Base:
    name: str  # which finds it again from any folder
    revision: str
    model: Embeddings | None = None  # if it is a lexloom model
    threads: int = 0
    states: tuple[Output[Any], ...] = ()  # of earlier versions, which have what it encoded for them

    @cached_property
    def encoder(self) -> Embeddings | Transformer:
        """A transformer takes seconds to load, so that waits until there is something new to encode."""
        if self.model is not None:
            return self.model
        return Transformer(self.name, self.revision, self.threads).with_bfloat16()

    @property
    def words(self) -> list[str]:
        """These are the words that it knows as such, commonest first."""
        return self.encoder.words if isinstance(self.encoder, Embeddings) else self.encoder.whole_words

    @property
    def most_words(self) -> int:
        return MOST_TRANSFORMER_WORDS if self.model is None else MOST_MODEL_WORDS

    def embed(self, words: list[str]) -> Floats:
        return self.encoder.embed(words) if isinstance(self.encoder, Embeddings) else self.encoder.encode(words)

    def encode(self, texts: list[str]) -> Floats:
        # An import with no corpus has no frequencies to weigh its words by.
        return self.encoder.encode(texts, None if self.model is None or self.model.manifest.tokens else "mean")

    def pinned_in(self, settings: Settings) -> Settings:
        return settings.model_copy(update={"base": self.name, "base_revision": self.revision})


@cache_key.register
def _by_revision(base: Base) -> Any:
    return base.revision


def _open_model(name: str, revision: str | None, store: Address | None) -> Base:
    if not (named := split_model(name, store)):
        model = load(name := lasting_address(name))
    elif revision and not named[1].isdecimal():
        model = load(f"{named[0].name}@{revision.partition('-')[0]}", store)
    else:
        model = load(name, store)
    return Base(name, f"{model.version}-{model.manifest.digest[:16]}", model)


def _open_transformer(name: str, revision: str | None, threads: int) -> Base:
    files = find_transformer(name, revision)
    return Base(files.label, files.revision or files.digest, threads=threads)


def open_base(settings: Settings, store: Address | None, threads: int = 0) -> Base | None:
    """Find the base that the settings name, at their revision if they have one."""
    name, revision = settings.base, settings.base_revision
    if not name:
        return None
    try:
        is_transformer = names_transformer(name)
        base = _open_transformer(name, revision, threads) if is_transformer else _open_model(name, revision, store)
    except InputError as error:
        raise InputError(f"Cannot use the base {redact(name)}: {error}" + (f" {_REPIN}" if revision else "")) from None
    is_on_hub = is_transformer and not Path(base.name).is_dir()  # where a revision may also be a branch or a tag
    if revision and revision != base.revision and not is_on_hub:
        raise InputError(f"The base {name} has changed since it was pinned at {revision}. Restore it. {_REPIN}")
    return base
