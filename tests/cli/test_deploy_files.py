"""The deployment files, for someone who has only the wheel."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import yaml

ROOT = Path(__file__).parents[2]


def run(*arguments, packages=None):
    environment = os.environ | ({"PYTHONPATH": str(packages)} if packages else {})
    return subprocess.run([sys.executable, "-P", *arguments], env=environment, capture_output=True, text=True)


def test_the_files_work_from_their_own_folder_and_overwrite_nothing(project):
    folder = project.root / "ops"
    assert project.cli("deploy-files", folder).returncode == 0
    worker = yaml.safe_load((folder / "compose.yaml").read_text())["services"]["worker"]
    assert (folder / worker["build"]["context"] / worker["build"]["dockerfile"]).is_file()
    assert all((folder / each.split(":")[0]).is_file() for each in worker["volumes"] if each.startswith("./"))
    assert "LEXLOOM_ALERT_URL" in worker["environment"] and "prefect==" in (folder / "requirements.lock").read_text()

    # The image installs this wheel, which must be a whole lexloom that can write the files again.
    [wheel], packages = folder.glob("*.whl"), project.root / "packages"
    installed = run("-m", "pip", "install", "--no-deps", "--no-index", "--no-compile", "--target", packages, wheel)
    assert installed.returncode == 0, installed.stderr
    assert run(packages / "bin/lexloom", "deploy-files", project.root / "again", packages=packages).returncode == 0
    assert (project.root / "again/Dockerfile").read_text() == (folder / "Dockerfile").read_text()
    stages = {f"lexloom/{file.relative_to(ROOT).as_posix()}" for file in ROOT.glob("tasks/*.py")}
    assert stages | {"lexloom/evaluate/report/report.html.jinja"} <= set(zipfile.ZipFile(wheel).namelist())

    shutil.rmtree(folder)
    folder.mkdir()
    (folder / "lexloom.toml").write_text("dim = 7")
    assert project.cli("deploy-files", folder).returncode == 2
    assert [file.read_text() for file in folder.iterdir()] == ["dim = 7"]
