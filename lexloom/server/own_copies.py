"""Open a version or an index from a copy that nothing else can write to.

Their arrays are mapped into memory, so a file that is overwritten in place would change the answers or kill the
process. Each copy is deleted as soon as it is open. Its mapped files then last until they are dropped, and no longer.
"""

import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from lexloom.errors import LexloomError
from lexloom.model.conec import open_version
from lexloom.model.embeddings import Embeddings
from lexloom.search import files
from lexloom.search.index import Index, read_about
from lexloom.storage.place import Address, Place, to_json
from lexloom.storage.versions import check_whole, read_manifest


@contextmanager
def _copied(folder: Path, names: Iterable[str]) -> Iterator[Path]:
    with TemporaryDirectory(prefix="lexloom-") as copy:
        for name in names:
            with suppress(FileNotFoundError):  # The check of the copy names the file.
                shutil.copyfile(folder / name, Path(copy, Path(name).name))
        yield Path(copy)


def _warm(model: Embeddings) -> Embeddings:
    """Read every table now, while the folder is there, and so that no request waits for one.

    A version that cannot encode fails here, and so is never served.
    """
    found = model.tokenizer.encode_texts([f"{model.words[0]} unseenish 苹果"])
    model.pool(found, "weighted")
    model.projection(1)
    model.nearest(model.pool(found)[0], phrases=True)
    return model


def own_model(model: Embeddings) -> Embeddings:
    """The copy is checked, since the folder may have changed while it was being copied."""
    stored = read_manifest(original := Place.at(model.folder))
    if stored is None or stored["digest"] != model.manifest.digest:
        raise LexloomError(f"{model.label} was replaced while it was being loaded. Try again.")
    with _copied(model.folder, model.manifest.own_files) as copy:
        check_whole(Place.at(copy), stored, shown=original)
        return _warm(open_version(copy, model.manifest))


def own_index(folder: Path, store: Address | None, served: Embeddings) -> Index:
    """An index that was built by the `served` version shares its copy."""
    about = read_about(folder := folder.expanduser())
    with _copied(folder, about["files"]) as copy:
        # The files of two indexes can have the same sizes. One from an earlier release has no checksums.
        if "checksums" in about and about["checksums"] != files.checksums(copy):
            raise LexloomError(f"The index {folder} does not match its checksums. Copy or build it again.")
        (copy / files.ABOUT).write_bytes(to_json(about))
        index = Index(copy, store)
    index.folder = folder
    if isinstance(encoder := index.encoder, Embeddings):
        index.encoder = served if encoder.manifest.digest == served.manifest.digest else own_model(encoder)
    return index
