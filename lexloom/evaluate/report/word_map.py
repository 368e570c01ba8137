"""Some words and their neighbours, laid out on a plane."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from rich.cells import cell_len

from lexloom._utils.arrays import Floats, filled_rows, unit_rows
from lexloom.evaluate.report.pages import render
from lexloom.model.embeddings import Embeddings

NEIGHBOURS, LONGEST = 6, 24
WIDTH, HEIGHT, MARGIN = 760, 460, 50  # in points
FONT, LINE = 9.5, 12.5
COLOURS = "#2563a8", "#c2570c", "#1a7f37", "#a21caf", "#0e7490", "#b91c1c", "#6d5bd0", "#7c5e10"
PERPLEXITY, STEPS, EARLY_STEPS = 20, 400, 100


def _affinities(vectors: Floats) -> Floats:
    """Return t-SNE's joint probabilities. Bisection finds the bandwidth that gives each word the wanted perplexity."""
    unit = unit_rows(vectors)
    distances = 1 - unit @ unit.T + 1e6 * np.eye(len(vectors))
    distances -= distances.min(axis=1, keepdims=True)
    wanted, log_sharpness = np.log(min(PERPLEXITY, len(vectors) / 3)), np.zeros((len(vectors), 1))
    for step in 8 * 0.5 ** np.arange(20):
        chances = np.exp(-np.exp(log_sharpness) * distances)
        chances /= chances.sum(axis=1, keepdims=True)
        log_sharpness += step * np.sign(-(chances * np.log(chances + 1e-30)).sum(axis=1, keepdims=True) - wanted)
    result: Floats = (chances + chances.T) / (2 * len(vectors))
    return result


def layout(vectors: Floats) -> Floats:
    """Lay the vectors out in the unit square, by exact t-SNE (van der Maaten and Hinton 2008).

    scikit-learn's t-SNE would cost 60 MB to import.
    """
    affinities, points = _affinities(vectors), np.random.default_rng(0).normal(0, 1e-4, (len(vectors), 2))
    velocity = np.zeros_like(points)
    for step in range(STEPS):
        closeness = 1 / (1 + sum(np.square(axis - axis[:, None]) for axis in points.T)) - np.eye(len(points))
        pulls = (affinities * (4 if step < EARLY_STEPS else 1) - closeness / closeness.sum()) * closeness
        velocity = 0.8 * velocity + len(points) / 4 * (pulls @ points - pulls.sum(axis=1, keepdims=True) * points)
        points += velocity
    result: Floats = (points - points.min(axis=0)) / np.ptp(points, axis=0).clip(min=1e-9)
    return result


def _apart(labels: Sequence[str], points: Floats) -> Iterator[tuple[float, float]]:
    """Move each label to the nearest spot where it covers no earlier one."""
    steps = np.mgrid[-12:13, -12:13].reshape(2, -1).T * [LINE, LINE / 2]
    steps, taken = steps[np.argsort(np.hypot(*steps.T), kind="stable")], np.zeros((0, 3))
    for label, point in zip(labels, points, strict=True):
        half = (cell_len(label) * 0.62 + 0.8) * FONT / 2
        tries = (point + steps).clip([half, LINE], [WIDTH - half, HEIGHT - LINE])
        gaps = np.abs(tries[:, None] - taken[:, :2])
        x, y = tries[((gaps[:, :, 0] < taken[:, 2] + half) & (gaps[:, :, 1] < LINE)).any(axis=1).argmin()]
        taken = np.vstack([taken, [x, y, half]])
        yield x, y


def draw(model: Embeddings, centres: Sequence[str]) -> str | None:
    families = {centres[number]: number for number in np.flatnonzero(filled_rows(model.embed(centres))).tolist()}
    for number, nearest in zip(list(families.values()), model.neighbors_of(families, NEIGHBOURS), strict=True):
        families |= {word: number for word, _ in nearest if word not in families}
    if len(families) < 4 or model.dim < 2:
        return None
    points = layout(model.embed(families)) * [WIDTH - 2 * MARGIN, HEIGHT - MARGIN] + [MARGIN, MARGIN / 2]
    texts = [re.sub(r"[\x00-\x1f]", " ", w if len(w) <= LONGEST else w[: LONGEST - 1] + "…") for w in families]
    labels: list[dict[str, Any]] = [
        {"text": text, "x": x, "y": y, "colour": COLOURS[number % len(COLOURS)], "is_centre": word in centres}
        for (word, number), text, (x, y) in zip(families.items(), texts, _apart(texts, points), strict=True)
    ]
    return render("map.html", {"labels": labels, "width": WIDTH, "height": HEIGHT, "font": FONT})
