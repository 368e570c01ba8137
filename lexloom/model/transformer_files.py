"""Find a transformer's files, on disk or on Hugging Face. Nothing here needs PyTorch."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from lexloom.errors import InputError
from lexloom.model.folder import VECTORS, WORDS
from lexloom.storage.place import Address

NEEDS_EXTRA = '{} would be a transformer. Install lexloom with its extra "transformer".'
ONNX_FILES = "onnx/model.onnx", "model.onnx"
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")
# A config.json is no mark, since a corpus's folder may have one and bear its model's name.
_MARKS = "modules.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"
_DECISIVE = "*.safetensors", "*config*.json", "modules.json", "tokenizer.json", "vocab.*", "merges.txt", "*.model"
_WANTED = "*.json", "*.safetensors", "*.txt", "*.model", "README.md"  # which leaves out code and pickles


class TransformerFiles(NamedTuple):
    label: str
    revision: str | None  # the commit of a name on Hugging Face, and for an ONNX export `+` and its original's
    named: Path  # the folder that the name stands for
    folder: Path  # the one to load, which for an ONNX export is that of its original

    @property
    def digest(self) -> str:
        """Hash the weights, the tokeniser and the settings, which together decide the vectors."""
        files = {file for pattern in _DECISIVE for file in self.folder.rglob(pattern) if file.is_file()}
        return digest_of_files(sorted(files))[:16]


def digest_of_files(files: list[Path]) -> str:
    import xxhash

    digest = xxhash.xxh3_64()
    for file in files:
        with file.open("rb") as stream:
            while block := stream.read(1 << 20):
                digest.update(block)
    return digest.hexdigest()


def read_config(file: Path) -> Any:
    try:
        return json.loads(file.read_bytes()) if file.exists() else {}
    except ValueError as error:
        raise InputError(f"{file} is not valid JSON ({error}). Restore it.") from None


def names_transformer(model: Address) -> bool:
    """Tell a transformer's name or folder from a lexloom model's."""
    if Path(model, WORDS).expanduser().exists() and Path(model, VECTORS).expanduser().exists():
        return False  # A version's folder may hold a model2vec export too.
    is_on_hub = _HUB_NAME.fullmatch(os.fspath(model)) and not Path(model).parent.exists()
    return bool(is_on_hub) or any(Path(model, mark).expanduser().exists() for mark in _MARKS)


@contextmanager
def _asking_hub(name: str) -> Iterator[None]:
    try:
        yield
    except ImportError:
        raise InputError(NEEDS_EXTRA.format(name)) from None
    except Exception as error:  # Its HTTP client and its cache each have their own.
        problem = str(error).strip().partition("\n")[0]
        raise InputError(f"{name} is no folder here, and Hugging Face does not give it ({problem}).") from None


def _download(name: str, revision: str | None) -> Path:
    with _asking_hub(name):
        from huggingface_hub import snapshot_download

        return Path(snapshot_download(name, revision=revision, allow_patterns=list(_WANTED)))


def _is_export(name: str, commit: str) -> bool:
    """A model that has weights of its own beside an ONNX file was trained from its parent, and not exported."""
    with _asking_hub(name):
        from huggingface_hub import file_exists

        has = partial(file_exists, name, revision=commit)
        return any(map(has, ONNX_FILES)) and not has("pytorch_model.bin")


def _original(name: str, folder: Path) -> str | None:
    """Name the model that an ONNX export was made from. Any other model's parent is a different model."""
    from huggingface_hub.repocard import metadata_load

    card = (metadata_load(folder / "README.md") if (folder / "README.md").exists() else None) or {}
    if card.get("library_name") != "transformers.js" and not _is_export(name, folder.name):
        return None
    parents = card.get("base_model") or []
    names = (
        read_config(folder / "config.json").get("_name_or_path"),
        *([parents] if isinstance(parents, str) else parents),
    )
    return next((each for each in names if each and each != name and _HUB_NAME.fullmatch(each)), None)


def _has_weights(folder: Path) -> bool:
    return any(folder.rglob("*.safetensors"))


def _check_safe(name: str, folder: Path) -> None:
    if not _has_weights(folder):
        raise InputError(
            f"{name} has no weights in safetensors, and lexloom runs neither ONNX files nor pickles. "
            "Give the sentence-transformers model that it was made from, saved with safetensors."
        )
    for module in read_config(folder / "modules.json"):
        if not module["type"].startswith("sentence_transformers."):
            raise InputError(f"{name} needs code of its own ({module['type']}), which lexloom does not run.")
    for pickle in folder.rglob("pytorch_model*.bin"):
        if not any(pickle.parent.glob("model*.safetensors")):
            raise InputError(f"{pickle} is a pickle, which lexloom does not load. Save the model with safetensors.")


def find_transformer(name: str | Path, revision: str | None = None) -> TransformerFiles:
    if (local := Path(name).expanduser().absolute()).is_dir():
        files = TransformerFiles(str(local), None, local, local)
    else:
        own, _, of_original = (revision or "").partition("+")
        named = _download(str(name), own or None)
        if original := None if _has_weights(named) else _original(str(name), named):
            folder = _download(original, of_original or None)
            files = TransformerFiles(str(name), f"{named.name}+{folder.name}", named, folder)
        else:
            files = TransformerFiles(str(name), named.name, named, named)
    _check_safe(str(name), files.folder)
    return files
