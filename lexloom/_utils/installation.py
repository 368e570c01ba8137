"""Which packages are installed. The light install leaves out most of lexloom's dependencies."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib.util import find_spec

from lexloom.errors import LexloomError

# These packages are installed under one name and imported under another.
_PACKAGES = {"sklearn": "scikit-learn", "Stemmer": "pystemmer", "stdnum": "python-stdnum"}


@cache
def is_installed(module: str) -> bool:
    """Look for a top-level module without importing it."""
    return find_spec(module) is not None


def _is_partial() -> bool:
    """Whether lexloom was installed without some of the packages that it always asks for."""
    from importlib import metadata  # It is slow to import, and is needed only after a failure.

    try:
        for requirement in metadata.requires("lexloom") or []:
            if ";" not in requirement:  # One with a marker may belong to an extra, or to another Python.
                metadata.distribution(re.split(r"[^\w.-]", requirement)[0])
    except metadata.PackageNotFoundError:
        return True
    return False


@contextmanager
def explaining_missing_packages() -> Iterator[None]:
    """Say what to install if a whole package is absent from a partial install. Any other failed import is a bug."""
    try:
        yield
    except ModuleNotFoundError as error:
        module = (error.name or "").partition(".")[0]
        if not module or is_installed(module) or not _is_partial():
            raise
        raise LexloomError(
            f"This needs the package {_PACKAGES.get(module, module.replace('_', '-'))}, and perhaps others that the "
            "light install leaves out. Add it with pip, or run `pip install .` in lexloom's clone for the full install."
        ) from None
