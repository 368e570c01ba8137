"""The arguments and options that commands share."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Corpus = Annotated[list[str], Argument(metavar="CORPUS...", help="Files, folders, globs, URLs or databases.")]
MaybeCorpus = Annotated[
    list[str] | None,
    Argument(metavar="CORPUS", help="Files, folders, globs, URLs or databases. They add to the config file's sources."),
]
Model = Annotated[str, Argument(metavar="MODEL", help="NAME, NAME@ALIAS, NAME@3 or a version's folder.")]
Encoder = Annotated[
    str,
    Argument(metavar="MODEL", help="NAME, NAME@ALIAS, NAME@3, a version's folder, or a transformer's name or folder."),
]
Name = Annotated[str, Option(help="The model's name in the store.")]
ModelName = Annotated[str, Argument(metavar="NAME")]
Promote = Annotated[bool, Option(help="With --no-promote, publish a candidate and leave production alone.")]
NewSpace = Annotated[
    bool, Option("--new-space", help="Start a new vector space. Models built on the old one must be fitted again.")
]
Store = Annotated[str | None, Option(help="Where versions are published. [default: LEXLOOM_STORE or ./lexloom-store]")]
Work = Annotated[str | None, Option(help="Where private work files go. [default: LEXLOOM_WORK or ./lexloom-work]")]
Config = Annotated[Path | None, Option(help="A TOML file of settings.")]
Assignments = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="One setting, such as train.epochs=5. Repeatable.")
]
AsJson = Annotated[bool, Option("--json", help="Print one JSON value, and all else to standard error.")]
Verbose = Annotated[bool, Option("--verbose", "-v", help="Show Prefect's log, if it has a server.")]
HowMany = Annotated[int, Option("-k", "--k", min=1, help="How many words to list.")]


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2, ensure_ascii=False))
