"""Say, in sentences for the user, what a deletion leaves behind."""

from collections.abc import Iterable, Iterator

from lexloom.errors import is_io_error
from lexloom.storage.place import Place
from lexloom.storage.removal import Removal


def others_files(removals: Iterable[Removal]) -> Iterator[str]:
    for removal in removals:
        if removal.others:
            yield f"{removal.place} still holds files that lexloom did not write, such as {min(removal.others)}."


def old_objects(places: Iterable[Place]) -> list[str]:
    """A bucket can keep every object that was deleted from it."""
    sentences = (_old_objects(place) for place in places if not place.local)
    return [sentence for sentence in sentences if sentence]


def _old_objects(place: Place) -> str | None:
    advice = "Delete them with the service's own tools, or expire them with a lifecycle rule."
    if "s3" in place.fs.protocol:
        try:
            versioning = place.fs.call_s3("get_bucket_versioning", Bucket=place.fs.split_path(place.path)[0])
        except Exception as error:
            if not is_io_error(error):
                raise
        else:
            # The status is absent only if versioning was never on. A suspended bucket keeps what it had.
            if "Status" not in versioning:
                return None
            return f"The bucket of {place} keeps old versions of the deleted objects. {advice}"
    return f"The service of {place} may keep old versions of the deleted objects. {advice}"


def copies_elsewhere(name: str) -> str:
    return (
        f"Search indexes, exports, backups and other machines' downloads of {name}'s older versions are out of reach. "
        "Rebuild or delete them."
    )
