"""A team's own gates."""

from collections.abc import Sequence

import numpy as np

from lexloom._utils.redaction import redact
from lexloom.model.embeddings import Embeddings
from lexloom.settings.steps import Step
from lexloom.versions.manifest import Gate


def _judge(step: Step, model: Embeddings, production: Embeddings | None) -> Gate:
    """A gate that breaks or gives no answer has not passed the version, and the training is not lost by it."""
    try:
        answer = step.function(model, production)
    except Exception as error:
        return Gate(step.name, "fail", redact(f"it failed with {type(error).__name__}: {error}"))
    passes, reason = answer if isinstance(answer, tuple) and len(answer) == 2 else (answer, f"it returned {answer}")
    if not isinstance(passes, bool | np.bool_):
        return Gate(step.name, "fail", "it must return True or False, or one of those and a reason")
    return Gate(step.name, "pass" if passes else "fail", str(reason))


def own_gates(steps: Sequence[Step], model: Embeddings, production: Embeddings | None) -> list[Gate]:
    return [_judge(step, model, production) for step in steps]
