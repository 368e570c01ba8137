"""A version of the `conec` recipe, which has its own way with context."""

from pathlib import Path

import numpy as np

from lexloom._utils.arrays import Floats, Integers, filled_rows, offsets_of, unit_rows
from lexloom.model.context import Reach, neighbour_sums, sums_by_word
from lexloom.model.embeddings import Embeddings
from lexloom.model.folder import BASE_VECTORS, LENGTHS
from lexloom.model.lookup import Found, Rows
from lexloom.versions.manifest import Manifest


class Conec(Embeddings):
    """Context encoders (Horn 2017): a word is the mean of its contexts' CBOW vectors, in the corpus and at hand."""

    default_share = 0.6

    def _of_trained(self, name: str, places: Integers) -> Floats:
        """Zeros for other words."""
        table = self._array(name)
        is_trained = (places >= 0) & (places < len(table))
        return np.where(is_trained[:, None], table[places * is_trained], 0)

    def _in_context(self, found: Found, tokens: Integers, m: float, pooled: bool) -> Floats:
        base = self._of_trained(BASE_VECTORS, found.places)
        rows = np.hstack([base, filled_rows(base)[:, None]])[tokens]  # the last column sums the weights
        sums = sums_by_word(neighbour_sums(rows, offsets_of([len(tokens)]), Reach(5, 1)), tokens, len(base))
        local = sums[:, :-1] / np.maximum(sums[:, -1:], 1e-9)
        everywhere = found.vectors / self._length * self._of_trained(LENGTHS, found.places)
        return unit_rows(max(m, 1e-9) * everywhere + max(1 - m, 1e-9) * local)[tokens]


def open_version(folder: Path, manifest: Manifest, rows: Rows | None = None) -> Embeddings:
    return (Conec if BASE_VECTORS in manifest.files else Embeddings)(folder, manifest, rows)
