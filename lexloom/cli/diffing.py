"""`lexloom diff`"""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument

from lexloom.cli.options import AsJson, HowMany, Model, Store, print_json
from lexloom.errors import InputError

if TYPE_CHECKING:
    from lexloom.model.embeddings import Embeddings
    from lexloom.versions.manifest import Manifest


def _changed_meanings(old: "Embeddings", new: "Embeddings", store: str | None) -> list[str]:
    """Each version lists its own, so this follows them back toward `old`, as far as they are still in the store."""
    from lexloom.storage.registry import Registry
    from lexloom.versions.catalog import manifest_of

    words: list[str] = []
    manifest: Manifest | None = new.manifest
    while manifest and manifest.version > old.version and (manifest.name, manifest.space) == (old.name, old.space):
        words += manifest.held.changed_words if manifest.held else []
        manifest = manifest_of(Registry(store, new.name), manifest.compared_with)
    return [word for word in dict.fromkeys(words) if word in old and word in new]


def _differences(old: "Embeddings", new: "Embeddings", most: int, store: str | None) -> dict[str, Any]:
    from lexloom.corpus.columns import read_table
    from lexloom.evaluate.comparison import describe_drift
    from lexloom.model.differences import changed_files, changed_settings
    from lexloom.model.folder import SOURCES
    from lexloom.versions.catalog import inherited_settings

    digests = (dict(read_table(model.folder / SOURCES, ["file", "digest"]).rows()) for model in (old, new))
    before = {name: score.value for name, score in old.manifest.metrics.items()}
    return {
        "old": old.label,
        "new": new.label,
        "same_space": old.space == new.space,
        "files": changed_files(*digests),
        "settings": changed_settings(inherited_settings(old.manifest), inherited_settings(new.manifest)),
        "scores": {name: [before.get(name), score.value] for name, score in new.manifest.metrics.items()},
        "changed_meanings": _changed_meanings(old, new, store),
        **describe_drift(old, new, most),
    }


def _lines(found: dict[str, Any]) -> Iterator[str]:
    from lexloom._utils.tables import aligned
    from lexloom.evaluate.wording import noticeably_moved
    from lexloom.tasks.corpus_summary import some

    yield f"{found['old']} → {found['new']}" + ("" if found["same_space"] else ", which is in another space")
    for kind, names in found["files"].items():
        if names:
            yield f"  {kind:<9}{some(name if isinstance(name, str) else ' → '.join(name) for name in names)}"
    yield from (f"  setting  {key}: {old} → {new}" for key, (old, new) in found["settings"].items())
    yield from (f"  {kind:<9}{len(words):,} words: {some(words)}" for kind, words in found["words"].items() if words)
    for name, (old, new) in found["scores"].items():
        if old is not None and new is not None:
            yield f"  score    {name}: {old:.1f} → {new:.1f}"
    if found["mean_cosine"] is not None:
        cosine = f"{found['mean_cosine']:.3f}" + ("" if found["same_space"] else " once they are rotated")
        yield f"  drift    frequent words' old and new vectors have a mean cosine of {cosine}; 1 is no change"
    if found["neighbor_overlap"] is not None:
        yield f"  drift    frequent words keep {found['neighbor_overlap']:.0%} of their ten nearest neighbours"
    if found["changed_meanings"]:
        yield f"  meaning  changed for {', '.join(found['changed_meanings'])}"
    if moved := noticeably_moved(found["moved"]):
        header = ["moved most", "cosine", "nearest before", "nearest now"]
        rows = [[w["word"], f"{w['cosine']:.2f}", some(w["before"]), some(w["after"])] for w in moved]
        yield from ["", *aligned([header, *rows])]
    elif found["moved"]:
        yield "  drift    no frequent word has moved noticeably"


def diff(
    model: Model,
    other: Annotated[str | None, Argument(metavar="NEWER", help="The version to compare MODEL with.")] = None,
    k: HowMany = 10,
    store: Store = None,
    as_json: AsJson = False,
) -> None:
    """Show what changed between two versions.

    Given one version, it compares that with the one that was in production when it was made.
    """
    from lexloom.loading import load

    new = load(other or model, store)
    if not other and new.manifest.compared_with is None:
        raise InputError(f"{new.label} had no version before it in production. Name two versions.")
    found = _differences(load(model if other else f"{new.name}@{new.manifest.compared_with}", store), new, k, store)
    print_json(found) if as_json else print(*_lines(found), sep="\n")
