"""Finding the server wherever Prefect would."""

import os
import subprocess
import sys

import pytest

URL = "http://127.0.0.1:1/api"  # It is only read, never contacted.
PROFILES = f'[profiles.plain]\n[profiles.team]\nPREFECT_API_URL = "{URL}"\n'
ASK = """
import sys
from lexloom.runtime.discovery import configured_url
print(configured_url(), "prefect" in sys.modules)
"""


def ask(folder, files, **variables):
    """Give the server that is found from a folder, and whether Prefect was imported to find it."""
    (folder / "home").mkdir()
    for name, text in files.items():
        (folder / name).write_text(text)
    environment = os.environ | {"PREFECT_HOME": str(folder / "home")} | variables
    return subprocess.check_output([sys.executable, "-c", ASK], cwd=folder, env=environment, text=True).split()


@pytest.mark.parametrize(
    ("files", "variables"),
    [
        ({"home/profiles.toml": PROFILES}, {"PREFECT_PROFILE": "team"}),
        ({"other.toml": f'active = "team"\n{PROFILES}'}, {"PREFECT_PROFILES_PATH": "other.toml"}),
        ({".env": f"PREFECT_API_URL={URL}\n"}, {}),
        ({"prefect.toml": f'api.url = "{URL}"\n'}, {}),
        ({"pyproject.toml": f'[tool.prefect]\napi.url = "{URL}"\n'}, {}),
    ],
)
def test_a_server_is_found_wherever_prefect_looks(tmp_path, files, variables):
    assert ask(tmp_path, files, **variables)[0] == URL


def test_a_profile_that_is_not_active_names_no_server(tmp_path):
    assert ask(tmp_path, {"home/profiles.toml": f'active = "plain"\n{PROFILES}'})[0] == "None"


def test_files_that_name_no_server_do_not_cost_an_import_of_prefect(tmp_path):
    files = {".env": "A=1\n", "pyproject.toml": '[project]\ndependencies = ["prefect"]\n', "home/profiles.toml": ""}
    assert ask(tmp_path, files) == ["None", "False"]


def test_an_empty_variable_overrides_the_files(trained):
    (trained.root / "prefect.toml").write_text(f'api.url = "{URL}"\n')
    result = trained.cli("refresh", "corpus", "--name", "model", PREFECT_API_URL="")
    assert result.returncode == 0, result.stderr


def test_faulty_settings_get_one_message(project):
    (project.root / "prefect.toml").write_text("[api")
    result = project.cli("run", "corpus", "--name", "model")
    assert result.returncode == 2 and "prefect.toml" in result.stderr and "Traceback" not in result.stderr
