"""Write the deployment files to a folder, with all that building the image there needs."""

import base64
import hashlib
import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from importlib import metadata
from pathlib import Path

from lexloom.errors import InputError, LexloomError

PACKAGE = Path(__file__).parents[1]
FILES = "Dockerfile", "compose.yaml", "lexloom.toml", "prefect.yaml"
_CODE = ".py", ".jinja", ".typed"
# In the repository, the image is built from the folder above these files. Elsewhere it is built from their own.
_RELOCATIONS = {"context: ..": "context: .", "deploy/Dockerfile": "Dockerfile", "the repository's root": "this folder"}


def _package_files() -> Iterator[Path]:
    yield from (PACKAGE / "deploy" / name for name in FILES)
    yield from sorted(file for file in PACKAGE.rglob("*", recurse_symlinks=True) if file.suffix in _CODE)


def _record(name: str, data: bytes) -> str:
    return f"{name},sha256={base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip('=')},{len(data)}\n"


def _wheel(installed: metadata.Distribution) -> bytes:
    """Pack the installed lexloom again. No index has it, and the file that it was installed from may be gone."""
    info = f"lexloom-{installed.version}.dist-info"
    files = {file.relative_to(PACKAGE.parent).as_posix(): file.read_bytes() for file in _package_files()}
    for name in "METADATA", "entry_points.txt", "licenses/LICENSE":
        if text := installed.read_text(name) or (name == "METADATA" and installed.read_text("PKG-INFO")):
            files[f"{info}/{name}"] = text.encode()
    files[f"{info}/WHEEL"] = b"Wheel-Version: 1.0\nGenerator: lexloom\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
    files[f"{info}/RECORD"] = "".join([*map(_record, files, files.values()), f"{info}/RECORD,,\n"]).encode()
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return packed.getvalue()


def _pins(installed: metadata.Distribution) -> Iterator[str]:
    """Give the image the versions of lexloom's own dependencies that are installed here."""
    yield "# The versions that were installed beside lexloom when this file was written.\n"
    for name in sorted({re.split(r"[^\w.-]", line)[0] for line in installed.requires or [] if "extra ==" not in line}):
        with suppress(metadata.PackageNotFoundError):
            yield f"{name}=={metadata.version(name).partition('+')[0]}\n"


def _relocated(name: str) -> bytes:
    text = (PACKAGE / "deploy" / name).read_text(encoding="utf-8")
    for old, new in _RELOCATIONS.items():
        text = text.replace(old, new)
    return text.encode()


def write_deployment_files(folder: Path) -> list[str]:
    """Write nothing if any of the files exists, since old and new ones may not fit together."""
    if not (PACKAGE / "deploy").is_dir():
        raise LexloomError("This checkout has no symbolic links. Use its folder deploy, or install lexloom's wheel.")
    installed = metadata.distribution("lexloom")
    wheel = f"lexloom-{installed.version}-py3-none-any.whl"
    files = {name: _relocated(name) for name in FILES}
    files |= {wheel: _wheel(installed), "requirements.lock": "".join(_pins(installed)).encode()}
    files[".dockerignore"] = f"*\n!{wheel}\n!requirements.lock\n".encode()  # It keeps secrets out of the image.
    if taken := [name for name in files if (folder / name).exists(follow_symlinks=False)]:
        raise InputError(f"{folder} already has {', '.join(taken)}, so nothing was written. Give another folder.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the folder {folder}: {error.strerror}. Give another.") from None
    for name, data in files.items():
        with (folder / name).open("xb") as file:
            file.write(data)
    return list(files)
