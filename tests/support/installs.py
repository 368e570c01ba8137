"""A real environment with only some of the packages that are installed here, made of links and with no download."""

import sysconfig
import venv
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement


def with_dependencies(lines):
    """Find the distributions that pip would install for these requirements."""
    found, waiting = {}, list(map(Requirement, lines))
    while waiting:
        wanted = waiting.pop()
        if wanted.name not in found and (not wanted.marker or wanted.marker.evaluate({"extra": ""})):
            found[wanted.name] = metadata.distribution(wanted.name)
            waiting += map(Requirement, found[wanted.name].requires or [])
    return list(found.values())


def linked_python(folder, requirements):
    """Make an environment with these requirements, and with lexloom as `--no-deps` installs it. Return its Python."""
    venv.create(folder, symlinks=True)
    here = sysconfig.get_path("purelib")
    there = Path(sysconfig.get_path("purelib", vars={"base": folder}))
    distributions = [*with_dependencies(requirements), *metadata.distributions(name="lexloom", path=[here])]
    for name in {file.parts[0] for each in distributions for file in each.files} - {"..", "__pycache__"}:
        (there / name).symlink_to(Path(here, name))
    return folder / "bin" / "python"
