"""Delete the files that lexloom wrote in a folder, and leave any that someone else put there."""

from collections.abc import Collection
from typing import NamedTuple

from lexloom.storage.place import Place

MANIFEST = "manifest.json"
# This is left beside other people's files, so that the folder is not later taken for an unfinished upload.
SPARED = ".lexloom-spared"


class Removal(NamedTuple):
    """A file or folder to delete. If it holds `others`, only the `own` files go."""

    place: Place
    own: Collection[str] = ()
    others: Collection[str] = ()

    @classmethod
    def of(cls, folder: Place, written: Collection[str]) -> "Removal":
        """Plan to delete the manifest and the `written` files, which are named by their paths in the folder."""
        present, own = set(folder.sizes()), {*written, MANIFEST}
        return cls(folder, sorted(present & own), sorted(present - own - {SPARED}))

    def targets(self) -> list[Place]:
        return [self.place / name for name in self.own] if self.others else [self.place]

    def carry_out(self) -> None:
        if self.others:
            (self.place / SPARED).touch()
            # The manifest goes last, since nothing else could tell a second try which files are lexloom's.
            for name in sorted(self.own, key=lambda name: name == MANIFEST):
                (self.place / name).remove()
            return
        if MANIFEST in self.own:
            (self.place / MANIFEST).remove()  # first, so that readers never see half of the folder
        self.place.remove()
