"""Compiling kernels."""

import os
import subprocess
import sys

import pytest

KERNELS = """
from lexloom._utils.jit import kernel

@kernel
def double(number):
    return 2 * number
"""


@pytest.mark.parametrize("is_writable", [True, False])
def test_a_kernel_runs_whether_or_not_it_can_be_cached(tmp_path, is_writable):
    (tmp_path / "kernels.py").write_text(KERNELS)
    cache = tmp_path / "__pycache__"
    if not is_writable:
        cache.touch()  # A file in a folder's place stops root too, which permissions would not.
    environment = os.environ | dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(cache))
    command = [sys.executable, "-c", "import kernels; print(kernels.double(21))"]
    result = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert result.stdout == "42\n", result.stderr
    assert any(tmp_path.rglob("*.nbi")) == is_writable
