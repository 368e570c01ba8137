"""`lexloom serve` in a process of its own."""

import re
from contextlib import contextmanager

import httpx


@contextmanager
def serving(project, *options, model="model", **environment):
    with project.start("serve", model, "--port", 0, *options, **environment) as process:
        address = re.search(r"http://\S+\d", process.stderr.readline())[0]
        with httpx.Client(base_url=address, timeout=60, trust_env=False) as client:
            yield client
