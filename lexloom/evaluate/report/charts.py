"""Plots as inline SVG. Text stays text, so that the browser finds a font for any script."""

import io
import re
import threading
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from statistics import mean
from typing import TYPE_CHECKING, Any

import numpy as np

from lexloom._utils.arrays import Integers

if TYPE_CHECKING:
    from matplotlib.axes import Axes

BLUE, ORANGE, GREY = "#2563a8", "#c2570c", "#59636e"
_STYLE: Any = {
    "svg.fonttype": "none",
    "text.parse_math": False,
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    **dict.fromkeys(["axes.edgecolor", "axes.labelcolor", "xtick.color", "ytick.color"], GREY),
}
_styling = threading.Lock()  # Matplotlib's settings are global


class Chart:
    axes: "Axes"
    svg: str


@contextmanager
def _drawing(name: str) -> Iterator[Chart]:
    """`name` keeps the ids in the SVG apart from those of the page's other charts."""
    import matplotlib  # slow and large, and an imported model has no chart
    from matplotlib.figure import Figure

    chart, text = Chart(), io.StringIO()
    with _styling, matplotlib.rc_context(), warnings.catch_warnings():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(_STYLE)
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        matplotlib.rcParams["svg.hashsalt"] = name
        figure = Figure((5, 2.9))
        chart.axes = figure.add_axes((0.16, 0.18, 0.81, 0.78))
        yield chart
        figure.savefig(text, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
    chart.svg = re.sub(r'<g id="\w+"', "<g", text.getvalue()[text.getvalue().index("<svg") :])


def _line(name: str, x: Any, y: Any, **labels: str) -> str:
    with _drawing(name) as chart:
        chart.axes.plot(x, y, color=BLUE, marker="o" if len(x) < 25 else None, markersize=3)
        chart.axes.locator_params("x", nbins=5, integer=True)
        chart.axes.set(**labels)
    return chart.svg


def coverage(counts: Integers, tokens: int | None) -> str | None:
    if not tokens:
        return None
    ranks = np.unique(np.geomspace(1, len(counts), 80).round().astype(int))
    shares = (100 * np.cumsum(counts)[ranks - 1] / tokens).clip(max=100)
    return _line("coverage", ranks, shares, xlabel="commonest words", ylabel="% of tokens")


def loss(losses: Sequence[float | None]) -> str | None:
    if not any(losses):
        return None
    return _line("loss", range(1, len(losses) + 1), np.array(losses, float), xlabel="epoch", ylabel="held-out loss")


def singular_values(values: Sequence[float]) -> str | None:
    return _line("values", range(1, len(values) + 1), values, xlabel="dimension", ylabel="value") if values else None


def drift(counts: Sequence[int]) -> str | None:
    if not any(counts):
        return None
    with _drawing("drift") as chart:
        chart.axes.stairs(counts, np.linspace(0, 1, len(counts) + 1), fill=True, color=BLUE)
        chart.axes.set(xlabel="cosine to the version before", ylabel="words")
    return chart.svg


def quality(key: str, qualities: Mapping[Any, Sequence[float]], knee: int | None) -> str | None:
    """Draw a dot for each point of a sweep, and a line through their means."""
    if not qualities:
        return None
    is_numeric = not any(isinstance(value, str) for value in qualities)
    ticks = list(qualities) if is_numeric else list(range(len(qualities)))
    with _drawing(key) as chart:
        axes = chart.axes
        for tick, found in zip(ticks, qualities.values(), strict=True):
            axes.plot([tick] * len(found), found, ".", color=GREY)
        axes.plot(ticks, [mean(found) for found in qualities.values()], "o-" if is_numeric else "o", color=BLUE)
        if is_numeric and 0 < 30 * ticks[0] < ticks[-1]:
            axes.set_xscale("log")
            axes.minorticks_off()
        axes.set_xticks(ticks, [re.sub(r"[\x00-\x1f]", " ", str(value))[:24] for value in qualities])
        axes.set(xlabel=key, ylabel="quality")
        if knee:
            axes.axvline(knee, color=ORANGE, linestyle="--")
            axes.text(knee, 0.04, f" knee: {knee}", color=ORANGE, transform=axes.get_xaxis_transform())
    return chart.svg
