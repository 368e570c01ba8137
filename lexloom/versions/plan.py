"""Whether a refresh continues from production, or why it trains from scratch."""

from dataclasses import dataclass

from lexloom.corpus.columns import read_table
from lexloom.corpus.tokens import SEGMENT_HASHES, tokens_changed
from lexloom.model.differences import changed_settings
from lexloom.model.embeddings import Embeddings
from lexloom.settings import Settings
from lexloom.storage.cache import Cache, Ref
from lexloom.tasks import learning

TRAINING_SETTINGS = "recipe", "dim", "seed", "text.", "vocabulary.", "count.", "train."
# These only add or remove words, which a refresh does anyway.
WORD_LISTS = "text.dictionary", "text.protected_terms", "vocabulary.keep", "vocabulary.block"
TRAINER = [learning.train.version, learning.factorize.version]


@dataclass(frozen=True)
class Plan:
    why_cold: str | None = None
    state: Ref | None = None  # to continue from
    added: int = 0  # tokens since that state
    change: float = 0  # since the last full training, as a share of the tokens that it had
    full_tokens: int | None = None


def plan_refresh(
    cache: Cache, production: Embeddings | None, state: Ref | None, index: Ref, settings: Settings
) -> Plan:
    if production is None:
        return Plan("nothing is in production yet")
    if state is None or state.facts["trainer"] != TRAINER:
        return Plan(f"the work folder has no state of {production.label} that this release can continue from")
    changed = changed_settings(production.manifest["settings"], settings.published())
    if keys := [key for key in changed if key.startswith(TRAINING_SETTINGS) and key not in WORD_LISTS]:
        return Plan(f"a training setting changed: {', '.join(keys)}")
    old, new = (read_table(cache.fetch(ref / SEGMENT_HASHES)) for ref in (state / "index", index))
    added, removed = tokens_changed(old, new)
    change = state.facts["change"] + (added + removed) / state.facts["full_tokens"]
    if change > settings.refresh.max_change:
        limit = f"refresh.max_change is {settings.refresh.max_change}"
        return Plan(f"{change:.0%} of the text has changed since the last full training, and {limit}")
    return Plan(None, state, added, change, state.facts["full_tokens"])
