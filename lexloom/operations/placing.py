"""Which space a new version is in, and what it takes from production to stay there."""

from dataclasses import dataclass, field, replace

from lexloom.errors import InputError
from lexloom.evaluate.gates import NO_PRODUCTION, consumers_gate, space_gate
from lexloom.model.embeddings import Embeddings
from lexloom.operations.runs import Run, RunPlan
from lexloom.tasks.candidates import open_candidate
from lexloom.tasks.preparing import Corpus
from lexloom.tasks.recipes import Learned
from lexloom.tasks.spaces import rotate
from lexloom.tasks.stabilising import stabilise
from lexloom.versions.manifest import Gate


@dataclass(frozen=True)
class Placed:
    model: Embeddings  # to publish
    gates: list[Gate] = field(default_factory=list)


def _both(status: str, reason: str) -> list[Gate]:
    return [Gate(name, "pass" if status == "pass" else "skipped", reason) for name in ("space", "consumers")]


def _own_space(model: Embeddings, why: str) -> Placed:
    return Placed(model, [space_gate(why), Gate("consumers", "skipped", "it is in a space of its own")])


def place_in_space(run: Run, plan: RunPlan, corpus: Corpus, learned: Learned, as_learned: Embeddings) -> Placed:
    """Align the training with production, keep its words in place, and ask whether consumers would still work.

    `as_learned` is the model to publish if it starts a space.
    """
    settings, production, carrying = run.settings, run.in_production, plan.carrying
    if run.request.new_space:
        return Placed(as_learned, _both("pass", "a new space was asked for"))
    if production and plan.refresh.action == "republish":
        held = production.manifest.held and replace(production.manifest.held, changed_words=[])
        same = replace(open_candidate(learned.files, corpus, settings, production).manifest, held=held)
        return Placed(as_learned.with_manifest(same), _both("pass", "it has production's vectors"))
    is_moving = run.target is not None and (production is None or production.space != run.target.space)
    if (peer := run.target if is_moving else production) is None:
        return _own_space(as_learned, run.damage) if run.damage else Placed(as_learned, _both("skipped", NO_PRODUCTION))

    rotated = rotate(corpus.vocabulary, learned.files, peer)
    if obstacle := rotated.facts.obstacle:
        if run.target is not None:
            raise InputError(f"The new version cannot be put in the space of {run.target.label}: {obstacle}.")
        return _own_space(as_learned, obstacle)
    stabilised = stabilise(open_candidate(rotated, corpus, settings, peer), peer, corpus, carrying, run.sets, settings)
    facts = stabilised.facts
    consumers = consumers_gate(facts.losses, facts.losses_before, settings.gates.max_consumer_loss)
    if consumers.status == "fail" and not carrying.holds_words:
        cause = f"rotating it into that of {peer.label} is not enough" if is_moving else plan.refresh.why_unheld
        advice = "If you are only experimenting, or mean to leave the old space, give --new-space"
        return Placed(as_learned, [space_gate(f"{cause}. {advice}"), consumers])

    model = open_candidate(stabilised, corpus, settings, peer)
    model = model.with_manifest(replace(model.manifest, held=facts.held))
    leaving = f"that of {peer.label}" if is_moving and production else run.damage
    return Placed(model, [space_gate(leaving), consumers])
