"""Run the examples of a page of the manual, as they are written."""

import os
import re
import shlex
import signal
from contextlib import chdir
from pathlib import Path
from unittest.mock import patch

from support.corpora import save
from support.projects import small_options

ROOT = Path(__file__).parents[2]


def examples(page, start="", until=None):
    """The language and the code of each example, from the heading `start` to the heading `until`."""
    text = (ROOT / page).read_text("utf-8")
    return re.findall(r"(?s)```(\w+)\n(.*?)```", text[text.index(start) : text.index(until) if until else None])


class Guide:
    """Follows pages in a project's folder, with small models and everything installed.

    `replacing` maps parts of the examples to what stands for them here. `before` is called with each command's
    arguments before it runs. `names` are the variables that the Python examples assume, and then those that they set.
    """

    def __init__(self, project, replacing=None, before=lambda arguments: None, **names):
        self.project, self.replacing, self.before, self.names = project, replacing or {}, before, names
        self.environment = {"LEXLOOM_STORE": str(project.store), "LEXLOOM_WORK": str(project.work)}
        self.printed = {}  # by the last use of each command

    def follow(self, page, until=None):
        for language, code in examples(page, until=until):
            for old, new in self.replacing.items():
                code = code.replace(old, new)
            {"sh": self._shell, "python": self._python, "toml": self._config}[language](code)
        return self

    def _config(self, code):
        save(self.project.root / "lexloom.toml", code)

    def _python(self, code):
        with chdir(self.project.root), patch.dict(os.environ, self.environment):
            exec(code, self.names)

    def _shell(self, code):
        for line in code.splitlines():
            program, *arguments = shlex.split(line, comments=True)
            if program == "export":
                self.environment.update(argument.split("=", 1) for argument in arguments)
            elif program == "lexloom":
                self.before(arguments)
                self.printed[arguments[0]] = self._lexloom(*arguments)
            else:
                assert program in ("make", "pip"), f"Nothing runs this line: {line}"

    def _lexloom(self, command, *arguments):
        if command == "schedule":  # It runs until it is stopped.
            with self.project.start(command, *arguments, "--port", 0, **self.environment) as process:
                first_line = process.stdout.readline()
                process.send_signal(signal.SIGINT)
                process.communicate(timeout=120)
            return first_line
        small = small_options() if command == "run" else []
        result = self.project.cli(command, *arguments, *small, **self.environment)
        assert result.returncode == 0, f"{command} {arguments}\n{result.stdout}{result.stderr}"
        return result.stdout
