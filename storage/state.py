"""What the work folder knows about a published version. Private, unlike the store."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from lexloom.storage.cache import Ref
from lexloom.storage.place import Place


class State:
    def __init__(self, work: Place, manifest: Mapping[str, Any]) -> None:
        self._place = work / "state" / manifest["name"] / manifest["version"]
        # One work folder may serve several stores, which number their versions alike.
        self._fingerprint = manifest["fingerprint"]

    def remember(self, name: str, ref: Ref) -> None:
        (self._place / f"{name}.json").write_json({"fingerprint": self._fingerprint, "ref": asdict(ref)}, replace=True)

    def recall(self, name: str) -> Ref | None:
        """A stage's output, which may since have left the cache."""
        record = (self._place / f"{name}.json").read_json()
        return Ref(**record["ref"]) if record and record["fingerprint"] == self._fingerprint else None
