"""Commands that look at a published model."""

import json
from typing import Annotated

from typer import Argument, Option

from lexloom.cli.options import AsJson, Model, Store


def neighbors(
    model: Model,
    words: Annotated[list[str], Argument(metavar="WORD...")],
    k: Annotated[int, Option("-k", "--k", min=1, help="How many for each word.")] = 10,
    store: Store = None,
    as_json: AsJson = False,
) -> None:
    """List the nearest words, with their cosines."""
    from lexloom.loading import load

    embeddings = load(model, store)
    found = [(word, word in embeddings, embeddings.neighbors(word, k)) for word in words]
    if as_json:
        rows = [
            {"word": word, "known": known, "neighbors": [{"word": w, "cosine": cosine} for w, cosine in nearest]}
            for word, known, nearest in found
        ]
        print(json.dumps(rows, indent=2, ensure_ascii=False))
        return
    for word, known, nearest in found:
        print(
            word
            if known
            else f"{word} (not in the vocabulary{': by its form' if nearest else ', nor is any part of it'})"
        )
        for other, cosine in nearest:
            print(f"  {cosine:.3f}  {other}")
