"""Hand a schedule's settings to its runs in a private file, because Prefect stores a deployment's parameters."""

import os
from pathlib import Path
from typing import Any

import tomli_w

from lexloom._utils.database_urls import database_kind, may_hold_password
from lexloom._utils.redaction import redact
from lexloom.errors import InputError
from lexloom.settings import Settings
from lexloom.settings.given import flatten, given_values
from lexloom.settings.sections import SET_KINDS
from lexloom.settings.steps import STEP_KEYS
from lexloom.storage.cache import digest_of
from lexloom.storage.place import draft_folder, lasting_address
from lexloom.storage.private_lists import PRIVATE


def lasting_corpus(address: str) -> str:
    """A corpus is one of the parameters, so its address must hold no secret."""
    if database_kind(address) not in (None, "sqlite") and may_hold_password(address):
        raise InputError(
            f"Prefect would store the password of {redact(address)}. Leave it out of the URL, and set PGPASSWORD "
            "where the schedule runs."
        )
    return lasting_address(address)


def _lasting_source(path: str) -> str:
    """The file is private, so a source's URL may keep its login."""
    return path if "://" in path and database_kind(path) != "sqlite" else lasting_address(path)


def lasting_values(values: dict[str, Any], settings: Settings) -> dict[str, Any]:
    """Give the settings as TOML can hold them, with absolute paths, because scheduled runs start in another folder."""
    lasting = given_values(values)
    for key, checked in flatten(settings.model_dump()):
        given = lasting.get(key)
        # A list of words may be given as a file, which each run then reads anew.
        if isinstance(checked, tuple) and isinstance(given, str) and Path(given).expanduser().is_file():
            lasting[key] = lasting_address(given)
    sets = settings.evaluate.model_dump(mode="json", include=set(SET_KINDS))
    lasting |= {key: paths for key, paths in flatten({"evaluate": sets}) if key in lasting}
    lasting |= {key: [step.reference for step in lasting[key]] for key in STEP_KEYS if key in lasting}
    if "sources" in lasting:
        pairs = zip(lasting["sources"], settings.sources, strict=True)
        lasting["sources"] = [given | {"path": _lasting_source(source.path)} for given, source in pairs]
    return lasting


def write_values(values: dict[str, Any], local_work: Path, name: str, store: str) -> Path:
    """Write a file that only its owner can read. A restart reuses its path, since waiting runs still name it."""
    file = local_work / PRIVATE / name / f"schedule-{digest_of(store)[:8]}.toml"
    with draft_folder(file.parent) as folder:
        with open(draft := folder / file.name, "xb", opener=lambda path, flags: os.open(path, flags, 0o600)) as out:
            tomli_w.dump(values, out)
        draft.replace(file)
    return file
