"""A version's report and model card, and a sweep's page.

They travel with the version, so they quote no corpus text, and name no word that the version lacks and its
owner did not list.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path, PurePath
from typing import Any

from lexloom.corpus.accounts import SourceAccount
from lexloom.corpus.filtering import OWN
from lexloom.evaluate.comparison import describe_drift
from lexloom.evaluate.report import charts, word_map
from lexloom.evaluate.report.pages import render
from lexloom.evaluate.scores import COVERAGE, HALVES, RANK
from lexloom.evaluate.spot_checks import some_words, spot_checks, warnings_of
from lexloom.evaluate.standard import is_chinese
from lexloom.evaluate.sweeps import Point, curve, sweep_rows
from lexloom.evaluate.wording import by_importance, meaning_of, noticeably_moved, unscored_sets
from lexloom.model.differences import changed_settings, unusual_settings
from lexloom.model.embeddings import Embeddings
from lexloom.model.folder import CARD, REPORT
from lexloom.settings import Settings
from lexloom.settings.given import flatten
from lexloom.settings.sections import SET_KINDS
from lexloom.versions.manifest import Manifest

MOVED_WORDS, MAPPED_PROBES = 8, 14


def gather_findings(
    model: Embeddings,
    production: Embeddings | None,
    probes: Sequence[str],
    opposites: Sequence[tuple[str, str]],
    curves: Mapping[str, Any],
) -> dict[str, Any]:
    """All that the report needs of the vectors, as JSON."""
    usual, drift = some_words(model), None
    if production:
        drift = describe_drift(production, model, MOVED_WORDS)
        drift["words"] = {kind: len(words) for kind, words in drift["words"].items()}  # lost ones may be private
    return {
        "checks": spot_checks(model, probes, opposites),
        "drift": drift,
        "is_chinese": is_chinese(model.vocabulary),
        "charts": {
            "coverage": charts.coverage(model.vocabulary["count"].to_numpy(), model.manifest.tokens),
            "loss": charts.loss(curves.get("held_out_loss", [])),
            "singular_values": charts.singular_values(curves.get("singular_values", [])),
            "map": word_map.draw(model, list(dict.fromkeys([*probes, *usual]))[:MAPPED_PROBES]),
            "drift": charts.drift(drift["cosine_counts"]) if drift else None,
        },
    }


def _source_shares(sources: Sequence[SourceAccount]) -> list[tuple[SourceAccount, float]]:
    """Give each source with its share of the training. A lone source with no weight would only repeat the totals."""
    if [source.weight for source in sources] == [1]:
        return []
    total = sum(source.weight * source.tokens for source in sources) or 1
    return [(source, source.weight * source.tokens / total) for source in sources]


def write_documents(manifest: Manifest, findings: Mapping[str, Any], folder: Path) -> dict[str, Path]:
    scores, settings = manifest.metrics, manifest.settings
    paths = {kind: settings["evaluate"].get(kind, []) for kind in SET_KINDS}  # an older version lacks some kinds
    sets = {f"evaluate.{kind}": [PurePath(each["path"]).name for each in listed] for kind, listed in paths.items()}
    facts = {
        **vars(manifest),
        **findings,
        "label": manifest.label,
        "scores": {name: score for name, score in scores.items() if name not in HALVES and score.value is not None},
        "unscored": unscored_sets(scores),
        "meaning_of": meaning_of,
        "noticeably_moved": noticeably_moved,
        "gate_rows": by_importance(manifest.gates),
        "has_own_sets": any(paths.values()),
        "has_baselines": any(score.baselines for score in scores.values()),
        "before": findings.get("scores_before", {}),
        "coverage": scores.get(COVERAGE),
        "failed": manifest.failed_gates,
        "warnings": list(warnings_of(scores, manifest.checks, manifest.learned_metrics)),
        "all_settings": dict(flatten(settings)) | sets,
        "changed": changed_settings(Settings().published(), settings),
        "unusual": unusual_settings(settings),
        "source_shares": [] if manifest.imported else _source_shares(manifest.sources),
        "RANK": RANK,
        "OWN_FILTER": OWN,
    }
    for name in REPORT, CARD:
        (folder / name).write_bytes(render(name, facts).encode(errors="replace"))
    return {name: folder / name for name in (REPORT, CARD)}


def sweep_page(points: Sequence[Point], metrics: Sequence[str], knee: int | None) -> str:
    plots = {key: charts.quality(key, curve(points, key), knee if key == "dim" else None) for key in points[0].values}
    return render("sweep.html", {"rows": sweep_rows(points), "metrics": metrics, "knee": knee, "plots": plots})
