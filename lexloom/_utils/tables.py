"""Rows as text, for a terminal or a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterator, Sequence

from rich.cells import cell_len

Row = Sequence[object]
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def _shown(cell: object) -> str:
    return "" if cell is None else f"{cell:.1f}" if isinstance(cell, float) else _CONTROLS.sub(" ", str(cell))


def aligned(rows: Sequence[Row]) -> Iterator[str]:
    """Return the lines of a table, with numbers aligned right and text aligned left."""
    columns = []
    for cells in zip(*rows, strict=True):
        texts, is_numeric = list(map(_shown, cells)), any(isinstance(cell, int | float) for cell in cells)
        width = max(map(cell_len, texts))
        gaps = (" " * (width - cell_len(text)) for text in texts)
        columns.append([gap + text if is_numeric else text + gap for gap, text in zip(gaps, texts, strict=True)])
    return ("  ".join(cells).rstrip() for cells in zip(*columns, strict=True))


def _inert(cell: object) -> object:
    """Escape text that starts like a formula, which a spreadsheet would run."""
    return f"'{cell}" if isinstance(cell, str) and re.match(r"[\t\r\n]|\s*[-=+@＝＋－＠]", cell) else cell


def as_csv(rows: Sequence[Row]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows(map(_inert, row) for row in rows)
    return text.getvalue()
