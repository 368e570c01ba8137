"""Some words and their neighbours, laid out on a plane."""

import re
from collections.abc import Iterator, Sequence

import numpy as np
from rich.cells import cell_len
from sklearn.manifold import TSNE

from lexloom.arrays import Floats, unit_rows
from lexloom.evaluate.report.charts import drawing
from lexloom.model.embeddings import Embeddings

NEIGHBOURS, LONGEST = 6, 24
WIDTH, HEIGHT, MARGIN = 760, 460, 50  # in points
FONT, LINE = 9.5, 12.5
COLOURS = "#2563a8", "#c2570c", "#1a7f37", "#a21caf", "#0e7490", "#b91c1c", "#6d5bd0", "#7c5e10"


def _layout(vectors: Floats) -> Floats:
    """In the unit square, by t-SNE."""
    start = np.random.default_rng(0).normal(0, 1e-4, (len(vectors), 2))
    method = TSNE(perplexity=min(20, len(vectors) / 3), init=start, method="exact", max_iter=400, random_state=0)
    places = method.fit_transform(unit_rows(vectors))
    result: Floats = (places - places.min(axis=0)) / np.ptp(places, axis=0).clip(min=1e-9)
    return result


def _apart(labels: Sequence[str], places: Floats) -> Iterator[tuple[float, float]]:
    """Move each label to the nearest place where it covers no earlier one."""
    steps = np.mgrid[-12:13, -12:13].reshape(2, -1).T * [LINE, LINE / 2]
    steps, taken = steps[np.argsort(np.hypot(*steps.T), kind="stable")], np.zeros((0, 3))
    for label, place in zip(labels, places, strict=True):
        half = (cell_len(label) * 0.62 + 0.8) * FONT / 2
        tries = (place + steps).clip([half, LINE], [WIDTH - half, HEIGHT - LINE])
        gaps = np.abs(tries[:, None] - taken[:, :2])
        x, y = tries[((gaps[:, :, 0] < taken[:, 2] + half) & (gaps[:, :, 1] < LINE)).any(axis=1).argmin()]
        taken = np.vstack([taken, [x, y, half]])
        yield x, y


def draw(model: Embeddings, centres: Sequence[str]) -> str | None:
    families = {word: number for number, word in enumerate(centres) if model.embed(word).any()}
    for centre, number in list(families.items()):
        families |= {word: number for word, _ in model.neighbors(centre, NEIGHBOURS) if word not in families}
    if len(families) < 4 or model.dim < 2:
        return None
    places = _layout(model.embed(families)) * [WIDTH - 2 * MARGIN, HEIGHT - MARGIN] + [MARGIN, MARGIN / 2]
    labels = [
        re.sub(r"[\x00-\x1f]", " ", word if len(word) <= LONGEST else word[: LONGEST - 1] + "…") for word in families
    ]
    with drawing("map", (WIDTH / 72, HEIGHT / 72), (0, 0, 1, 1)) as chart:
        chart.axes.set(xlim=(0, WIDTH), ylim=(0, HEIGHT))
        chart.axes.set_axis_off()
        for (word, number), label, (x, y) in zip(families.items(), labels, _apart(labels, places), strict=True):
            colour, weight = COLOURS[number % len(COLOURS)], "bold" if word in centres else "normal"
            chart.axes.text(x, y, label, color=colour, weight=weight, size=FONT, ha="center", va="baseline")
    return chart.svg
