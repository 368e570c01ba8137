"""`make demo` on a Python that gensim has no wheel for."""

import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.specifiers import SpecifierSet

ROOT = Path(__file__).parents[2]
PYTHON_3_14 = f"""#!/bin/sh
exec "{sys.executable}" -c "import sys; sys.version_info = (3, 14, 0); $2"
"""


@pytest.mark.parametrize(("python", "advice"), [("python3.14", "PYTHON="), (".venv/bin/python", "Delete .venv")])
def test_python_3_14_is_refused_before_anything_is_installed(tmp_path, python, advice):
    for name in ("Makefile", "pyproject.toml", "requirements.lock"):
        shutil.copy(ROOT / name, tmp_path)
    python = tmp_path / python
    python.parent.mkdir(parents=True, exist_ok=True)
    python.write_text(PYTHON_3_14)
    python.chmod(0o755)
    result = subprocess.run(["make", "demo", f"PYTHON={python}"], cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode and "needs Python 3.13" in result.stderr and advice in result.stderr
    assert "pip" not in result.stdout


def test_pip_accepts_the_same_pythons():
    allowed = SpecifierSet(tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["requires-python"])
    pinned = (ROOT / ".python-version").read_text().strip()
    assert list(allowed.filter(["3.12", "3.13", "3.14", "3.15"])) == [pinned] == ["3.13"]
