"""Commands that look at a published model."""

from typing import Annotated

from typer import Argument, Option

from lexloom.cli.options import AsJson, HowMany, Model, Store, Work, print_json


def neighbors(
    model: Model,
    words: Annotated[list[str], Argument(metavar="WORD...")],
    context: Annotated[str | None, Option(help="Choose the word's sense by this sentence, in which it stands.")] = None,
    k: HowMany = 10,
    phrases: Annotated[
        bool | None, Option("--phrases/--no-phrases", help="List phrases too. Unset: only for a query that is one.")
    ] = None,
    store: Store = None,
    as_json: AsJson = False,
) -> None:
    """List the words nearest to a word or phrase."""
    from lexloom.loading import load

    embeddings = load(model, store)
    near = (
        embeddings.neighbors_of(words, k, phrases)
        if context is None
        else [embeddings.neighbors(w, k, context, phrases) for w in words]
    )
    is_known = embeddings.places(words) >= 0
    found = list(zip(words, is_known.tolist(), embeddings.is_phrase(words).tolist(), near, strict=True))
    if as_json:
        rows = [
            {
                "word": word,
                "known": known,
                "phrase": phrase,
                "neighbors": [{"word": w, "cosine": c} for w, c in nearest],
            }
            for word, known, phrase, nearest in found
        ]
        print_json(rows)
        return
    for word, known, phrase, nearest in found:
        remark = f" (not in the vocabulary{': inferred' if nearest else ', nor is any part of it'})"
        print(word if known or phrase else word + remark)
        for other, cosine in nearest:
            print(f"  {cosine:.3f}  {other}")


def collocates(
    model: Model,
    word: Annotated[str, Argument(metavar="WORD")],
    k: HowMany = 20,
    store: Store = None,
    work: Work = None,
    as_json: AsJson = False,
) -> None:
    """List the words that typically occur near a word.

    They are ranked by positive pointwise mutual information (PPMI), from the counts in the work folder.
    """
    from lexloom.loading import load
    from lexloom.operations.collocates import collocates

    found = collocates(load(model, store), word, k, work)
    if as_json:
        print_json([dict(zip(("word", "ppmi", "weight"), row, strict=True)) for row in found])
    else:
        print("   PPMI    weight  context", *(f"{ppmi:7.2f} {weight:9.2f}  {w}" for w, ppmi, weight in found), sep="\n")
